"""Plain thresholds on the screen: the optional limits, and a pass rate too low to fall."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain

from regress.records.case import Sample
from regress.records.gate import Gate
from regress.records.run import Run
from regress.records.verdict import (
    Cause,
    Comparison,
    Count,
    Finding,
    Verdict,
    note,
    quoted,
    rise_of,
)
from regress.records.words import plural


def limit_findings(gate: Gate, run: Run, comparison: Comparison | None) -> list[Finding]:
    findings, screened = [], run.screened
    floor, rate = gate.min_pass_rate, screened.rate
    if floor is not None and rate is not None and rate < floor:
        text = f"The pass rate, {rate:.1%}, is below the suite's minimum of {floor:.1%}."
        cause: Cause | None = (
            "change" if comparison and comparison.changes and comparison.delta < 0 else None
        )
        findings.append(Finding(level="fail", cause=cause, text=text))
    elif low := _no_room_to_fall(gate, screened, comparison):
        text = f"Only {screened} cases pass every check. A drop on any one check is still caught."
        findings += [note(text)] if _has_a_check_that_can_fall(gate, run) else low
    if comparison and comparison.changes and (limit := gate.latency_rise) is not None:
        old, new = comparison.usage_before.latency_p50_ms, comparison.usage_after.latency_p50_ms
        if old and new and new > old and new / old - 1 >= limit:
            text = f"The median latency rose {new / old - 1:.0%}, and the limit is {limit:.0%}."
            loss = rise_of("latency", new / old - 1)
            findings.append(Finding(level="warn", cause="change", text=text, loss=loss))
    return findings


def fail_if_nothing_passes(
    verdict: Verdict, run: Run, old: Mapping[str, list[Sample]], quote: Callable[[str], str]
) -> Verdict:
    """Turns the verdict into an error if no check passes in the run or in the `old` samples.

    Nothing could then get worse. `quote` makes an answer's or a judge's words safe to store.
    """
    preferences = {check.name for check in run.checks if check.is_preference}
    new = [sample for case in run.cases for sample in case.samples if sample.scored]

    def passes_a_check(sample: Sample) -> bool:
        names = sample.scores.keys() - preferences
        return bool(sample.passed) or any(sample.passes(name) for name in names)

    both = chain(new, chain.from_iterable(old.values()))
    if verdict.status in ("fail", "error") or not new or any(map(passes_a_check, both)):
        return verdict
    headline = (
        f"Could not evaluate: no check passes on any case{', on either side' if old else ''}, so "
        f"nothing could get worse. {_describe_commonest_failure(new, quote)}"
    )
    findings = [finding.model_copy(update={"is_headline": False}) for finding in verdict.findings]
    return verdict.model_copy(
        update={"status": "error", "headline": headline, "findings": findings}
    )


def _describe_commonest_failure(samples: Sequence[Sample], quote: Callable[[str], str]) -> str:
    details: dict[str, list[str]] = defaultdict(list)
    for sample in samples:
        failed = {name: score for name, score in sample.scores.items() if not score.passed}
        if sample.failure or not failed:
            details[quoted(sample.failure or "it failed")].append(sample.detail or "")
            continue
        for name, score in failed.items():
            detail = score.reason or (f"the answer is {score.actual}" if score.actual else "")
            details[f"the check {quoted(name)} fails"].append(detail)
    reason, found = max(details.items(), key=lambda item: len(item[1]))
    [(detail, _)] = Counter(found).most_common(1)
    example = f", as in {quoted(quote(detail))}" if detail else ""
    share = f"{len(found):,} of {plural(len(samples), 'answer')}"
    return f"The commonest reason, in {share}: {reason}{example}."


def _has_a_check_that_can_fall(gate: Gate, run: Run) -> bool:
    """Each check is gated by itself, so it guards the suite even if no whole case passes."""
    counts = (run.check_counts | run.item_counts).values()
    return len(counts) > 1 and any(
        count.passed and (count.rate or 0) >= gate.fail for count in counts
    )


def _no_room_to_fall(gate: Gate, screened: Count, comparison: Comparison | None) -> list[Finding]:
    """Warns of a pass rate too low to fall further, unless this very change made it so low."""
    rate, before = screened.rate, comparison.before.rate if comparison else None
    if rate is None or (rate and rate >= gate.fail) or (before and before >= gate.fail):
        return []
    if not rate:
        text = (
            f"Nothing passes ({screened}), so the pass rate cannot get worse. "
            "See whether the checks fit the answers."
        )
        return [Finding(level="warn", text=text)]
    text = (
        f"Only {screened} pass, so the pass rate cannot fall by the {gate.fail * 100:g} points "
        "that would fail a run."
    )
    # A limit of 1 is how a team says that it wants warnings only.
    return [Finding(level="note" if gate.fail == 1 else "warn", text=text)]
