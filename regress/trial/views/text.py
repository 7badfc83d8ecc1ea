"""A trial in words: its headline, its table and its JSON, for every view."""

from math import inf
from typing import Any, NamedTuple

from regress.records.trial import Candidate, Entry, LostCase, MeasureChange, Trial
from regress.records.verdict import quoted
from regress.records.words import listed, plural, points
from regress.report.measures import PASS_RATE, Measure, score_measure
from regress.report.text import style

MAX_NAME = 60
# The lost cases of one candidate that the terminal names. The page has the rest.
MAX_LOST_LINES = 5
NOTHING = "\N{EN DASH}"


class Table(NamedTuple):
    """A trial's table. Names are in the first column, results in the last, and the base on top."""

    header: list[str]
    rows: list[list[str]]


def name_of(entry: Entry, trial: Trial) -> str:
    """Names the base or a candidate by its model, and by its prompt if the prompts differ."""
    differ = any(candidate.prompt != trial.base.prompt for candidate in trial.candidates)
    parts = [entry.model, entry.prompt if differ else None]
    return " with ".join(style.clip(part, MAX_NAME) for part in parts if part) or "your own target"


def headline(trial: Trial) -> str:
    return " ".join(list_headline_sentences(trial))


def list_headline_sentences(trial: Trial) -> list[str]:
    """Says what to do, and then what is still worth knowing about the other candidates."""
    if all(candidate.verdict == "error" for candidate in trial.candidates):
        return ["No recommendation: no candidate could be evaluated."]
    if choice := trial.choice:
        limits = " or ".join(_describe_limits(choice, trial))
        said = [
            f"Recommended: {quoted(name_of(choice, trial))}.",
            f"It {_compare_with_base(choice, trial.base)}.",
            f"The cases rule out a loss of {limits}.",
        ]
    elif trial.is_base_retired:
        said = ["No recommendation, although the base's model is retired."]
    else:
        said = [f"Keep the base, {quoted(name_of(trial.base, trial))}."]
    others = [_describe_runner_up(trial), _describe_undecided(trial)]
    if not (choice or any(others)):
        others = ["Every candidate that was evaluated did worse or got a warning."]
    return [*said, *filter(None, others)]


def _describe_runner_up(trial: Trial) -> str | None:
    """Describes the cheapest that was passed over, or beside a choice, one that beats the base."""
    choice = trial.choice
    passed_over = [c for c in trial.candidates if c.qualifies and c is not choice]
    if choice:
        passed_over = [c for c in passed_over if c.proven_gain and not choice.proven_gain]
    if not passed_over:
        return None
    best = min(passed_over, key=_cost_or_infinity)
    name, compared = quoted(name_of(best, trial)), _compare_with_base(best, trial.base)
    return (
        f"{name} {compared}." if best.proven_gain else f"{name} is about as good, but {compared}."
    )


def _describe_undecided(trial: Trial) -> str | None:
    """Describes the candidate that more cases would most be worth adding for."""
    base, choice = trial.base, trial.choice
    undecided = [
        c for c in trial.candidates if c.is_undecided and (not choice or c.is_cheaper_than(choice))
    ]
    if not undecided:
        return None
    best = min(undecided, key=lambda c: (not c.cases_needed, _cost_or_infinity(c)))
    name, has = quoted(name_of(best, trial)), f"{base.cases:,}"
    if best.is_cheaper_than(base):
        opening = f"{name} would save {_describe_saving(best, base)}, but"
    elif best.improves_on(base) or trial.is_base_retired or None in (best.cost_usd, base.cost_usd):
        opening = f"{name} may be as good, but"
    else:
        return f"{name} is not shown to be better, and {_compare_with_base(best, base)}."
    if best.cases_needed:
        needed = f"about {best.cases_needed:,} cases"
        return f"{opening} it needs {needed} to show that it is no worse, and the suite has {has}."
    return f"{opening} so far it loses as much as the limit, so more cases are unlikely to help."


def _cost_or_infinity(entry: Entry) -> float:
    return inf if entry.cost_usd is None else entry.cost_usd


def _compare_with_base(candidate: Candidate, base: Entry) -> str:
    """Says how a candidate differs from the base, in words that follow its name."""
    gains = []
    if gain := candidate.proven_gain:
        gains.append(f"is better by {describe_size(gain, gain.delta)}")
    if candidate.is_faster_than(base):
        now, was = style.duration(candidate.latency_ms), style.duration(base.latency_ms)
        gains.append(f"answers in {now} instead of {was}")
    cost, base_cost, link = candidate.cost_usd, base.cost_usd, ", and "
    if cost is None or base_cost is None:
        price = "may not be cheaper, as " + ("its" if cost is None else "the base's")
        price += " cost is unknown"
    elif candidate.is_cheaper_than(base):
        price = f"costs {_describe_saving(candidate, base)} less than the base"
    elif base.is_cheaper_than(candidate):
        rise = f"{cost / base_cost - 1:.0%} " if base_cost else ""
        price, link = f"costs {rise}more than the base", ", though it "
    else:
        price = "costs about the same as the base"
    return link.join(filter(None, [" and ".join(gains), price]))


