"""The cases, checks and limits that two arms are held to."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from regress.checks.base import Check, ModelCheck
from regress.checks.pairwise import Pairwise
from regress.providers.connection import DEFAULT_API
from regress.records.case import CaseResult
from regress.records.errors import UnavailableError
from regress.records.gate import Gate
from regress.records.run import Run
from regress.records.target import CheckRecord
from regress.suite.load import build_check
from regress.suite.suite import Suite
from regress.verdict.guards.rules import Rules


@dataclass(frozen=True)
class EvalSet:
    cases: Sequence[CaseResult]
    # The columns that the cases' fingerprints cover.
    columns: Sequence[str]
    # By fingerprint.
    checks: Mapping[str, Check]
    records: Sequence[CheckRecord]
    gate: Gate
    # By id, the cases that guard a rule against this change, and why in words that follow "it".
    guards: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, run: Run, suite: Suite) -> Self:
        """Builds a run's eval set. Raises UnavailableError if `suite` cannot provide a check."""
        current = {
            key: check
            for record, check in zip(suite.check_records, suite.checks, strict=True)
            for key in (*record.earlier_fingerprints, record.fingerprint)
        }
        checks = {
            record.fingerprint or record.name: current.get(record.fingerprint)
            or _rebuild_check(record, suite)
            for record in run.checks
        }
        return cls(run.cases, run.columns, checks, run.checks, run.gate)

    @property
    def pairwise(self) -> list[Pairwise]:
        return [check for check in self.checks.values() if isinstance(check, Pairwise)]

    @property
    def rules(self) -> Rules:
        return Rules(self.gate, self.records, self.cases)

    def without(self, *, cases: Collection[str] = (), checks: Collection[str] = ()) -> Self:
        """Leaves out the cases with these ids, and the checks with these names."""
        return replace(
            self,
            cases=[case for case in self.cases if case.id not in cases],
            checks={key: check for key, check in self.checks.items() if check.name not in checks},
            records=[record for record in self.records if record.name not in checks],
        )


def _rebuild_check(record: CheckRecord, suite: Suite) -> Check:
    """Builds a stored run's check. It is not trusted to name code, or a place to send a key."""
    check = build_check({**record.settings, "name": record.name, "type": record.type}, record.name)
    if check.sources():
        raise UnavailableError("its code has changed")
    if isinstance(check, ModelCheck):
        known = {c.address: c for c in (suite.connection, *(c for c, _ in suite.models()))}
        if (connection := known.get(check.base_url or "")) is None:
            raise UnavailableError("it ran at another endpoint")
        check.base_url, check.api_key_env = connection.base_url, connection.key_env
        check.api = check.api or DEFAULT_API
    return check
