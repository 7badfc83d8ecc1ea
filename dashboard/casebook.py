"""The golden set across runs: each case's record, its habits, and ways to narrow them down."""

import csv
import io
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from dashboard import history
from dashboard.archive import Archive, in_utc
from dashboard.outcomes import RESULT_NAMES, Outcome, Outcomes, telling_sample
from regress.records.base import as_text
from regress.records.case import CaseResult
from regress.records.run import Run
from regress.records.summary import Summary
from regress.report import style
from regress.report.differences import answer_of
from regress.report.measures import has_pass_rate

# Each of these runs is opened in full, so a large golden set looks back less far.
MAX_RUNS, MIN_RUNS, MAX_CELLS = 30, 3, 60_000
_GOOD = ("pass", "won", "tied")

Habit = Literal["flaky", "always_fails", "never_differs"]
HABIT_NAMES: dict[Habit, str] = {
    "flaky": "Flaky",
    "always_fails": "Always fails",
    "never_differs": "Never tells prompts apart",
}


@dataclass(frozen=True)
class Entry:
    case: CaseResult
    now: Outcome
    # One for each run; None where the run lacked the case, or had another version of it.
    past: list[Outcome | None]
    habit: Habit | None

    @cached_property
    def record(self) -> tuple[int, int]:
        """In how many runs it passed or did not lose, of those that scored it."""
        results = [o.result for o in self.past if o and o.result not in ("unscored", "uncompared")]
        return sum(result in _GOOD for result in results), len(results)


@dataclass(frozen=True)
class Casebook:
    run: Run
    # Oldest first.
    runs: list[Summary]
    # Those failing now come first, and among equals those that failed most.
    entries: list[Entry]


@dataclass(frozen=True)
class Filter:
    words: str = ""
    # Any value of one column, and every column.
    slices: Sequence[tuple[str, str]] = ()
    failed_check: str = ""
    # A result or a habit.
    outcome: str = ""

    def admits(self, entry: Entry) -> bool:
        case = entry.case
        if self.outcome not in ("", entry.now.result, entry.habit):
            return False
        if any((c, case.slices.get(c)) not in self.slices for c, _ in self.slices):
            return False
        if self.failed_check and not any(
            sample.failure or ((score := sample.scores.get(self.failed_check)) and not score.passed)
            for sample in case.samples
        ):
            return False
        if not self.words:
            return True
        texts = [case.id, *map(as_text, case.values.values()), *map(answer_of, case.samples)]
        text = " ".join(texts).casefold()
        return all(word in text for word in self.words.casefold().split())


def open_casebook(archive: Archive, run: Run, summary: Summary) -> Casebook:
    """The cases of `run`, across the suite's latest history and that run."""
    most = min(max(MAX_CELLS // max(len(run.cases), 1), MIN_RUNS), MAX_RUNS)
    line = history.state(archive, summary.suite, most).runs
    if all(step.run_id != run.run_id for step in line):
        line = sorted([*line, summary], key=lambda step: in_utc(step.created_at))
    read = [(step, found) for step in line if (found := archive.outcomes(step.run_id))]
    own = next(found for step, found in read if step.run_id == run.run_id)
    settings = _settings(read)
    flaky = {id_ for _, found in read for id_ in found.flaky}
    entries = []
    for case in run.cases:
        past = [_if_same(found.cases.get(case.id), case) for _, found in read]
        habit = "flaky" if case.id in flaky else _habit(past, settings)
        entries.append(Entry(case, own.cases[case.id], past, habit))
    entries.sort(key=lambda e: (e.now.result in _GOOD, e.record[0] - e.record[1]))
    return Casebook(run, [step for step, _ in read], entries)


def _if_same(outcome: Outcome | None, case: CaseResult) -> Outcome | None:
    # Imported runs have no fingerprints, and are matched by id.
    edited = outcome and len({outcome.fingerprint, case.fingerprint} - {""}) > 1
    return None if edited else outcome


def _settings(read: Sequence[tuple[Summary, Outcomes]]) -> list[tuple[str, int]]:
    """Equal for runs that should agree. After a provider change it is another model."""
    settings, provider = [], 0
    for step, found in read:
        provider += "provider" in step.causes
        settings.append((found.asked, provider))
    return settings


def _habit(past: Sequence[Outcome | None], settings: Sequence[tuple[str, int]]) -> Habit | None:
    alike = defaultdict(list)
    for outcome, setting in zip(past, settings, strict=True):
        if outcome and outcome.result != "unscored":
            alike[setting].append(outcome)
    for group in alike.values():
        if any(o.ever_passed for o in group) and any(o.ever_failed for o in group):
            return "flaky"
    scored = [outcome for group in alike.values() for outcome in group]
    if len(scored) > 1 and not any(outcome.ever_passed for outcome in scored):
        return "always_fails"
    # A case that always passes still tells prompts apart if its scores differ.
    is_level = len({o.scores for o in scored if o.result != "uncompared"}) == 1
    differs = not is_level or any(o.ever_failed or o.result in ("won", "lost") for o in scored)
    if len({asked for asked, _ in alike}) > 1 and not differs:
        return "never_differs"
    return None


def record_name(run: Run) -> str:
    return "Runs passed" if has_pass_rate(run) else "Runs not lost"


def as_csv(run: Run, entries: Sequence[Entry]) -> bytes:
    columns = list(dict.fromkeys(column for case in run.cases for column in case.slices))
    figures = ["Result", "Why", record_name(run), "Runs scored", "Habit"]
    rows = [["Case", *map(style.title, columns), "Input", "Answer", *figures]]
    for entry in entries:
        case = entry.case
        rows.append(
            [
                case.id,
                *(case.slices.get(column, "") for column in columns),
                run.input_of(case),
                answer_of(telling_sample(case)),
                RESULT_NAMES[entry.now.result],
                entry.now.why,
                *map(str, entry.record),
                HABIT_NAMES[entry.habit] if entry.habit else "",
            ]
        )
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    # Without the byte-order mark, Excel guesses another encoding.
    return text.getvalue().encode("utf-8-sig", "replace")


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
