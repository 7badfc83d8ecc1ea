"""The mean pass rate of the latest runs."""

from collections.abc import Sequence
from statistics import fmean

from regress.records.summary import Summary

TRAILING_RUNS = 7


def trailing_average(history: Sequence[Summary]) -> tuple[int, float]:
    """How many runs, from the end of `history`, it covers; and their mean pass rate."""
    rates = [rate for run in history if (rate := run.screened.rate) is not None][-TRAILING_RUNS:]
    return len(rates), fmean(rates) if rates else 0
