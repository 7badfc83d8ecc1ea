"""Shards meet on the data branch, so that a matrix needs no artifacts."""

from regress.ci.job import Job
from regress.engine.runtime import Runtime
from regress.engine.screen import screen_shard
from regress.engine.shards import SHARD_FILE, require_all
from regress.records.formats import decode, encode
from regress.records.run import Shard
from regress.records.verdict import Verdict
from regress.store.names import SHARDS_FOLDER


def screen(job: Job, runtime: Runtime, number: int, of: int) -> Verdict:
    shard = screen_shard(job.suite, job.baseline, runtime, number, of)
    files = {f"{_folder(job)}{number}-of-{of}/{SHARD_FILE}": encode(shard)}
    job.store.commit(f"{job.suite.name}: shard {number}/{of}", lambda: files)
    headline = f"Shard {number}/{of} is screened. The merge job gives the verdict."
    return Verdict(status="skipped", headline=headline)


def stored(job: Job) -> list[Shard]:
    paths = [path for path in job.store.files if path.startswith(_folder(job))]
    shards = [decode(Shard, content, path) for path, content in job.store.read(paths).items()]
    require_all(shards)
    return shards


def _folder(job: Job) -> str:
    # Re-running failed jobs keeps the workflow run's id, so the shards that finished still count.
    return f"{SHARDS_FOLDER}/{job.suite.name}/{job.event.workflow_run_id}/"
