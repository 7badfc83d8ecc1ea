"""Which runs make a suite's history, and what changed along it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dashboard.archive import Archive, in_utc
from regress.gate.drift import TRAILING_RUNS, trailing_average
from regress.records.state import State, state_of, was_trial
from regress.records.summary import Summary
from regress.records.verdict import quoted
from regress.records.words import plural, points
from regress.report import style
from regress.report.measures import PASS_RATE, Measure, lead_measure
from regress.stats.intervals import wilson_interval

CHANGES = ("Prompt", "Model", "Golden set", "Checks")

# With no run on the default branch, the first of these kinds that a suite has is its history.
_OTHER_KINDS: tuple[Callable[[Summary], bool], ...] = (
    lambda run: run.origin.event == "local" and not (run.origin.demo or run.partial),
    lambda run: run.origin.demo and run.origin.event != "base",
    lambda run: run.origin.event == "imported",
)


@dataclass(frozen=True)
class Step:
    run: Summary
    rate: float
    interval: tuple[float, float]
    average: float
    anchor_rate: float | None
    changes: list[str]


def state(archive: Archive, suite: str, most: int) -> State:
    main = archive.main_state(suite, most)
    if main.known or main.outage:
        return main
    lines = (archive.newest(suite, most, kind) for kind in _OTHER_KINDS)
    return state_of(next(filter(None, lines), [])[::-1], most)


def recent(archive: Archive, suites: Sequence[str], most: int) -> list[Summary]:
    """Newest first. A base that was evaluated on a PR's behalf is part of that PR's run."""
    runs = [
        run
        for suite in suites
        for run in archive.newest(suite, most, lambda run: run.origin.event != "base")
    ]
    return sorted(runs, key=lambda run: in_utc(run.created_at), reverse=True)[:most]


def trend(archive: Archive, suite: str, most: int) -> list[Step]:
    # The extra runs give the first point its average and its changes.
    runs = state(archive, suite, most + TRAILING_RUNS).runs
    steps = []
    for index, run in enumerate(runs):
        anchor = archive.summary(run.anchor_run_id)
        window = runs[max(index + 1 - TRAILING_RUNS, 0) : index + 1]
        steps.append(
            Step(
                run=run,
                rate=run.screened.rate or 0,
                interval=wilson_interval(run.screened.passed, run.screened.total),
                average=trailing_average(window)[1],
                anchor_rate=anchor.screened.rate if anchor else None,
                changes=changes_between(runs[index - 1], run) if index else [],
            )
        )
    return steps[-most:]


def changes_between(old: Summary, new: Summary) -> list[str]:
    def parts(run: Summary) -> tuple[str | None, ...]:
        prompt = run.prompt_fingerprint or run.label
        return prompt, run.model, run.fingerprints.cases, run.fingerprints.checks

    return [name for name, a, b in zip(CHANGES, parts(old), parts(new), strict=True) if a != b]


def in_a_sentence(runs: Sequence[Summary]) -> str:
    """The last run's leading figure, with stored words marked as in a finding."""
    *earlier, now = runs
    branch = now.origin.on_default_branch and now.origin.branch
    where = f" on {quoted(branch)}" if branch else ""
    if (measure := lead_measure(now)) != PASS_RATE:
        return _score_in_a_sentence(measure, runs, where)
    sentence = f"{style.percent(now.screened.rate)} of {plural(now.cases, 'case')} pass{where}"
    count, average = trailing_average(earlier)
    gap = (now.screened.rate or 0) - average
    past = "the run before" if count == 1 else f"the average of the {count} runs before"
    side = f"{points(gap)} {'above' if gap > 0 else 'below'}" if round(gap, 3) else "level with"
    return f"{sentence}, {side} {past}." if count else f"{sentence}."


def _score_in_a_sentence(measure: Measure, runs: Sequence[Summary], where: str) -> str:
    *earlier, now = runs
    name, cases = quoted(measure.check), plural(now.cases, "case")
    if (value := measure.of(now)) is None:
        return f"{cases} answered{where}, with no old answers to compare with."
    if measure.kind == "net wins":
        return f"{name} has {measure.show(value)} net wins over its baseline in {cases}{where}."
    before = measure.of(earlier[-1]) if earlier else None
    against = "" if before is None else f", against {measure.show(before)} in the run before"
    return f"{name} averages {measure.show(value)} in {cases}{where}{against}."


def when(run: Summary) -> str:
    return f"{in_utc(run.created_at):%Y-%m-%d %H:%M}"


def source_of(run: Summary) -> str:
    origin = run.origin
    if origin.demo:
        return "Demo"
    if origin.event == "base":
        return "Base of a PR"
    if run.partial:
        return "Partial"
    if origin.pr:
        return f"PR #{origin.pr}"
    if origin.on_default_branch and was_trial(run):
        return "Trial"
    names = {
        "local": "Local",
        "imported": "Imported",
        "schedule": "Scheduled",
        "merge_group": "Merge queue",
    }
    return names.get(origin.event) or origin.branch or style.title(origin.event)


def short_name(run: Summary) -> str:
    """For an axis."""
    if run.origin.pr:
        return f"PR #{run.origin.pr}"
    if run.origin.commit and run.origin.event != "local":
        return run.origin.commit[:7]
    return style.clipped(run.label.rpartition("/")[2], 30)


def long_name(run: Summary) -> str:
    """For a list to choose from."""
    commit = run.origin.commit[:7] if run.origin.commit and not run.origin.demo else ""
    source = f"{source_of(run)} {commit}".strip()
    label = style.clipped(run.label.rpartition("/")[2], 40)
    return style.clipped(
        f"{label} · {source} · {when(run)} · {style.STATUS_NAMES[run.status]}", 120
    )