def _describe_saving(candidate: Entry, base: Entry) -> str:
    cost = candidate.cost_usd or 0
    # Rounding must not make a model that costs something look free, so it stops at 99%.
    return f"{min(1 - cost / _cost_or_infinity(base), 0.99 if cost else 1):.0%}"


def describe_size(change: MeasureChange, size: float) -> str:
    """Writes a gain or a loss of `size` in the units of the change's measure."""
    if change.check is None:
        return f"{points(size)} of pass rate"
    if change.is_preference:
        return f"{abs(size):.0%} of the cases, as judged by {quoted(change.check)}"
    return f"{abs(size):.2f} in the mean score of {quoted(change.check)}"


def introduce_lost_cases(candidate: Candidate, trial: Trial) -> str:
    count = f"{len(candidate.lost or ()):,} of {plural(candidate.cases, 'case')}"
    return f"{quoted(name_of(candidate, trial))} did worse than the base on {count}"


def name_case(lost: LostCase) -> str:
    return style.clip(lost.case.id, MAX_NAME) + (" (must-pass)" if lost.case.must_pass else "")


def explain_loss(lost: LostCase, most: int) -> str:
    """Says why the candidate's answer to a case counts as worse, in at most `most` characters."""
    after = lost.after
    if problem := after.failure or after.error:
        return style.clip(f"No answer could be checked: {problem}.", most)
    said = []
    for name, score in after.scores.items():
        old, check = lost.before.scores.get(name), quoted(name)
        if name in lost.lower_scores and score.against:
            said.append(f"The judge of {check} preferred the base's answer.")
        elif name in lost.lower_scores and old and None not in (old.value, score.value):
            said.append(f"Its score on {check} fell from {old.value:.3g} to {score.value:.3g}.")
        elif score.passed or score.against:
            continue
        elif score.expected and score.actual:
            expected, actual = quoted(score.expected), quoted(score.actual)
            said.append(f"It fails {check}: expected {expected}, got {actual}.")
        else:
            said.append(f"It fails {check}.")
        said.append(score.reason or "")
    return style.clip(" ".join(filter(None, said)), most)


def describe_result(candidate: Candidate, trial: Trial) -> str:
    if candidate is trial.choice:
        return "Recommended"
    if candidate.qualifies:
        if trial.base.is_cheaper_than(candidate):
            return "Within the limit, but costs more"
        return "Within the limit"
    if candidate.is_undecided:
        needed = candidate.cases_needed
        return f"Needs about {needed:,} cases" if needed else "Too few cases to tell"
    if candidate.dropped_early:
        return f"Dropped after {candidate.cases:,} cases"
    return {"fail": "Worse", "warn": "Warning"}.get(candidate.verdict, "Not evaluated")


def measure_of(change: MeasureChange) -> Measure:
    if change.check is None:
        return PASS_RATE
    return score_measure(change.check, is_preference=change.is_preference)


def measures_of(trial: Trial) -> list[Measure]:
    """Lists what the trial measured, beginning with the measure to chart."""
    found = [measure_of(change) for candidate in trial.candidates for change in candidate.changes]
    scores = [measure for measure in dict.fromkeys(found) if measure != PASS_RATE]
    return [PASS_RATE, *scores] if trial.has_pass_rate or not scores else scores


def find_change(measure: Measure, candidate: Candidate) -> MeasureChange | None:
    return next((change for change in candidate.changes if measure_of(change) == measure), None)


def describe_change(change: MeasureChange) -> str:
    delta, low, high = map(measure_of(change).change, (change.delta, *change.interval))
    return f"{delta} ({low} to {high})"


def cost_of_1000(one_answer: float | None) -> str:
    if one_answer is None:
        return style.UNKNOWN
    usd = one_answer * 1000
    return f"${usd:,.2f}" if usd >= 0.099 else f"${usd:.4f}".rstrip("0").rstrip(".")


