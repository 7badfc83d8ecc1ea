"""The golden set across runs: each case's record, its habits, and ways to narrow them down."""

import csv
import io
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

from dashboard import evidence, history
from dashboard.archive import Archive, in_utc
from dashboard.outcomes import (
    RESULT_NAMES,
    Answers,
    Outcome,
    Outcomes,
    Setup,
    count_each_reply_once,
    pick_sample,
    preference_of,
)
from regress.records.case import CaseResult, Sample
from regress.records.drafted import list_marks
from regress.records.run import Run
from regress.records.summary import Summary
from regress.records.verdict import CaseChange
from regress.report.listings import focus_on_broken_checks
from regress.report.measures import has_pass_rate
from regress.report.shown_cases import holds_test_code
from regress.report.text import answer, names, style
from regress.verdict.guards.suite_edits import is_same_case

# Each of these runs is opened in full, so a large golden set looks back less far.
MAX_RUNS, MIN_RUNS, MAX_CELLS = 30, 3, 60_000
MAX_REASON_CHARACTERS = 2000
_GOOD, _UNKNOWN = ("pass", "won", "tied"), ("unscored", "uncompared")
# What the run's own comparison found.
FINDING_NAMES = {"broken": "Broken", "fragile": "Excused", "fixed": "Fixed"}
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
    # The same, without the replies that a run only reused. Every count is of these.
    counted: list[Outcome | None]
    habit: Habit | None
    finding: str | None
    # What the run's own comparison says of it, if it has a finding.
    change: CaseChange | None = None

    @property
    def sample(self) -> Sample:
        """The answer to show. If checks broke on the case, it has only their failures."""
        checks = self.change.checks or () if self.change else ()
        failing = (s for s in self.case.samples if any(s.passes(c) is False for c in checks))
        return focus_on_broken_checks(next(failing, pick_sample(self.case)), self.change)

    @property
    def finding_in_words(self) -> str:
        checks = self.change.checks if self.change else None
        name = FINDING_NAMES.get(self.finding or "", "")
        name += f" on {', '.join(checks)}" if checks else ""
        by = self.change.broken_by if self.change else None
        return f"{name}, by {by.replace('`', '')}" if by else name

    @cached_property
    def record(self) -> tuple[int, int]:
        """In how many runs it passed or did not lose, of those that scored it."""
        results = [o.result for o in self.counted if o and o.result not in _UNKNOWN]
        return sum(result in _GOOD for result in results), len(results)

    @cached_property
    def answers(self) -> Answers:
        counts = [outcome.answers for outcome in self.counted if outcome]
        return Answers(sum(c.passed for c in counts), sum(c.total for c in counts))

    @property
    def was_mixed(self) -> bool:
        """Whether it both passed and failed within one run, which a count of runs would hide."""
        return any(o and o.ever_passed and o.ever_failed for o in self.counted)

    def is_repeat(self, index: int) -> bool:
        """Whether that run had the case, but only the same answers as another run."""
        return self.past[index] is not None and self.counted[index] is None


@dataclass(frozen=True)
class Casebook:
    run: Run
    # Oldest first.
    runs: list[Summary]
    # Those failing now come first, then those that changed, then those that failed most.
    entries: list[Entry]
    has_several_targets: bool

    @cached_property
    def short_ids(self) -> dict[str, str]:
        return names.short_ids(case.id for case in self.run.cases)


@dataclass(frozen=True)
class Filter:
    words: str = ""
    # Any value of one column, and every column.
    slices: Sequence[tuple[str, str]] = ()
    failed_check: str = ""
    # A result, a habit, a finding or a judge's preference.
    outcome: str = ""

    def admits(self, run: Run, entry: Entry) -> bool:
        case, known = entry.case, ("", entry.now.result, entry.habit, entry.finding)
        if self.outcome not in known and self.outcome != preference_of(case, run):
            return False
        if any((c, case.slices.get(c)) not in self.slices for c, _ in self.slices):
            return False
        if self.failed_check and not any(
            sample.failure or sample.passes(self.failed_check) is False for sample in case.samples
        ):
            return False
        if not self.words:
            return True
        shown = [*map(answer.of_value, case.values.values()), *map(answer.of_sample, case.samples)]
        messages = [
            message
            for s in case.samples
            for message in (s.failure, s.error, s.detail, *(x.reason for x in s.scores.values()))
            if message
        ]
        texts = [case.id, *(f"{part.plain} {part.raw}" for part in shown), *messages]
        text = " ".join(texts).casefold()
        return all(word in text for word in self.words.casefold().split())


