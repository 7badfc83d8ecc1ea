"""The Action's entry point on a pull request, against llama-server and a real model."""

import json
import os
import socket
import subprocess
import sys

import pytest
import yaml

from tests.support.project import ROOT
from tools.llama_server import llama_server

pytestmark = pytest.mark.live
WORDS = ["apple", "river", "candle", "window", "tiger", "pencil", "garden", "silver"]


@pytest.fixture
def llama():
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{free.getsockname()[1]}/v1"
    with llama_server("SmolLM2-135M-Instruct", url):
        yield url


def prompt(answer):
    examples = [{"question": word, "word": answer(word)} for word in ("stone", "bread", "cloud")]
    return yaml.safe_dump({"system_prompt": "Follow the examples.", "few_shot_examples": examples})


def test_a_real_model_is_gated_on_a_pull_request(repo, github, slack, llama):
    """The task is to echo a word, since so small a model can be relied on for little else."""

    def run(job):
        env = os.environ | job.env | {"INPUT_OPENAI_BASE_URL": llama, "INPUT_OPENAI_API_KEY": ""}
        done = subprocess.run([sys.executable, ROOT / "entrypoint.py"], cwd=job.workspace, env=env)
        return done.returncode, job.outputs["verdict"]

    repo.suite(
        model="smollm2-135m",
        params={"temperature": 0, "max_completion_tokens": 30},
        output={"word": "string"},
        checks=[{"type": "equals", "field": "word", "expected": "{{ question }}"}],
        concurrency=2,
    )
    repo.write("cases.json", json.dumps([{"id": word, "question": word} for word in WORDS]))
    repo.write("prompts/main.yaml", prompt(str))
    assert run(repo.push()) == (0, "pass")

    repo.branch()
    repo.write("prompts/main.yaml", prompt(lambda word: "none"))
    damaged = repo.pull_request()
    assert run(damaged) == (1, "fail")
    assert repo.stored(damaged).output_mode == "json_schema"
    assert "Regression" in github.bodies()[0]

    repo.write("prompts/main.yaml", prompt(str).replace("Follow", "Copy"))
    assert run(repo.pull_request())[0] == 0
    assert (len(github.bodies()), "Regression" in github.bodies()[0]) == (1, False)
    assert slack.messages