def build_table(trial: Trial) -> Table:
    measures = measures_of(trial)

    def row(entry: Entry, result: str) -> list[str]:
        cells = []
        for measure in measures:
            value = entry.pass_rate if measure == PASS_RATE else entry.scores.get(measure.check)
            change = find_change(measure, entry) if isinstance(entry, Candidate) else None
            if measure.kind != "net wins":
                cells.append(NOTHING if value is None else measure.show(value))
            cells.append(describe_change(change) if change else NOTHING)
        usage = [cost_of_1000(entry.cost_usd), style.duration(entry.latency_ms)]
        return [name_of(entry, trial), *cells, *(usage if entry.cases else [NOTHING] * 2), result]

    titles = [
        title
        for measure in measures
        for title in ([measure.title] if measure.kind == "net wins" else [measure.title, "Change"])
    ]
    return Table(
        ["Model", *titles, "Cost of 1,000 answers", "Latency", "Result"],
        [row(trial.base, "Base"), *(row(c, describe_result(c, trial)) for c in trial.candidates)],
    )


def list_remarks(trial: Trial) -> list[str]:
    """Lists every alarm, and whatever was left out or assumed."""
    said = [
        f"{quoted(name_of(candidate, trial))}: {finding.text}"
        for candidate in trial.candidates
        for finding in candidate.findings
    ]
    entries = [trial.base, *trial.candidates]
    unpriced = [entry.model or "" for entry in entries if entry.cases and entry.cost_usd is None]
    if names := list(dict.fromkeys(filter(None, unpriced))):
        text = f"No cost is known for {listed(names)}, so no saving can be shown."
        said.append(f"{text} Add the missing prices under `prices` in the suite file.")
    return [*said, *(finding.text for finding in trial.findings)]


def describe_method(trial: Trial) -> str:
    judged = f" All answers were judged by {listed(trial.judges)}." if trial.judges else ""
    cases = plural(trial.base.cases, "case")
    return (
        f"Each change is from the base (the suite's own model and prompt), on {cases}. The "
        "true change is likely to be within the range in brackets. A candidate is within the limit "
        f"if that range rules out a loss of {points(trial.limit)} (`gate.fail`). The chance of "
        f"recommending one that loses that much is at most {trial.risk:.0%}.{judged}"
    )


def describe_spend(trial: Trial) -> str:
    calls, cached, cost = trial.spend.calls, trial.spend.cached, style.money(trial.spend.cost_usd)
    from_cache = f" It took {plural(cached, 'answer')} from the cache." if cached else ""
    costing = "" if trial.spend.cost_usd is None else f", which cost {cost}"
    return f"The trial made {plural(calls, 'call')}{costing}.{from_cache}"


def render(trial: Trial) -> list[str]:
    """Writes the trial for a terminal, with the headline on the first line."""
    header, rows = build_table(trial)
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]

    def line(cells: list[str]) -> str:
        figures = map(str.rjust, cells[1:-1], widths[1:-1])
        return "  ".join(["", cells[0].ljust(widths[0]), *figures, cells[-1]])

    said = [f"  {remark}" for remark in list_remarks(trial)]
    lines = [headline(trial), "", *map(line, [header, *rows]), *(["", *said] if said else [])]
    for candidate in trial.candidates:
        if lost := candidate.lost:
            lines += ["", f"{introduce_lost_cases(candidate, trial)}:"]
            lines += [
                f"  {name_case(one)}: {explain_loss(one, 140)}" for one in lost[:MAX_LOST_LINES]
            ]
            if len(lost) > MAX_LOST_LINES:
                lines.append(f"  The report has the other {len(lost) - MAX_LOST_LINES:,}.")
    return [*lines, "", describe_method(trial), describe_spend(trial)]


def result(trial: Trial) -> dict[str, Any]:
    """Builds the object that `--json` prints."""

    def candidate_result(candidate: Candidate) -> dict[str, Any]:
        rate = find_change(PASS_RATE, candidate)
        return candidate.model_dump(mode="json", exclude={"findings", "lost"}) | {
            "lost_cases": [one.case.id for one in candidate.lost or ()],
            "delta": rate and rate.delta,
            "interval": rate and rate.interval,
            "findings": [{"level": f.level, "text": f.text} for f in candidate.findings],
        }

    return {
        "headline": headline(trial),
        "recommended": trial.choice and trial.choice.model,
        "recommended_prompt": trial.choice and trial.choice.prompt,
        "trial_id": trial.trial_id,
        "base": trial.base.model_dump(mode="json"),
        "candidates": list(map(candidate_result, trial.candidates)),
        "notes": list_remarks(trial),
        "calls": trial.spend.calls,
        "cost_usd": trial.spend.cost_usd,
    }


def _describe_limits(choice: Candidate, trial: Trial) -> list[str]:
    means = [describe_size(c, c.limit) for c in choice.changes if c.check and c.limit]
    rate = f"{points(trial.limit)} of pass rate"
    return [rate, *means] if trial.has_pass_rate or not means else means
