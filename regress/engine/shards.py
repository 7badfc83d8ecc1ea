"""A screen split over several jobs."""

import re
from collections.abc import Sequence

from regress.records.case import Sample
from regress.records.errors import CannotEvaluateError, UsageError
from regress.records.run import Run, Shard

SHARD_FILE = "shard.json"


class OtherJudgeError(UsageError):
    """The shards were scored by other checks than the merge would use."""


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)
    if not (match and 1 <= int(match[1]) <= int(match[2])):
        raise UsageError(f"{text!r} is not a shard. Write it like 2/8, counting from 1.")
    return int(match[1]), int(match[2])


def require_all(shards: Sequence[Shard]) -> None:
    if not shards:
        raise CannotEvaluateError(
            "There are no shards to merge. Run each first, as in `--shard 1/4`."
        )
    if len({shard.of for shard in shards}) > 1:
        raise UsageError("The shards were split in different ways. Give them all the same total.")
    total = shards[0].of
    if missing := sorted(set(range(1, total + 1)) - {shard.number for shard in shards}):
        names = ", ".join(f"{number}/{total}" for number in missing)
        raise CannotEvaluateError(f"Missing shards: {names}. Run them, then merge again.")


def joined(shards: Sequence[Shard], run: Run) -> dict[str, list[Sample]]:
    for shard in shards:
        theirs, ours = shard.fingerprints, run.fingerprints
        message = (
            f"Shard {shard.number}/{shard.of} ran another suite, prompt or model. Run it again."
        )
        if (theirs.target, theirs.cases) != (ours.target, ours.cases):
            raise UsageError(message)
        if theirs.checks != ours.checks:
            raise OtherJudgeError(message)
    return {case_id: samples for shard in shards for case_id, samples in shard.samples.items()}
