"""The panels of the Cases page: the golden set's cases, and one case in each run."""

from collections.abc import Sequence

from dashboard import evidence, history
from dashboard.address import Address
from dashboard.archive import Archive
from dashboard.charts import (
    LINK,
    Chart,
    Key,
    encode_by_key,
)
from dashboard.evidence import Side, draw_answers, draw_reasons, draw_sides
from dashboard.markup import Html, breakable, fields, join, muted, pill, prose, table, tag
from dashboard.outcomes import (
    RESULT_NAMES,
    Outcome,
    Result,
    collect_samples,
    pick_sample,
    result_names,
)
from dashboard.run_panels import link_comparison, link_origin
from dashboard.views.casebook import FINDING_NAMES, HABIT_NAMES, Casebook, Entry, Habit
from regress.records.case import CaseResult, Sample
from regress.records.run import Run
from regress.records.summary import Summary
from regress.records.words import plural
from regress.report import culprits
from regress.report.listings import FRAGILE, describe_counts
from regress.report.measures import PREFERENCE_NAMES, has_pass_rate
from regress.report.shown_cases import holds_test_code
from regress.report.text import answer, diff, names, style

MAX_NAMED = 6
REUSED = "Answer reused"
_TONES: dict[Result, str] = {
    "pass": "good",
    "won": "good",
    "mixed": "wary",
    "fail": "bad",
    "lost": "bad",
}
MAX_COLUMNS_ON_A_PHONE = 12
# Passes and ties are pale, so that failures stand out by lightness as well as by hue.
_RESULT_COLOURS: dict[Result, str] = {
    "pass": f"{style.BLUE}55",
    "mixed": style.AMBER,
    "fail": style.VERMILION,
    "unscored": style.GREY,
    "won": style.BLUE,
    "tied": f"{style.BLUE}33",
    "lost": style.VERMILION,
    "uncompared": f"{style.GREY}55",
}
_FINDING_TONES = {"broken": "bad", "fragile": "wary", "fixed": "good"}
_ADVICE: dict[Habit, str] = {
    "flaky": "Both passed and failed with no recorded change.",
    "always_fails": "Failed in every run. Check the expected answer.",
    "never_differs": "Passed under every prompt tried.",
}


def tone_of_result(outcome: Outcome) -> str:
    return _TONES.get(outcome.result, "plain")


def draw_result(outcome: Outcome) -> Html:
    # A preference is the result itself, unless there are several.
    is_said = outcome.result in PREFERENCE_NAMES and len(outcome.scores) == 1
    scores = () if is_said else outcome.scores
    said = (tag("div.muted", score) for score in scores)
    return join([pill(RESULT_NAMES[outcome.result], tone_of_result(outcome)), *said])


def draw_habits(book: Casebook, at: Address) -> Html:
    def link(case: CaseResult) -> Html:
        name = at.changed(case=case.id).link(book.short_ids[case.id])
        return tag("span", name, " ", pill("Must pass", "wary")) if case.must_pass else name

    cards = []
    for habit, name in HABIT_NAMES.items():
        if habit != "never_differs" and not has_pass_rate(book.run):
            continue
        advice = _ADVICE[habit] if has_pass_rate(book.run) else "Tied under every prompt tried."
        if habit == "never_differs" and not book.has_several_targets:
            advice = "No other prompt or model has been recorded yet."
        elif all(entry.answers.total <= 1 for entry in book.entries):
            advice = "No case has been asked twice yet. `regress run --no-cache` asks again."
        cases = [entry.case for entry in book.entries if entry.habit == habit]
        # These lists suggest cases to drop, so those that guard something are named first.
        cases.sort(key=lambda case: not case.must_pass)
        named = [link(case) for case in cases[:MAX_NAMED]]
        if len(cases) > MAX_NAMED:
            all_of_them = at.on("cases", outcome=habit, q=None, slice=None, check=None)
            named.append(all_of_them.link(f"and {len(cases) - MAX_NAMED:,} more"))
        if (must_pass := sum(case.must_pass for case in cases)) > MAX_NAMED:
            advice += f" {must_pass:,} of them must pass."
        parts = muted(name), tag("b", f"{len(cases):,}"), muted(prose(advice))
        cards.append(tag("div.card.tile", *parts, tag("div.row", *named)))
    return tag("div.tiles.habits", *cards)


