"""A target, with its stored answers and a way to get more."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import TypeVar

from regress.checks.base import Check
from regress.checks.trigger import Trigger
from regress.engine.eval_set import EvalSet
from regress.engine.harness import batches_of
from regress.history.revision import Revisions
from regress.records.base import as_text
from regress.records.case import TOOL_RESULT, Case, CaseResult, Sample
from regress.records.errors import LaunchError, UnavailableError, UnknownModelError, UsageError
from regress.records.run import Run
from regress.records.target import Target
from regress.records.verdict import quoted
from regress.suite.suite import Suite
from regress.targets.custom import CodeTarget, RecordedTarget
from regress.targets.model import ask_model
from regress.targets.session import Session, Slot
from regress.targets.tools import allow_functions

Ask = Callable[[Case, Slot], Awaitable[Sample]]
C = TypeVar("C", bound=Check)


@dataclass(frozen=True)
class Arm:
    # What messages call it.
    name: str
    target: Target
    ask: Ask
    # Its answers so far, by case id; the columns that they rest on; and the fingerprints of the
    # checks that scored them.
    stored: Mapping[str, CaseResult] = field(default_factory=dict)
    columns: Sequence[str] = ()
    scored_by: frozenset[str] = frozenset()
    # Whether this run drew them. If so, one that errored is not tried again.
    is_current: bool = False
    # The ids of the cases that had no stored answer to use, and that this run asked it on.
    asked_now: frozenset[str] = frozenset()
    # Output fields that the other arm names differently, each name to its other.
    renamed: Mapping[str, str] = field(default_factory=dict)
    # The commit of a target whose fingerprint may miss a change.
    commit: str | None = None
    # A harness can be asked only on the cases that it holds: the id and fingerprint of each.
    holds: frozenset[tuple[str, str]] | None = None

    @classmethod
    def of(cls, name: str, run: Run, ask: Ask, renamed: Mapping[str, str] | None = None) -> "Arm":
        scored_by = frozenset(check.fingerprint for check in run.checks if check.fingerprint)
        stored = {case.id: case for case in run.cases}
        arm = cls(name, run.target, ask, stored, run.columns, scored_by, renamed=renamed or {})
        return replace(arm, commit=run.origin.commit) if run.target.opaque else arm

    def can_be_asked(self, case: CaseResult) -> bool:
        return self.holds is None or (case.id, case.fingerprint) in self.holds

    def is_same_as(self, other: "Arm") -> bool:
        return self.target is other.target or self.target.same_as(other.target)

    def reading(self, check: C) -> C:
        """The check, under this arm's name for the field or the skill that it reads."""
        if isinstance(check, Trigger):
            return check.of_skill(self.target.skill)
        if check.field and check.field in self.renamed and self.target.lacks(check.field):
            return check.model_copy(update={"field": self.renamed[check.field]})
        return check

    def with_samples(self, samples: Mapping[str, list[Sample]], eval_set: EvalSet) -> "Arm":
        """Returns the arm with these samples of the eval set as its stored ones."""
        stored = {
            case.id: case.with_samples(mine)
            for case in eval_set.cases
            if (mine := samples.get(case.id))
        }
        return replace(
            self,
            stored=stored,
            columns=eval_set.columns,
            scored_by=frozenset(eval_set.checks),
            is_current=True,
        )

    def samples(self) -> dict[str, list[Sample]]:
        return {id_: case.samples for id_, case in self.stored.items()}


def ask_suite(suite: Suite, session: Session) -> Ask:
    target, custom = suite.target, suite.config.target
    # The base is run with its own command, which may hold a key that has been replaced since.
    session.secrets.add_command(target.settings.get("command", ()))
    if suite.harness:
        return batches_of(suite, session).ask
    if custom is None:
        allow_functions(session, suite.tool_functions, suite.folder)
        return partial(ask_model, session, suite.connection, target)
    if isinstance(custom, CodeTarget):
        # The target knows only its folder, and finds this checkout by that.
        session.checkout(suite.folder, suite.depth)
    if not isinstance(custom, RecordedTarget):
        return partial(custom.ask, session, suite.connection, suite.folder, target)

    async def read_column(case: Case, _: Slot) -> Sample:
        return recorded_sample(target, case)

    return read_column


def recorded_sample(target: Target, case: Case) -> Sample:
    return Sample(output=as_text(case.get(target.settings["column"])))


def _with_todays_settings(now: Suite, then: Suite) -> Suite:
    """Observes the earlier code too if today's is observed, or its tool calls would go unseen."""
    config = then.config
    if now.target.is_observed and isinstance(config.target, CodeTarget):
        observed = config.target.model_copy(update={"observe": True})
        config = config.model_copy(update={"target": observed})
    connection = now.connection if isinstance(config.target, CodeTarget) else then.connection
    return replace(then, config=config, connection=connection, found=now.found)


def _ask_earlier_prompt(old: Run, suite: Suite, session: Session, revisions: Revisions) -> Ask:
    """Its tools get today's results. One that has since been removed keeps its own."""
    ask = partial(ask_model, session, suite.connection, old.target)
    names = old.target.tool_schemas.keys() - suite.target.tool_schemas.keys()
    if not (old.target.answers_tools and (names or not suite.target.answers_tools)):
        return ask
    if then := revisions.check_out(old):
        allow_functions(session, then.tool_functions, then.folder)
    earlier = {case.id: case.values for case in (then.cases if then else old.cases)}

    def ask_with_own_results(case: Case, slot: Slot) -> Awaitable[Sample]:
        own = {k: v for k, v in earlier.get(case.id, {}).items() if k.startswith(TOOL_RESULT)}
        return ask(case.model_copy(update={"values": own | case.values}), slot)

    return ask_with_own_results


def ask_earlier(old: Run, suite: Suite, session: Session, revisions: Revisions) -> Ask:
    """Returns a way to ask a stored run's target. It raises UnavailableError if that cannot be."""

    @cache
    def resolve() -> Ask:
        if old.target.is_recorded:
            raise UnavailableError("its outputs were recorded")
        if old.target.same_as(suite.target):
            return ask_suite(suite, session)
        uses_the_key = old.target.takes_a_model
        # A stored run is not trusted with a key, and the key in hand is another provider's.
        if uses_the_key and old.target.endpoint != suite.connection.address:
            raise UnavailableError("it ran at another endpoint")
        if old.target.is_prompt:
            return _ask_earlier_prompt(old, suite, session, revisions)
        if old.target.is_service:
            raise UnavailableError("a service answers only as it is deployed now")
        # Code comes from the commit, never from a stored run, which anyone who can push may edit.
        if (then := revisions.check_out(old)) is None:
            raise UnavailableError("its code is not in a commit that could be checked out")
        return ask_suite(_with_todays_settings(suite, then), session)

    async def ask(case: Case, slot: Slot) -> Sample:
        try:
            return await resolve()(case, slot)
        except UnknownModelError as error:
            raise UnavailableError("its model is retired or unknown") from error
        except (UsageError, LaunchError) as error:
            cause = quoted(session.quote(str(error).partition("\n")[0].rstrip(".")))
            raise UnavailableError(f"it no longer runs as it was set up ({cause})") from error

    return ask
