"""What the gate's answers mean for this run, as sentences."""

from collections.abc import Iterable, Sequence
from typing import Literal, SupportsFloat

import numpy as np

from regress.gate.changes import lapsed
from regress.gate.comparison import Pairing
from regress.gate.inquiry import Outcome
from regress.gate.rules import Level
from regress.gate.sequential import Answer
from regress.records.case import Sample
from regress.records.run import Run
from regress.records.verdict import Cause, Comparison, Finding, note, quoted
from regress.records.words import listed, plural, points

LEVELS: dict[Level, Literal["note", "warn", "fail"]] = {
    Level.PASS: "note",
    Level.WARN: "warn",
    Level.FAIL: "fail",
}


def about_change(pairing: Pairing, outcome: Outcome, comparison: Comparison) -> list[Finding]:
    findings = []
    if (overall := outcome.answer("overall")) and overall.level:
        text = _overall_drop(overall, comparison)
        findings.append(Finding(level=LEVELS[overall.level], cause="change", text=text))
    elif overall and overall.too_close:
        findings.append(
            _too_close(f"a drop of {points(overall.drop)} could not be told from noise")
        )

    failed = [answer for answer in outcome.answers if answer.level is Level.FAIL]
    ids = [pairing.new[a.question.cases[0]].id for a in failed if a.question.kind == "must_pass"]
    if ids:
        text = f"{plural(len(ids), 'must-pass case')} broke: {listed(ids)}."
        findings.append(Finding(level="fail", cause="change", text=text))
    collapsed = sorted((a for a in failed if a.question.kind == "slice"), key=lambda a: -a.drop)
    if collapsed:
        falls = [f"{quoted(a.question.name)} fell {points(a.drop)}" for a in collapsed[:3]]
        # These are the gate's estimates, which differ from the screen's counts in the tables.
        again = "Asked again, " if comparison.method == "confirmed" else ""
        text = f"{again}{plural(len(collapsed), 'slice')} collapsed: {'; '.join(falls)}."
        findings.append(Finding(level="fail", cause="change", text=text))
    if any(finding.level != "note" for finding in findings):
        findings += _worst_check(comparison)
    return findings


def broke_and_fixed(comparison: Comparison) -> str:
    broken, fixed = len(comparison.broken), len(comparison.fixed)
    also = f" and {fixed:,} {'was' if fixed == 1 else 'were'} fixed" if fixed else ""
    return f"{plural(broken, 'case')} broke{also}"


def in_words(comparison: Comparison) -> list[str]:
    """The counts before and after, with their rates if the totals differ."""
    sides = comparison.before, comparison.after
    alike = sides[0].total == sides[1].total
    return [str(side) if alike else f"{side} ({side.rate or 0:.1%})" for side in sides]


def moved(comparison: Comparison, by: SupportsFloat) -> str:
    """The screen's counts, and then the gate's own estimate, which need not be their difference."""
    verb, noun = ("fell", "drop") if float(by) < 0 else ("rose", "gain")
    counts, size = "from {} to {}".format(*in_words(comparison)), f"a {noun} of {points(by)}"
    if comparison.method != "confirmed":
        unproven = ", unconfirmed" if comparison.method == "cut_short" else ""
        return f"the pass rate {verb} {counts}, {size}{unproven}"
    if ((comparison.after.rate or 0) - (comparison.before.rate or 0)) * float(by) > 0:
        return f"the pass rate {verb} {counts}; asking again confirmed {size}"
    return f"the pass rate went {counts} at first, but asking again showed {size}"


def _overall_drop(answer: Answer, comparison: Comparison) -> str:
    text = moved(comparison, -answer.drop)
    if comparison.broken:
        return f"{broke_and_fixed(comparison)}, and {text}."
    return f"{text[0].upper()}{text[1:]}."


def _worst_check(comparison: Comparison) -> list[Finding]:
    checks = sorted(comparison.checks, key=lambda check: check.delta)
    if len(checks) < 2 or checks[0].delta >= min(checks[1].delta, 0):
        return []
    worst = checks[0]
    return [note(f"The check {quoted(worst.name)} lost most: {worst.before} to {worst.after}.")]


def about_provider(
    pairing: Pairing, outcome: Outcome, asked_again: Iterable[Sample], worst: Level
) -> list[Finding]:
    was, now = _served(s for samples in pairing.old for s in samples), _served(asked_again)
    served = f"served by {was} then and {now} now" if was != now else f"still served as {now}"
    served = f" ({served})" if now else ""
    subject = "the unchanged prompt" if outcome.unchanged else "the old prompt, asked again,"
    findings = []
    if (answer := outcome.answer("provider")) and answer.level:
        text = (
            f"The provider's model changed, and {subject} scores {points(answer.drop)} lower "
            f"than it did{served}."
        )
        level = LEVELS[min(answer.level, worst)]
        findings.append(Finding(level=level, cause="provider", text=text))
    elif answer and answer.too_close and outcome.evidence.old.samples.all():
        text = f"{subject} scores {points(answer.drop)} lower than it did, which may be noise"
        findings.append(_too_close(text))
    if ids := [pairing.new[index].id for index in np.flatnonzero(lapsed(outcome.evidence))]:
        text = (
            f"{subject.capitalize()} now always fails {plural(len(ids), 'must-pass case')}, "
            f"{listed(ids)}, which points to the provider's model{served}."
        )
        # One stored pass may have been luck, so this cannot be held against a change.
        level = LEVELS[worst if outcome.unchanged else Level.PASS]
        findings.append(Finding(level=level, cause="provider", text=text))
    return findings


def _served(samples: Iterable[Sample]) -> str:
    return listed(sorted({sample.served_model for sample in samples if sample.served_model}))


def about_limits(run: Run, comparison: Comparison | None) -> list[Finding]:
    """The optional limits, which are plain thresholds on the screen."""
    findings = []
    floor, rate = run.gate.min_pass_rate, run.screened.rate
    if floor is not None and rate is not None and rate < floor:
        text = f"The pass rate, {rate:.1%}, is below the suite's floor of {floor:.1%}."
        cause: Cause | None = (
            "change" if comparison and comparison.changes and comparison.delta < 0 else None
        )
        findings.append(Finding(level="fail", cause=cause, text=text))
    if comparison and comparison.changes:
        before, after = comparison.usage_before, comparison.usage_after
        rises: Sequence[tuple[str, float | None, float | None, float | None]] = (
            ("cost of an answer", run.gate.cost_rise, before.cost_usd, after.cost_usd),
            ("median latency", run.gate.latency_rise, before.latency_p50_ms, after.latency_p50_ms),
        )
        for name, limit, old, new in rises:
            if limit is not None and old and new and new > old and new / old - 1 >= limit:
                text = f"The {name} rose {new / old - 1:.0%}; the limit is {limit:.0%}."
                findings.append(Finding(level="warn", cause="change", text=text))
    return findings


def about_cut_short(why: str | None) -> list[Finding]:
    text = f"Confirming was cut short, so this is the best verdict so far. {why}"
    return [note(text)] if why else []


def _too_close(text: str) -> Finding:
    return Finding(level="note", text=f"Too close to call: {text}.", is_headline=True)
