"""The optional limits, which are plain thresholds on the screen."""

from collections.abc import Sequence

from regress.records.gate import Gate
from regress.records.verdict import Cause, Comparison, Count, Finding


def limit_findings(gate: Gate, screened: Count, comparison: Comparison | None) -> list[Finding]:
    findings = []
    floor, rate = gate.min_pass_rate, screened.rate
    if floor is not None and rate is not None and rate < floor:
        text = f"The pass rate, {rate:.1%}, is below the suite's floor of {floor:.1%}."
        cause: Cause | None = (
            "change" if comparison and comparison.changes and comparison.delta < 0 else None
        )
        findings.append(Finding(level="fail", cause=cause, text=text))
    if comparison and comparison.changes:
        before, after = comparison.usage_before, comparison.usage_after
        rises: Sequence[tuple[str, float | None, float | None, float | None]] = (
            ("cost of an answer", gate.cost_rise, before.cost_usd, after.cost_usd),
            ("median latency", gate.latency_rise, before.latency_p50_ms, after.latency_p50_ms),
        )
        for name, limit, old, new in rises:
            if limit is not None and old and new and new > old and new / old - 1 >= limit:
                text = f"The {name} rose {new / old - 1:.0%}; the limit is {limit:.0%}."
                findings.append(Finding(level="warn", cause="change", text=text))
    return findings
