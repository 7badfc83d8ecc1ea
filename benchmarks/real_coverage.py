"""Which rules of the demo's prompt are guarded on a real model, by every third of the demo's cases.

The model's replies are replayed from a recording. With `--record`, those that it lacks are asked of
the model that `tools/live_model.sh SmolLM3-3B` prepares.
"""

import argparse
import json
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from regress.api.project import Project
from regress.bundle import bundled
from regress.cli.demo import SUITE
from regress.console import SilentConsole
from regress.coverage.measure import Measurement
from regress.coverage.result import Coverage
from regress.coverage.views import page, text
from regress.engine.runtime import Runtime, with_session
from regress.engine.sampler import Sampler
from regress.engine.variants.prompt_rules import PromptRules
from regress.providers.connection import Connection
from regress.providers.replay import ReplayWire, read_recording
from regress.providers.wire import Wire
from regress.records.run import Origin, Overrides
from tools.llama_server import llama_server
from tools.record import Recorder

RECORDING = Path(__file__).with_suffix(".jsonl")
MODEL, BASE_URL, PROMPT = "SmolLM3-3B", "http://127.0.0.1:8089/v1", "prompts/v2.yaml"


def measure(wire: Wire) -> tuple[Coverage, bytes]:
    """Returns the coverage, and its page."""
    settings = yaml.safe_load(bundled(SUITE).read_bytes())
    settings |= {"prompt": PROMPT, "dataset": "cases.json", "model": MODEL, "base_url": BASE_URL}
    cases = json.loads(bundled("data/golden_dataset.json").read_bytes())
    console = SilentConsole({})
    with TemporaryDirectory(prefix="regress-") as scratch, chdir(scratch):
        Path("regress.yaml").write_text(json.dumps(settings))
        Path("cases.json").write_text(json.dumps(cases[::3]))
        Path(PROMPT).parent.mkdir()
        Path(PROMPT).write_bytes(bundled(PROMPT).read_bytes())
        suite = Project(Path("regress.yaml")).load(Overrides())
        prompt = PromptRules(suite, "regress.yaml")
        coverage = with_session(
            suite,
            Runtime({}, console, connect=lambda *_: wire),
            lambda session: Measurement(prompt, Sampler(suite, session, console), None).run(),
        )
        if coverage.stopped:
            raise coverage.stopped
        return coverage, page.render(coverage, prompt.files, suite.blank_run(Origin()))


def replay() -> tuple[Coverage, bytes]:
    return measure(ReplayWire(read_recording(RECORDING.read_bytes())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true")
    if parser.parse_args().record:
        recorder = Recorder(RECORDING, Connection(base_url=BASE_URL))
        with llama_server(MODEL, BASE_URL):
            measure(recorder)
        recorder.drop_unused()
    print(*text.render(replay()[0]), sep="\n")


if __name__ == "__main__":
    main()
