"""The two sides of a comparison, and how each is asked."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from regress.records.base import as_text
from regress.records.case import Case, Sample
from regress.records.errors import UnknownModelError, UsageError
from regress.records.run import Run
from regress.records.target import Target
from regress.suite.files import FolderFiles
from regress.suite.suite import Suite
from regress.targets.custom import RecordedTarget
from regress.targets.model import ask_model
from regress.targets.session import Session, Slot

# The suite as a run's commit had it, with its files on disk; None if that cannot be had.
Checkout = Callable[[Run], Suite | None]


class CannotAskError(Exception):
    """The old side is gone. The comparison goes on with its stored samples."""


@dataclass(frozen=True)
class Side:
    target: Target
    ask: Callable[[Case, Slot], Awaitable[Sample]]


def folder_of(suite: Suite) -> Path:
    assert isinstance(suite.files, FolderFiles), "only a suite on disk can be run"
    return suite.files.folder


def side_of(suite: Suite, session: Session) -> Side:
    target, custom = suite.target, suite.config.target
    if custom is None:
        return Side(target, partial(ask_model, session, suite.connection, target))
    if not isinstance(custom, RecordedTarget):
        return Side(target, partial(custom.ask, session, folder_of(suite), target))

    async def read_column(case: Case, _: Slot) -> Sample:
        return recorded_sample(target, case)

    return Side(target, read_column)


def recorded_sample(target: Target, case: Case) -> Sample:
    return Sample(output=as_text(case.get(target.settings["column"])))


def old_side(old: Run, suite: Suite, session: Session, checkout: Checkout) -> Side:
    """Asking it raises CannotAskError, with the reason, if it cannot be asked again."""
    side: Side | None = None

    def resolve() -> Side:
        if old.target.kind == "recorded":
            raise CannotAskError("its outputs were recorded")
        if old.target.same_as(suite.target):
            return side_of(suite, session)
        if old.target.kind == "model":
            # A stored run is not trusted with a key, and the key in hand is another provider's.
            if old.target.endpoint != suite.connection.address:
                raise CannotAskError("it ran at another endpoint")
            return Side(old.target, partial(ask_model, session, suite.connection, old.target))
        if old.target.kind == "http":
            raise CannotAskError("a service answers only as it is deployed now")
        # Code comes from the commit, never from a stored run, which anyone who can push may edit.
        if (then := checkout(old)) is None:
            raise CannotAskError("its code is not in a commit that could be checked out")
        return side_of(then, session)

    async def ask(case: Case, slot: Slot) -> Sample:
        nonlocal side
        try:
            side = side or resolve()
            return await side.ask(case, slot)
        except UnknownModelError as error:
            raise CannotAskError("its model is retired or unknown") from error
        except UsageError as error:
            raise CannotAskError("it no longer runs as it was set up") from error

    return Side(old.target, ask)
