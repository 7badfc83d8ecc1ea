"""A suite, loaded and ready to run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Self

from regress import __version__
from regress.checks.base import Check, Graded, ModelCheck
from regress.checks.judging import Judging
from regress.files.access import Files, FolderFiles
from regress.harnesses.base import Harness
from regress.prompt.images import Images
from regress.prompt.prompt_file import PromptFile
from regress.providers.connection import Connection
from regress.providers.meter import Meter
from regress.records.base import fingerprint
from regress.records.case import Case, CaseResult, slices_of
from regress.records.drafted import is_drafted
from regress.records.errors import UsageError
from regress.records.rules import fingerprint_rules
from regress.records.run import Fingerprints, Origin, Overrides, Run
from regress.records.target import CheckRecord, Skill, Target
from regress.records.verdict import Finding, Verdict
from regress.secrets import Secrets, plain_address
from regress.skills.neighbours import find_neighbours
from regress.skills.triggers import is_query
from regress.suite.config import SuiteFile
from regress.targets.custom import LiveTarget
from regress.targets.tools import ToolFunction


@dataclass(frozen=True)
class Suite:
    name: str
    files: Files
    config: SuiteFile
    overrides: Overrides
    connection: Connection
    model: str | None
    target: Target
    checks: list[Check]
    # A fingerprint of the files behind each check that has any, by its name.
    check_sources: dict[str, str]
    cases: list[Case]
    columns: list[str]
    input_columns: list[str]
    # The suite file's path, as messages give it.
    place: str = ""
    # Its path from the top of the repository. A harness's suite has none.
    path: str = ""
    # What was ignored or assumed in loading it.
    notices: Sequence[Finding] = ()
    # A suite with a harness has no `cases`. They are `found` when it is first launched.
    harness: Harness | None = None
    found: Sequence[CaseResult] = ()
    skipped: Sequence[CaseResult] = ()
    # How many folders below the top of the repository a harness's suite file is.
    depth: int = 0
    images: Images = field(default_factory=Images)
    prompt_file: PromptFile | None = None
    # The functions that answer tool calls, by the fingerprint of each one's code.
    tool_functions: Mapping[str, ToolFunction] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        assert isinstance(self.files, FolderFiles), "only a suite on disk can be run"
        return self.files.folder

    @cached_property
    def other_skills(self) -> dict[str, Skill]:
        """The skills that this one is offered beside, by folder. They are in no fingerprint."""
        skill, file = self.target.skill, self.prompt_file
        has_queries = any(is_query(self.target, case) for case in self.cases)
        return find_neighbours(file.source, skill) if skill and file and has_queries else {}

    def with_judges(self, baseline: Run | None) -> Self:
        """Gives each judge that names no model the baseline's judge, or else the suite's model.

        Keeping the baseline's means that a new model does not grade itself.
        """
        kinds = ("judge", "pairwise", "checklist")
        earlier = [c for c in baseline.checks if c.type in kinds] if baseline else []
        checks: list[Check] = []
        for check in self.checks:
            if isinstance(check, Judging) and check.model is None:
                address = check.connection(self.connection).address
                usable = [c for c in earlier if c.settings.get("base_url") == address]
                usable.sort(key=lambda record: record.name != check.name)
                model = usable[0].settings.get("model") if usable else self.model
                if not model:
                    raise UsageError(f"The check `{check.name}` needs a judge. Give it a `model`.")
                checks.append(check.model_copy(update={"model": model}))
            else:
                checks.append(check)
        return replace(self, checks=checks)

    def models(self) -> list[tuple[Connection, str]]:
        """Lists every model that a run would call, with its connection."""
        used = [
            (c.connection(self.connection), c.model or "")
            for c in self.checks
            if isinstance(c, ModelCheck)
        ]
        return [(self.connection, self.target.model), *used] if self.target.model else used

    def add_secrets(self, secrets: Secrets, env: Mapping[str, str]) -> None:
        """Registers the suite's keys and URLs as secrets.

        That includes a key that no call uses, since a team's own code is handed the environment.
        """
        given = [(self.connection.base_url, self.connection.key_env)]
        given += [
            (c.base_url or "", c.api_key_env) for c in self.checks if isinstance(c, ModelCheck)
        ]
        for url, key_env in given:
            secrets.add_url(url)
            secrets.add(env.get(key_env or "", ""))
        secrets.add_command(self.target.settings.get("command", ()))
        if isinstance(self.config.target, LiveTarget):
            self.config.target.add_secrets(secrets, env)

    def require_known_prices(self) -> None:
        if not self.config.max_cost_usd:
            return
        meter = Meter(self.config.prices, max_cost_usd=self.config.max_cost_usd)
        for connection, model in self.models():
            meter.require_price(model, connection.address)
        if not (self.target.takes_a_model or self.target.is_recorded):
            fix = "Use `max_calls`"
            if self.target.is_code:
                fix += ", or set `observe: true` on the target"
            raise UsageError(
                f"`max_cost_usd` cannot be kept, as regress does not see what your own "
                f"target spends. {fix}."
            )

    @cached_property
    def check_records(self) -> list[CheckRecord]:
        records = []
        for check in self.checks:
            settings = check.model_dump(
                by_alias=True,
                exclude_defaults=True,
                exclude={"name", "type", "api", "api_key_env", "mean"},
            )
            if isinstance(check, ModelCheck):
                connection = check.connection(self.connection)
                settings["base_url"] = connection.address
                if connection.recorded_api:
                    settings["api"] = connection.api
            identity: list[object] = [
                check.name,
                check.type,
                settings,
                self.check_sources.get(check.name),
            ]
            *earlier, current = (
                fingerprint([*identity, revision] if revision > 1 else identity)
                for revision in range(1, check.revision + 1)
            )
            records.append(
                CheckRecord(
                    name=check.name,
                    type=check.type,
                    settings=settings,
                    fingerprint=current,
                    earlier_fingerprints=earlier,
                    mean=check.mean_limits(),
                    relative_mean=check.relative_mean_limits(),
                )
            )
        return records

    def list_checks_fingerprints(self) -> list[str]:
        """Lists the fingerprint of all the checks under each revision, with today's last."""
        each = [[*c.earlier_fingerprints, c.fingerprint] for c in self.check_records]
        return [
            fingerprint(sorted(own[: count + 1][-1] for own in each))
            for count in range(max(map(len, each), default=1))
        ]

    def blank_run(self, origin: Origin) -> Run:
        """Builds the record of a run of this suite, before any sample is drawn."""
        cases = [
            CaseResult(
                id=case.id,
                values=case.values,
                must_pass=case.must_pass,
                drafted=is_drafted(case) or None,
                fingerprint=case.fingerprint_of(self.columns),
                slices=slices,
            )
            for case, slices in zip(
                self.cases, slices_of(self.cases, self.config.slices), strict=True
            )
        ]
        gate = self.config.gate
        means = {
            check.name: check.mean
            for check in self.checks
            if isinstance(check, Graded) and check.mean is not None
        }
        base_url = self.overrides.base_url
        return Run(
            tool_version=__version__,
            run_id="",
            suite=self.name,
            created_at=datetime.now(UTC),
            origin=origin,
            verdict=Verdict(status="not_evaluated", headline="Not evaluated."),
            fingerprints=Fingerprints(
                target=self.target.fingerprint,
                cases=fingerprint({case.id: case.fingerprint for case in cases}),
                checks=self.list_checks_fingerprints()[-1],
                rules=fingerprint_rules(gate, cases, means),
            ),
            overrides=self.overrides.model_copy(
                update={"base_url": base_url and plain_address(base_url)}
            ),
            target=self.target,
            checks=self.check_records,
            gate=gate,
            columns=self.columns,
            input_columns=self.input_columns,
            cases=cases,
        )
