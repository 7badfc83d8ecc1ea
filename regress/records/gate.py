"""The limits a team sets on a change."""

from fractions import Fraction
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator
from pydantic_core.core_schema import ValidatorFunctionWrapHandler

from regress.records.base import Settings

# The keys that are limits: those that are looser when higher, and those looser when lower.
CEILINGS = ("warn", "fail", "slice_fail", "cost_rise", "latency_rise")
FLOORS = ("min_pass_rate",)
# The share of cases that may go unscored before there is no verdict.
MAX_UNSCORED = Fraction(5, 100)
# A slice that loses less than this many cases' worth has not collapsed, however small it is.
MIN_SLICE_LOSS = 3
VERSIONS = 8
CONTROLS = 12
# An answer may cost up to twice as much before that is a warning.
COST_RISE = 1.0


def exactly(limit: float) -> Fraction:
    """0.08 as its author meant it, not the binary fraction beside it."""
    return Fraction(str(limit))


class MeanLimits(Settings):
    """How far a check's mean value may fall, in the check's own units."""

    warn: float | None = Field(default=None, gt=0)
    """Warn when the mean falls by this much."""
    fail: float | None = Field(default=None, gt=0)
    """Fail when the mean falls by this much."""

    @model_validator(mode="after")
    def _warns_before_it_fails(self) -> Self:
        if self.warn is None and self.fail is None:
            raise ValueError("give `warn`, `fail` or both, or write `mean: false`")
        if self.warn and self.fail and self.warn > self.fail:
            raise ValueError(f"`warn` ({self.warn:g}) is above `fail` ({self.fail:g}). Lower it")
        return self


# These are not validated, since building a validator would slow every start.
JUDGE_MEAN = MeanLimits.model_construct(warn=0.25, fail=0.5)
PAIRWISE_MEAN = MeanLimits.model_construct(warn=0.1, fail=0.2)
# Shares of the base's mean, for the scores whose scale is not known.
RELATIVE_MEAN = MeanLimits.model_construct(warn=0.1, fail=0.2)


class Gate(Settings):
    warn: float = Field(default=0.03, ge=0, le=1)
    """Warn when the pass rate drops by this fraction: 0.03 is 3 points."""
    fail: float = Field(default=0.08, ge=0, le=1)
    """Fail when the pass rate drops by this fraction."""
    slice_fail: float = Field(default=0.3, ge=0, le=1)
    """Fail when one slice drops by this fraction, and by at least three cases."""
    confirm: bool = True
    """Retest a drop before deciding. False applies `warn` and `fail` to the first answers."""
    min_pass_rate: float | None = Field(default=None, ge=0, le=1)
    """Fail below this pass rate, whatever the baseline scored."""
    # None stands for the default, which so stays out of fingerprints. Read `cost_limit`.
    cost_rise: Annotated[float, Field(ge=0)] | Literal[False] | None = None
    """Warn when the cost of an answer rises by this fraction. By default 1, or twice the cost.

    False sets no limit.
    """
    latency_rise: float | None = Field(default=None, ge=0)
    """Warn when the median latency rises by this fraction."""
    # Left out of stored runs and fingerprints at their defaults, so that 1.0 can still read them.
    versions: int = Field(default=VERSIONS, ge=0, le=20, exclude_if=lambda n: n == VERSIONS)
    """How many earlier passing prompts are used to learn how much a rewording moves results."""
    controls: int = Field(default=CONTROLS, ge=0, le=30, exclude_if=lambda n: n == CONTROLS)
    """How many other wordings of the old prompt a drop is compared with. 0 makes none."""
    control_model: str | None = Field(default=None, exclude_if=lambda name: name is None)
    """The model that rewords the old prompt. By default, the judge's, or else the suite's."""
    blame: bool = Field(default=True, exclude_if=bool)
    """After a failure that the change caused, find the edit that did it."""

    @property
    def cost_limit(self) -> float | None:
        if self.cost_rise is False:
            return None
        return COST_RISE if self.cost_rise is None else self.cost_rise

    @field_validator("cost_rise", mode="wrap")
    @classmethod
    def _a_fraction_or_false(cls, given: object, validate: ValidatorFunctionWrapHandler) -> object:
        """Keeps `false` and 0 apart, and explains a mistake once and not for each form."""
        if given is False:
            return False
        try:
            limit = validate(given)
        except ValidationError:
            raise ValueError("write a fraction such as 0.5 for 50% more, or false") from None
        return None if limit is None else float(limit)

    @model_validator(mode="after")
    def _warns_before_it_fails(self) -> Self:
        if self.warn > self.fail and "warn" in self.model_fields_set:
            raise ValueError(f"`warn` ({self.warn}) is above `fail` ({self.fail}). Lower it")
        self.warn = min(self.warn, self.fail)
        return self
