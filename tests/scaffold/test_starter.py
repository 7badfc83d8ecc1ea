"""The suite that `regress init` writes for a prompt and a golden set."""

import json
import os
import pty
import subprocess
import sys

import pytest
import yaml

from tests.support.model import completion
from tests.support.project import ROOT, regress


def test_init_from_nothing_needs_only_a_model(tmp_path, model):
    assert regress("init", cwd=tmp_path).code == 0
    assert "`model` is missing" in regress("validate", cwd=tmp_path).err
    model.intercept = lambda request: completion("neutral")
    result = regress(
        "run", "--model", "m", "--json", cwd=tmp_path, env={"OPENAI_BASE_URL": model.base_url}
    )
    assert (result.code, result["pass_rate"]) == (0, 2 / 6)


def test_init_fits_the_columns_and_the_repository_and_overwrites_nothing(repo):
    repo.write(
        "faq/set.csv",
        "Topic,User Question,Ground Truth\n"
        + "".join(f"t{n % 2},Why {n}?,Because {n}.\n" for n in range(8)),
    )
    repo.write("faq/prompt.yaml", "system_prompt: Mine.")
    folder = repo.folder / "faq"
    assert regress("init", "--dataset", "set.csv", "--model", "m", cwd=folder).code == 0
    suite = yaml.safe_load((folder / "regress.yaml").read_text())
    assert (suite["input"], suite["slices"], suite["checks"][0]["reference"]) == (
        "User Question",
        ["Topic"],
        "{{ ground_truth }}",
    )
    assert '"content": "Mine."' in regress("validate", cwd=folder).out
    workflow = yaml.safe_load((repo.folder / ".github/workflows/regress-faq.yml").read_text())
    assert workflow[True]["push"]["branches"] == ["trunk"]
    assert workflow["jobs"]["regress"]["steps"][1]["with"]["config"] == "faq/regress.yaml"
    assert regress("init", cwd=folder).code == 2


def test_init_sends_the_question_when_the_prompt_places_only_the_context(tmp_path):
    (tmp_path / "set.csv").write_bytes(
        "question,context,answer\nWhy é?,A long text.,So.\n".encode("cp1252")
    )
    (tmp_path / "prompt.txt").write_text("Use this: {{ context }}")
    flags = ("--dataset", "set.csv", "--prompt", "prompt.txt", "--model", "m")
    assert regress("init", *flags, "--encoding", "cp1252", cwd=tmp_path).code == 0
    shown = regress("validate", cwd=tmp_path).out
    assert ("Why é?" in shown, "Use this: A long text." in shown) == (True, True)


def test_init_asks_for_the_json_that_the_examples_teach(tmp_path):
    flags = ("--dataset", ROOT / "data/golden_dataset.json", "--prompt", ROOT / "prompts/v2.yaml")
    regress("init", *flags, "--model", "m", cwd=tmp_path)
    suite = yaml.safe_load((tmp_path / "regress.yaml").read_text())
    assert suite["output"]["category"] == ["account", "billing", "general", "technical"]
    assert (suite["checks"][0]["field"], regress("validate", cwd=tmp_path).code) == ("category", 0)


EMAILS = "subject,body,label,notes\n" + "".join(
    f"Subject {n},Body {n},{'ab'[n % 2]},\n" for n in range(4)
)
QUESTIONS = "question,answer\nWhy?,Because.\n"
OWN = "--dataset set.csv --prompt p.txt"


def init(folder, files, flags):
    for name, text in files.items():
        (folder / name).write_text(text)
    return regress("init", "--model", "m", *flags.split(), cwd=folder)


def first_messages(folder):
    shown = regress("validate", cwd=folder).out
    body = json.JSONDecoder().raw_decode(shown, shown.index("{\n"))[0]
    return [message["content"] for message in body["messages"]]


@pytest.mark.parametrize(
    ("files", "flags", "says"),
    [
        ({"bot.py": "SYSTEM = 'Sell bikes.'"}, "--prompt bot.py:SYSTEM", "`--dataset`"),
        ({"golden.csv": QUESTIONS}, "", "`golden.csv`"),
        ({"set.csv": EMAILS}, "--dataset set.csv", "4. notes: (always empty)\nName the column"),
        ({"set.csv": QUESTIONS}, "--dataset set.csv --input answer --expected answer", "sent with"),
        ({"set.csv": "id,question\n1,Why?\n1,How?\n"}, "--dataset set.csv", "already used"),
        ({"set.csv": QUESTIONS, "p.txt": "Dear {{name}}"}, OWN, "--template none"),
        ({"set.csv": QUESTIONS, "p.txt": "{{ question }} {{ ... }}"}, OWN, "--template none"),
        ({"set.csv": QUESTIONS, "a.py": ""}, "--dataset set.csv --function a.py:ask", "no `ask`"),
    ],
)
def test_a_refusal_names_the_fix_and_leaves_no_files(tmp_path, files, flags, says):
    result = init(tmp_path, files, flags)
    assert (result.code, says in result.err) == (2, True), result.err
    assert {path.name for path in tmp_path.iterdir()} == set(files)