def draw_marks(entry: Entry) -> list[Html]:
    finding = [pill(FINDING_NAMES[f], _FINDING_TONES[f]) for f in [entry.finding] if f]
    return finding + [pill(HABIT_NAMES[habit]) for habit in [entry.habit] if habit]


def describe_record(book: Casebook, entry: Entry) -> str:
    good, runs = entry.record
    if entry.answers.total == 1:
        return "Asked once"
    if not has_pass_rate(book.run):
        return f"Won or tied in {good} of {plural(runs, 'run')}"
    if entry.was_mixed:
        return "{} of {} answers passed, in ".format(*entry.answers) + plural(runs, "run")
    return f"Passed in {good} of {plural(runs, 'run')}"


def draw_cases(book: Casebook, at: Address, entries: Sequence[Entry]) -> Html:
    run, comparison = book.run, book.run.verdict.comparison
    before = (
        {change.id: change.before for change in comparison.case_changes()} if comparison else {}
    )

    def row(entry: Entry) -> list[Html]:
        case, sample = entry.case, entry.sample
        name = at.changed(case=case.id).link(breakable(book.short_ids[case.id]))
        slices = (tag("div.muted", breakable(value)) for value in case.slices.values())
        # A long answer starts where it parts from the baseline's.
        old, new = (answer.of_sample(s, run) for s in (before.get(case.id, sample), sample))
        texts = [
            tag("div", answer.of_input(case, run).line(220)),
            tag(
                "div",
                muted(answer.name_side("→", sample), " "),
                diff.AnswerPair(old, new).lines(160)[1],
            ),
        ]
        why = join(tag("div.what", line) for line in evidence.write_reasons(sample, case, run, 120))
        return [
            join([name, *slices, *(tag("div", mark) for mark in evidence.draw_case_marks(case))]),
            join([*(texts if run.has_text else []), why]),
            draw_result(entry.now),
            join(
                [tag("div.row", *draw_marks(entry)), tag("div.muted", describe_record(book, entry))]
            ),
        ]

    header = ["Case", "Input and answer", "Result", "Record"]
    return table(header, map(row, entries), leading=[0, 1, 2, 3], kind="wide.cases")


def draw_case(book: Casebook, entry: Entry, at: Address) -> Html:
    case, blame = entry.case, book.run.verdict.blame
    cells = {style.title(name): value for name, value in (case.values or case.slices).items()}
    cells.pop("Id", None)
    expected = evidence.describe_expected(case, book.run)
    if expected and expected not in cells.values():
        cells["The checks expect"] = expected
    if holds_test_code(book.run) and "Expected" in cells:
        cells["The test"] = cells.pop("Expected")
    guilty = [culprit for culprit in (blame.culprits if blame else ()) if case.id in culprit.cases]
    return tag(
        f"div.card.verdict.{tone_of_result(entry.now)}",
        tag(
            "div.row",
            tag("h3", case.id),
            draw_result(entry.now),
            *evidence.draw_case_marks(case),
            *draw_marks(entry),
            muted(describe_record(book, entry)),
            at.changed(case=None, older=None).link("All cases"),
        ),
        tag("p", f"{entry.finding_in_words}: ", prose(describe_counts(entry.change)))
        if entry.change and entry.change.failed_before
        else None,
        tag("p", FRAGILE) if entry.finding == "fragile" else None,
        *(tag("p", "Guilty edit: ", prose(culprits.describe_place(culprit))) for culprit in guilty),
        fields((name, answer.of_value(value).html()) for name, value in cells.items()),
    )


def draw_case_history(
    archive: Archive, book: Casebook, entry: Entry, indexes: Sequence[int]
) -> Html:
    """Draws a case's answers in some runs. Only those and their neighbours are opened in full."""
    near = range(max(min(indexes) - 1, 0), min(max(indexes) + 2, len(book.runs)))
    found = {
        i: _read_side(archive, book.runs[i].run_id, entry.case.id) for i in near if entry.past[i]
    }
    named = names.of_runs(book.runs)

    def run_card(index: int) -> Html:
        summary, outcome, side = book.runs[index], entry.past[index], found.get(index)
        top = tag(
            "div.row",
            tag("b", named[summary.run_id]),
            draw_result(outcome) if outcome else None,
            link_comparison(f"{history.format_time(summary)} UTC", summary),
            link_origin(summary),
        )
        if outcome is None or side is None:
            absent = muted("This run lacked the case, or had another version of it.")
            return tag("div.card.case.plain", top, absent)
        if entry.is_repeat(index):
            same = muted("The same answer as in another run here. It is counted only once.")
            return tag("div.card.case.plain", top, same, _draw_answer(side, []))
        neighbours = filter(None, (found.get(index - 1), found.get(index + 1)))
        shown = _draw_mixed_answers(side) or _draw_answer(side, list(neighbours))
        tone = tone_of_result(outcome)
        return tag(f"div.card.case.{tone}", top, shown, _draw_older_answers(side))

    return join(map(run_card, indexes))


