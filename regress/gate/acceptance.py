"""Whether a drop has been accepted. This is the only place that decides it."""

from dataclasses import dataclass

from regress.records.gate import Gate
from regress.records.verdict import Comparison, Finding, note


@dataclass(frozen=True)
class Grant:
    """Permission for a drop: the one that `reported` shows, or with none, any."""

    reported: Comparison | None = None


def is_accepted(
    grant: Grant | None, now: Comparison | None, gate: Gate
) -> tuple[bool, list[Finding]]:
    if grant is None or grant.reported is None or now is None:
        return grant is not None, []
    then = grant.reported
    known = {case.id for case in (*then.broken, *then.flaky)}
    if all(case.id in known for case in now.broken) and then.delta - now.delta <= gate.warn:
        return True, []
    text = "The label accepted an earlier version, which lost less or lost other cases."
    return False, [note(f"{text} Remove it and add it again to accept this one.")]
