"""Records the demo: runs a history of prompts on a real local model, and keeps every reply.

Usage: python -m tools.record PYTHON, where PYTHON has the model's requirements.
"""

import json
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from time import monotonic
from typing import Any

from regress.bundle import bundled
from regress.ci.console import Console
from regress.cli.demo import RECORDING, SUITE, run_step
from regress.cli.project import Project
from regress.engine.runtime import Runtime
from regress.providers.connection import Connection
from regress.providers.replay import Recorded, Recording, ReplayWire
from regress.providers.wire import OpenAIWire, Reply, Wire
from regress.records.base import fingerprint
from regress.records.run import Overrides
from regress.store.folder import FolderStore

EDITS = sorted(f"prompts/{path.name}" for path in bundled("data/demo/prompts").glob("*.yaml"))
HISTORY = ["../../prompts/v1.yaml", *EDITS[:3], "../../prompts/v2.yaml", *EDITS[3:]]


class Recorder:
    """Adds each reply to the recording and then plays it, so that both runs see the same."""

    def __init__(self, recording: Recording) -> None:
        self._recording, self._replay = recording, ReplayWire(recording)

    def connect(self, connection: Connection, key: str | None) -> Wire:
        self._model = OpenAIWire(connection, key)
        return self

    async def post(self, path: str, body: Any) -> Reply:
        started = monotonic()
        completion = json.loads((await self._model.post(path, body)).content)
        choice = completion["choices"][0]
        self._recording.replies.setdefault(fingerprint(body), []).append(
            Recorded(
                content=choice["message"]["content"],
                finish_reason=choice["finish_reason"],
                latency_ms=round(1000 * (monotonic() - started), 1),
                **completion["usage"],
            )
        )
        return await self._replay.post(path, body)

    async def close(self) -> None:
        await self._model.close()


def main(python: str) -> None:
    suite = Project(bundled(SUITE)).load(Overrides())
    path, runs = bundled(RECORDING), bundled("data/runs/demo")
    recording = Recording(
        model=suite.model or "", recorded_on=datetime.now(UTC).date(), prompts=HISTORY
    )
    shutil.rmtree(runs, ignore_errors=True)
    recorder, console = Recorder(recording), Console({})
    port = suite.connection.address.rpartition(":")[2].partition("/")[0]
    command = [python, str(bundled("tools/model_server.py")), "--port", port]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            console.say(server.stdout.readline())
            for prompt in HISTORY:
                report, _ = run_step(
                    prompt, Runtime({}, console, connect=recorder.connect), FolderStore(runs)
                )
                console.show([f"{prompt}: {report.verdict.headline}"])
        finally:
            server.terminate()
    path.write_text(recording.model_dump_json() + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