def _read_side(archive: Archive, run_id: str, case_id: str) -> Side | None:
    """Reads one case of a run and drops the rest, so that a page of large runs fits in memory."""
    if (run := archive.run(run_id)) is None:
        return None
    case = next(case for case in run.cases if case.id == case_id)
    again = [found for found in run.confirmations if found.case_id == case_id]
    small = run.model_copy(update={"cases": [case], "confirmations": again})
    return Side("Answer", pick_sample(case), small, case)


def _draw_answer(side: Side, neighbours: Sequence[Side]) -> Html:
    own = side.answer
    other = next((n for n in neighbours if n.answer.raw != own.raw), side)
    _, written = draw_answers([other, side])
    return tag("div.side", written, draw_reasons(side.sample, side.case, side.run))


def _draw_mixed_answers(side: Side) -> Html | None:
    return _draw_pass_and_failure(collect_samples(side.run)[side.case.id], side.case, side.run, "")


def _draw_older_answers(side: Side) -> Html | None:
    """Draws the older prompt's answers, if it both passed and failed when it was asked again."""
    again = (found for found in side.run.confirmations if found.against != "base_test")
    samples = [sample for found in again for sample in found.before]

    return _draw_pass_and_failure(samples, side.case, side.run, " of the older version")


def _draw_pass_and_failure(
    samples: Sequence[Sample], case: CaseResult, run: Run, whose: str
) -> Html | None:
    groups = [[sample for sample in samples if sample.passed is want] for want in (True, False)]
    if not all(groups):
        return None
    total = sum(map(len, groups))
    return draw_sides(
        [Side(f"{len(g)} of {total} answers{whose}", g[0], run, case) for g in groups]
    )


def plot_heat_map(runs: Sequence[Summary], entries: Sequence[Entry], at: Address) -> Chart:
    named, long_names = names.of_runs(runs), history.name_in_full(runs)
    short = names.short_ids((entry.case.id for entry in entries), 20)
    rows = [
        {
            "index": index,
            "Run": long_names[run.run_id],
            "column": column,
            "Case": style.clip(entry.case.id, 300),
            "Result": REUSED if entry.is_repeat(index) else RESULT_NAMES[outcome.result],
            "link": at.changed(case=entry.case.id).url,
        }
        for column, entry in enumerate(entries)
        for index, (run, outcome) in enumerate(zip(runs, entry.past, strict=True))
        if outcome
    ]
    colours = {
        name: _RESULT_COLOURS[result] for run in runs for result, name in result_names(run).items()
    }
    if any(row["Result"] == REUSED for row in rows):
        colours[REUSED] = f"{style.GREY}33"
    axis = {"labelOverlap": False, "labelLimit": 260, "ticks": False, "domain": False}
    place = {"type": "ordinal", "title": None, "scale": {"paddingInner": 0.12}}
    spec = {
        "data": {"values": rows},
        "params": [
            {"name": "runs", "value": [style.clip(named[run.run_id], 80) for run in runs]},
            {"name": "cases", "value": [style.clip(short[e.case.id], 80) for e in entries]},
        ],
        "height": {"step": 20},
        "autosize": {"type": "fit-x", "contains": "padding"},
        "padding": {"top": 2},
        "mark": {"type": "rect", "cornerRadius": 2},
        "encoding": {
            "x": place
            | {
                "field": "column",
                "axis": axis | {"labelExpr": "cases[datum.value]", "labelFontSize": 11},
            },
            "y": place | {"field": "index", "axis": axis | {"labelExpr": "runs[datum.value]"}},
            "color": encode_by_key("Result", colours),
            "tooltip": [{"field": name} for name in ("Case", "Run", "Result")],
            "href": LINK,
        },
    }
    legend = [Key(name, colour, "■") for name, colour in colours.items()]
    return Chart(spec, legend, scrolls=len(entries) > MAX_COLUMNS_ON_A_PHONE)