@pytest.mark.parametrize(
    ("prompt", "flags", "sent"),
    [
        ('Reply as {{"a": 1}}', "", ['Reply as {{"a": 1}}', "Why?"]),
        ('{question} As {{"a": 1}}', "", ['Why? As {"a": 1}']),
        ("Dear {{name}}", "--template none", ["Dear {{name}}", "Why?"]),
    ],
)
def test_a_prompts_braces_are_read_as_they_were_meant(tmp_path, prompt, flags, sent):
    assert init(tmp_path, {"set.csv": QUESTIONS, "p.txt": prompt}, f"{OWN} {flags}").code == 0
    assert first_messages(tmp_path) == sent


def test_several_inputs_are_all_sent_after_the_teams_own_prompt(tmp_path):
    files = {"set.csv": EMAILS, "p.txt": "Sort."}
    result = init(tmp_path, files, f"{OWN} --input subject --input body")
    assert "Unused columns: `notes`." in result.out
    assert first_messages(tmp_path) == ["Sort.", "subject: Subject 0\n\nbody: Body 0"]


@pytest.mark.parametrize("empty", ["", "[]"])
def test_cases_with_no_keywords_are_still_tested(tmp_path, empty):
    files = {"set.csv": f"question,expected_keywords\nWhy?,a; b\nHow?,{empty}\n"}
    assert "empty in 1 of the cases" in init(tmp_path, files, "--dataset set.csv").out
    phrases, other = yaml.safe_load((tmp_path / "regress.yaml").read_text())["checks"]
    assert (phrases["type"], phrases["separator"], other["type"]) == ("contains", ";", "pairwise")
    assert regress("validate", cwd=tmp_path).code == 0


def test_a_function_gets_a_suite_that_runs_and_a_workflow_with_its_packages(tmp_path):
    files = {"set.csv": EMAILS, "bot.py": "def ask(body): return 'ab'[int(body[-1]) % 2]"}
    flags = "--dataset set.csv --function bot.py:ask --input body"
    assert init(tmp_path, files | {"requirements.txt": ""}, flags).code == 0
    assert regress("run", "--json", "--concurrency", 1, cwd=tmp_path)["pass_rate"] == 1
    workflow = yaml.safe_load((tmp_path / ".github/workflows/regress.yml").read_text())
    *before, last = workflow["jobs"]["regress"]["steps"]
    assert {"run": "pip install -r requirements.txt"} in before
    assert last["env"]["INPUT_PULL_REQUEST"] == "${{ inputs.pull_request }}"


def test_at_a_terminal_it_asks_until_the_answer_is_a_column(tmp_path):
    (tmp_path / "set.csv").write_text(EMAILS.replace("label", "team"))
    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, b"notes\n1, body\n3\n")
        done = subprocess.run(
            [sys.executable, "-m", "regress", "init", "--dataset", "set.csv"],
            cwd=tmp_path,
            env=os.environ | {"CI": ""},
            stdin=terminal,
            stderr=terminal,
            stdout=subprocess.PIPE,
            text=True,
            timeout=60,
        )
        # Reading would wait for ever if nothing had been asked.
        os.write(terminal, b"END")
        shown = b""
        while b"END" not in shown:
            shown += os.read(keyboard, 4096)
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert "Input: `subject`, `body`.\nExpected: `team`." in done.stdout
    assert b"`notes` is empty in every case" in shown


@pytest.mark.parametrize(
    ("code", "is_refused"),
    [
        ("def answer(q):\n    reply = q  # the reply\n    return reply", True),
        ("class Bot:\n    def reply(self, q): ...", True),
        ("\ufeffasync def reply(q): ...\r\n", False),
        ("try:\n    from lib import answer as reply\nexcept ImportError: ...", False),
        ("from lib import *", False),
        ("def __getattr__(name): ...", False),
        ("globals().update(make())", False),
        ("syntax of a newer Python", False),
    ],
)
def test_a_function_that_its_file_plainly_lacks_is_refused(project, code, is_refused):
    project.write("bot.py", code)
    project.write("set.csv", QUESTIONS)
    project.suite(prompt=None, target={"type": "python", "function": "bot.py:reply"})
    results = [project.regress("validate")]
    (project.folder / "regress.yaml").unlink()
    results.append(project.regress("init", "--dataset", "set.csv", "--function", "bot.py:reply"))
    for result in results:
        assert ("bot.py has no `reply`" in result.log) == is_refused, result.log
    assert results[0].code == (2 if is_refused else 0)
    assert is_refused or results[0].out.startswith("The suite is valid: 20 cases")