def open_casebook(archive: Archive, run: Run, summary: Summary) -> Casebook:
    """Follows the cases of `run` through the suite's latest history and that run."""
    most = min(max(MAX_CELLS // max(len(run.cases), 1), MIN_RUNS), MAX_RUNS)
    line = history.state(archive, summary.suite, most).runs
    if all(step.run_id != run.run_id for step in line):
        line = sorted([*line, summary], key=lambda step: in_utc(step.created_at))
    read = [(step, found) for step in line if (found := archive.outcomes(step.run_id))]
    own = next(found for step, found in read if step.run_id == run.run_id)
    setups, comparison = _list_setups(read), run.verdict.drifted or run.verdict.comparison
    findings = {c.id: (kind, c) for kind in FINDING_NAMES for c in getattr(comparison, kind, ())}
    entries = []
    for case in run.cases:
        past = [_find_outcome(found, case, run) for _, found in read]
        counted = count_each_reply_once(past)
        habit = find_habit([(s, o) for s, o in zip(setups, counted, strict=True) if o])
        finding, change = findings.get(case.id, (None, None))
        entries.append(Entry(case, own.cases[case.id], past, counted, habit, finding, change))
    entries.sort(key=lambda e: (e.now.result in _GOOD, not e.finding, e.record[0] - e.record[1]))
    targets = {setup.target for setup in setups}
    return Casebook(run, [step for step, _ in read], entries, len(targets) > 1)


def _find_outcome(found: Outcomes, case: CaseResult, run: Run) -> Outcome | None:
    outcome = found.cases.get(case.id)
    if outcome is None or outcome.fingerprint == case.fingerprint:
        return outcome
    old = CaseResult(id=case.id, fingerprint=outcome.fingerprint)
    return outcome if is_same_case(old, found.columns, case, run.columns) else None


def _list_setups(read: Sequence[tuple[Summary, Outcomes]]) -> list[Setup]:
    """Lists each run's setup. After a change at the provider, the model counts as another one."""
    setups, provider = [], 0
    for step, found in read:
        if "provider" in step.causes:
            provider += 1
        setups.append(found.setup._replace(provider=provider))
    return setups


def record_name(run: Run) -> str:
    return "Runs passed" if has_pass_rate(run) else "Runs not lost"


def write_csv(run: Run, entries: Sequence[Entry]) -> bytes:
    columns = list(dict.fromkeys(column for case in run.cases for column in case.slices))
    expected = "The test" if holds_test_code(run) else "Expected"
    texts = ["Input", expected, "Answer", "Result", "Why", "Scores", "Against the baseline"]
    figures = [record_name(run), "Runs scored", "Answers passed", "Answers scored", "Habit"]
    rows = [["Case", *(_slice_heading(c, texts + figures) for c in columns), *texts, *figures]]
    has_marks = any(map(list_marks, run.cases))
    rows[0] += ["Marks", "Raw answer"] if has_marks else ["Raw answer"]
    for entry in entries:
        case, sample = entry.case, entry.sample
        rows.append(
            [
                case.id,
                *(case.slices.get(column, "") for column in columns),
                answer.of_input(case, run).plain,
                answer.of_value(evidence.describe_expected(case, run)).plain,
                answer.of_sample(sample, run).plain,
                RESULT_NAMES[entry.now.result],
                "\n".join(evidence.write_reasons(sample, case, run, MAX_REASON_CHARACTERS)),
                "; ".join(entry.now.scores),
                entry.finding_in_words,
                *map(str, (*entry.record, *entry.answers)),
                HABIT_NAMES[entry.habit] if entry.habit else "",
                *([", ".join(list_marks(case))] if has_marks else []),
                answer.write_raw(sample),
            ]
        )
    text = io.StringIO()
    csv.writer(text).writerows(map(_quote_formula, row) for row in rows)
    # Without the byte-order mark, Excel guesses another encoding.
    return text.getvalue().encode("utf-8-sig", "replace")


def _slice_heading(column: str, taken: Sequence[str]) -> str:
    title = style.title(column)
    return f"{title} (slice)" if title in taken else title


def _quote_formula(cell: str) -> str:
    """Quotes a cell that starts like a formula, which a spreadsheet would otherwise run."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def find_habit(past: Sequence[tuple[Setup, Outcome]]) -> Habit | None:
    """Finds a case's habit from the runs that had this version of it, oldest first."""
    past = [(setup, outcome) for setup, outcome in past if outcome.answers.total]
    alike = defaultdict(list)
    for setup, outcome in past:
        alike[setup.target, setup.checks, setup.provider].append((setup.code, outcome))
    if any(map(_is_flaky, alike.values())):
        return "flaky"
    scored = [outcome for _, outcome in past]
    if len(scored) > 1 and not any(outcome.ever_passed for outcome in scored):
        return "always_fails"
    # A case that always passes still tells prompts apart if its scores differ.
    is_level = len({o.scores for o in scored if o.result != "uncompared"}) == 1
    differs = not is_level or any(o.ever_failed or o.result in ("won", "lost") for o in scored)
    return "never_differs" if len({setup.target for setup, _ in past}) > 1 and not differs else None


def _is_flaky(runs: Sequence[tuple[str | None, Outcome]]) -> bool:
    """Tells whether a case is flaky in runs of one target, each given with its code's version."""
    seen: dict[str, set[bool]] = defaultdict(set)
    for code, outcome in runs:
        if outcome.gate_saw == "flaky" or (outcome.ever_passed and outcome.ever_failed):
            return True
        if code is not None:
            seen[code].add(outcome.ever_passed)
    if any(len(results) > 1 for results in seen.values()):
        return True
    # Code that was not recorded may have changed. It did if the gate says so, and a single flip
    # may be that too.
    if any(outcome.gate_saw == "moved" for _, outcome in runs):
        return False
    flips = sum(a.ever_passed != b.ever_passed for (_, a), (_, b) in pairwise(runs))
    return flips > 1
