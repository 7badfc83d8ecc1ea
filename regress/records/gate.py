"""The limits a team sets on a change."""

from fractions import Fraction
from typing import Self

from pydantic import Field, model_validator

from regress.records.base import Settings

# The keys that are limits: those that are looser when higher, and those looser when lower.
CEILINGS = ("warn", "fail", "slice_fail", "cost_rise", "latency_rise")
FLOORS = ("min_pass_rate",)
# The share of cases that may go unscored before there is no verdict.
MAX_UNSCORED = Fraction(5, 100)


def exactly(limit: float) -> Fraction:
    """0.08 as its author meant it, not the binary fraction beside it."""
    return Fraction(str(limit))


class Gate(Settings):
    warn: float = Field(default=0.03, ge=0, le=1)
    """Warn when the pass rate drops by this fraction: 0.03 is 3 points."""
    fail: float = Field(default=0.08, ge=0, le=1)
    """Fail when the pass rate drops by this fraction."""
    slice_fail: float = Field(default=0.3, ge=0, le=1)
    """Fail when one slice drops by this fraction, and by at least three cases."""
    confirm: bool = True
    """Ask again before deciding. False gives plain thresholds on the first samples."""
    min_pass_rate: float | None = Field(default=None, ge=0, le=1)
    """Fail below this pass rate, whatever the baseline scored."""
    cost_rise: float | None = Field(default=None, ge=0)
    """Warn when the cost of an answer rises by this fraction: 0.5 is 50% more."""
    latency_rise: float | None = Field(default=None, ge=0)
    """Warn when the median latency rises by this fraction."""

    @model_validator(mode="after")
    def _warns_before_it_fails(self) -> Self:
        if self.warn > self.fail and "warn" in self.model_fields_set:
            raise ValueError(f"`warn` ({self.warn}) is above `fail` ({self.fail}). Lower it")
        self.warn = min(self.warn, self.fail)
        return self
