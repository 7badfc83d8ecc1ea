"""Faults that end a command with a message and an exit code instead of a traceback."""

# Stands for words that may quote a case. An echo can be cut or reworded, so all of them go.
WITHHELD = "the details are left out, as `store_text` is false"


class RegressError(Exception):
    exit_code = 3


class UsageError(RegressError):
    """Bad configuration or input. The message names the place and the fix."""

    exit_code = 2


class MissingKeyError(UsageError):
    pass


class NothingToTestError(UsageError):
    """A skill has no evals. Among many suites it is listed as not tested, and fails nothing."""


class CannotEvaluateError(RegressError):
    """An outage, a refused key or a spent budget: nothing is known about quality."""


class UnknownModelError(CannotEvaluateError):
    def __init__(self, message: str, model: str) -> None:
        super().__init__(message)
        self.model = model


class BudgetSpentError(CannotEvaluateError):
    """The suite's `max_calls` or `max_cost_usd` was reached."""


class LaunchError(CannotEvaluateError):
    """A harness crashed, hung or left no results."""


class UnavailableError(Exception):
    """An earlier target or check cannot be run again. The message says why."""


class LimitReachedError(BudgetSpentError):
    """The endpoint's quota is spent, or its rate limit lifts too late to wait for."""


class SampleError(Exception):
    """One sample could not be had or scored. The run goes on without it."""

    def __init__(self, what: str, detail: str = "") -> None:
        super().__init__(what)
        self.detail = detail


class CrashError(SampleError):
    """A crash, hang or context overflow: the target's own failure if the other side is spared."""
