"""Run ids and paths. An id says enough to choose among thousands of runs without opening them."""

import re
import secrets
from collections.abc import Iterable
from datetime import datetime
from pathlib import PurePosixPath
from typing import NamedTuple

from regress.records.formats import COMPRESSED_RESULTS, RESULTS, run_files
from regress.records.run import Origin, Run
from regress.records.summary import Summary
from regress.records.trigger import trigger_of

RUNS_FOLDER = "data/runs"
SHARDS_FOLDER = "data/shards"
COMMIT_CHARACTERS = 8
# GitHub refuses a file of over 100 MiB.
MAX_PLAIN_BYTES = 100_000_000
_ID = re.compile(r"\d{8}-\d{6}-(?:pr(\d+)|(queue)|([0-9a-f]{8})|[a-z]+)(-accepted)?-[0-9a-f]+")


class Hints(NamedTuple):
    """What a run's id says about the run."""

    pr: int | None = None
    queued: bool = False
    commit: str | None = None
    accepted: bool = False


def new_run_id(created_at: datetime, origin: Origin, *, accepted: bool) -> str:
    label = origin.trigger.id_label or (origin.commit or "")[:COMMIT_CHARACTERS]
    label = "demo" if origin.demo else f"{label or origin.event.replace('_', '')}{origin.pr or ''}"
    # Milliseconds lead the suffix, so that ids sort by time. It has no letters, or it would be
    # taken for a commit's hash.
    suffix = f"{created_at.microsecond // 1000:03}{secrets.randbelow(10**6):06}"
    return f"{created_at:%Y%m%d-%H%M%S}-{label}{'-accepted' if accepted else ''}-{suffix}"


def hints(run_id: str) -> Hints:
    if match := _ID.fullmatch(run_id):
        pr, queued, commit, accepted = match.groups()
        return Hints(int(pr) if pr else None, bool(queued), commit, bool(accepted))
    return Hints()


def is_base_run(run_id: str) -> bool:
    return f"-{trigger_of('base').id_label}-" in run_id


def in_time_order(run_ids: Iterable[str]) -> list[str]:
    return sorted(run_ids, key=lambda id_: (id_[:15], id_.rpartition("-")[2], id_))


def started_since(run_ids: Iterable[str], moment: datetime) -> list[str]:
    first = f"{moment:%Y%m%d-%H%M%S}"
    return [id_ for id_ in run_ids if _ID.fullmatch(id_) and id_ >= first]


def branch_folder(run: Run | Summary) -> str:
    return f"{RUNS_FOLDER}/{run.suite}/{run.created_at:%Y-%m}/{run.run_id}"


def branch_files(run: Run) -> dict[str, bytes]:
    """Returns the run's files by their paths on the data branch.

    They are compressed only if they must be, since git stores what plain files share only once.
    """
    files = run_files(run, compress_above=MAX_PLAIN_BYTES)
    return {f"{branch_folder(run)}/{name}": content for name, content in files.items()}


def results_by_id(paths: Iterable[str]) -> dict[str, str]:
    """Finds each run's results. A run is any folder that holds them, and its name is the id."""
    found = (PurePosixPath(p) for p in paths if p.endswith((RESULTS, COMPRESSED_RESULTS)))
    return {
        path.parent.name: str(path)
        for path in found
        if path.name in (RESULTS, COMPRESSED_RESULTS) and path.parent.name
    }
