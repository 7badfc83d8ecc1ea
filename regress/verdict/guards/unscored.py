"""Cases that could not be scored: a note for a few, and no verdict for many."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from regress.records.case import Sample
from regress.records.gate import MAX_UNSCORED
from regress.records.run import Run
from regress.records.verdict import Finding, Verdict, note, quoted
from regress.records.words import listed, plural

_PLAIN_REASON = re.compile(r"(?:(?P<check>[^:]+): )?(?P<words>(?:the|a|no|its) [a-z ,']{1,100})")


def unscored_verdict(run: Run, old: Mapping[str, list[Sample]] | None = None) -> Verdict | None:
    """Returns an error if too many cases are unscored, in the run or in the `old` samples."""
    lacking = {case.id: case.samples for case in run.unscored}
    for case_id, samples in (old or {}).items():
        if samples and not any(sample.scored for sample in samples):
            lacking.setdefault(case_id, samples)
    vital = [case.id for case in run.cases if case.must_pass and case.id in lacking]
    if len(lacking) <= MAX_UNSCORED * len(run.cases) and not vital:
        return None
    which = (
        f"must-pass {listed(vital)}"
        if vital
        else f"{len(lacking):,} of {plural(len(run.cases), 'case')}"
    )
    because = _commonest_error(lacking.values())
    return Verdict(
        status="error", headline=f"Could not evaluate: {which} could not be scored.{because}"
    )


def error_findings(run: Run) -> list[Finding]:
    ids = [case.id for case in run.unscored]
    because = _commonest_error(case.samples for case in run.unscored)
    text = f"The results leave out {plural(len(ids), 'case')} that could not be scored"
    return [note(f"{text}: {listed(ids)}.{because}")] if ids else []


def _commonest_error(samples_by_case: Iterable[Sequence[Sample]]) -> str:
    reasons = Counter(s.error for samples in samples_by_case for s in samples[:1] if s.error)
    if not reasons:
        return ""
    reason = reasons.most_common(1)[0][0]
    # Plain words, after the name of a check, are safe in any view. The rest may be a provider's.
    if found := _PLAIN_REASON.fullmatch(reason):
        reason = found["words"] + (f" on {quoted(found['check'])}" if found["check"] else "")
    else:
        reason = quoted(reason)
    return f" The {'commonest ' if len(reasons) > 1 else ''}reason: {reason}."
