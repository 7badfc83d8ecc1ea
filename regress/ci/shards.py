"""Shards meet on the data branch, so that a matrix needs no artifacts."""

from regress.ci.history import History
from regress.engine.evaluate import screen_shard
from regress.engine.runtime import Runtime
from regress.engine.shards import SHARD_FILE, require_all
from regress.records.formats import decode, encode
from regress.records.run import Shard
from regress.records.verdict import Verdict
from regress.store.names import SHARDS_FOLDER


def screen(history: History, runtime: Runtime, number: int, of: int) -> Verdict:
    shard = screen_shard(history.suite, history.past, runtime, number, of)
    files = {f"{_folder(history)}{number}-of-{of}/{SHARD_FILE}": encode(shard)}
    history.store.commit(f"{history.suite.name}: shard {number}/{of}", lambda: files)
    headline = f"Shard {number}/{of} is screened. The merge job gives the verdict."
    return Verdict(status="skipped", headline=headline)


def stored(history: History) -> list[Shard]:
    paths = [path for path in history.store.files if path.startswith(_folder(history))]
    shards = [decode(Shard, content, path) for path, content in history.store.read(paths).items()]
    require_all(shards)
    return shards


def _folder(history: History) -> str:
    # Re-running failed jobs keeps the workflow run's id, so the shards that finished still count.
    return f"{SHARDS_FOLDER}/{history.suite.name}/{history.event.workflow_run_id}/"
