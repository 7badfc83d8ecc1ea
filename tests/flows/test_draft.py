"""`regress draft` and `regress init --draft`, from the command line."""

import os
import signal
import subprocess
from itertools import cycle

import pytest
import yaml

from tests.support.drafting_model import DraftingModel, is_drafting, make_draft
from tests.support.model import error, turns
from tests.support.project import Project

pytestmark = pytest.mark.usefixtures("no_report")
PROMPT = "# Rules\n\n- Mention refunds.\n- Mention shipping.\n"
INIT = ("init", "--prompt", "prompt.md", "--model", "model-a", "--draft")
CHECKS = [{"type": "contains", "expected": "{{ expected }}"}]


@pytest.fixture
def model():
    with DraftingModel() as server:
        yield server


@pytest.fixture
def team(tmp_path, model):
    team = Project(tmp_path, model)
    team.write("prompt.md", PROMPT)
    team.suite(prompt="prompt.md", input="input", output=None, checks=CHECKS)
    team.cases([{"input": "Good morning to all of you", "expected": "Well"}])
    return team


@pytest.fixture
def newcomer(team):
    (team.folder / "regress.yaml").unlink()
    return team


def statuses(result):
    return {rule["text"].split()[-1].rstrip("."): rule["status"] for rule in result["rules"]}


def read_drafted(team):
    return yaml.safe_load((team.folder / "drafted.yaml").read_text())


def test_each_rules_result_is_said_once(team):
    log = team.regress("draft").log
    assert [log.count(f"prompt.md, line {line}") for line in (3, 4)] == [1, 1]


def test_only_cases_that_need_their_rule_are_kept(team, model):
    topics = ["refunds", "taxes", "manners", "luck", "prose"]
    team.write("prompt.md", "".join(f"Mention {topic}.\n" for topic in topics))
    tosses = cycle([True, False, True, False, False])
    model.habits = {
        "taxes": lambda _: False,
        "manners": lambda _: True,
        "luck": lambda _: next(tosses),
    }
    model.drafts["prose"] = "Here are some ideas."
    result = team.regress("draft", "--json", "--draft-model", "writer")
    assert (result.code, result["kept"], result["path"]) == (0, 2, "drafted.yaml")
    assert list(statuses(result).values()) == [
        "kept", "not_obeyed", "may_be_needless", "no_usable_draft", "no_usable_draft",
    ]  # fmt: skip
    assert [rule["lines"] for rule in result["rules"]][1] == [2, 2]
    marks = {(case["source"], case["rule"]) for case in read_drafted(team)}
    assert marks == {("model-drafted", "Mention refunds.")}
    asked = {(r.body["model"], turns(r)[-1]["content"]) for r in model.requests if is_drafting(r)}
    assert asked == {("writer", f"Mention {topic}.") for topic in topics}
    assert team.run()["pass_rate"] == 1


def test_a_rule_that_the_golden_set_guards_gets_no_drafts(team):
    team.cases([{"input": "What about refunds?", "expected": "refunds"}])
    result = team.regress("draft", "--json")
    assert statuses(result) == {"refunds": "already_guarded", "shipping": "kept"}
    assert team.regress("draft", "--json")["calls"] == 0


def test_drafts_that_add_nothing_are_not_paid_for(team, model):
    model.drafts["refunds"] = [
        make_draft("refunds") | {"must_pass": True},
        make_draft("refunds", "can you tell me about {}, please"),
        make_draft("refunds", "Mention {}!"),
        make_draft("refunds", "Good morning to all of you."),
        {"input": "Nothing is expected"},
        "no case",
    ]
    model.drafts["shipping"] = []
    assert team.regress("draft", "--json")["kept"] == 1
    sent = {turns(r)[-1]["content"] for r in model.answers if not is_drafting(r)}
    assert sent <= {"Can you tell me about refunds?", "Good morning to all of you"}
    assert "must_pass" not in read_drafted(team)[0]


def test_a_draft_is_held_to_the_checks_that_read_no_column(team):
    checks = [*CHECKS, {"type": "contains", "expected": "shipping", "negate": True, "name": "ban"}]
    team.suite(prompt="prompt.md", input="input", output=None, checks=checks)
    result = team.regress("draft", "--json")
    assert statuses(result) == {"refunds": "kept", "shipping": "no_usable_draft"}


def test_an_error_without_the_rule_is_no_evidence(team, model):
    def refuse(request):
        is_without = b"Mention refunds" in request.content and b"Mention sh" not in request.content
        return error(400, "Bad request") if is_without and b"shipping" in request.content else None

    model.intercept = refuse
    assert statuses(team.regress("draft", "--json"))["shipping"] == "not_tried"


def test_a_second_draft_adds_and_leaves_guarded_rules_alone(team, model):
    team.regress("draft")
    path = team.folder / "drafted.yaml"
    edited = path.read_text().replace("Can you", "Could you") + "# reviewed"
    path.write_text(edited)
    model.requests.clear()
    assert team.regress("draft", "--json")["calls"] == 0
    team.write("prompt.md", f"{PROMPT}- Mention taxes.\n")
    assert team.regress("draft", "--json")["kept"] == 2
    assert path.read_text().startswith(edited)
    assert sum(map(is_drafting, model.requests)) == 1


def test_a_baseline_from_before_the_draft_still_catches_a_deleted_rule(team):
    team.run()
    team.regress("draft")
    team.write("prompt.md", PROMPT.replace("- Mention refunds.\n", ""))
    assert team.run()["verdict"] == "fail"


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("status", [400, 500])
def test_a_drafting_model_that_never_answers_is_an_error(team, model, status):
    model.intercept = lambda request: error(status, "Broken") if is_drafting(request) else None
    result = team.regress("draft", "--json")
    assert (result.code, set(statuses(result).values())) == (3, {"not_tried"})


def test_a_deleted_case_does_not_come_back(team):
    team.regress("draft")
    path = team.folder / "drafted.yaml"
    path.write_text(path.read_text().rsplit("- id:", 2)[0])
    assert statuses(team.regress("draft", "--json"))["shipping"] == "no_usable_draft"


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("stop", ["outage", "budget", signal.SIGINT, signal.SIGTERM])
def test_what_was_verified_outlives_a_stop(team, model, stop):
    def intercept(request):
        if b"neighbour" in request.content and stop != "budget":
            if stop == "outage":
                return error(429, "You exceeded your current quota", code="insufficient_quota")
            model.intercept = lambda _: None
            os.kill(os.getpid(), stop)
        return None

    model.intercept = intercept
    if stop == "budget":
        team.suite(prompt="prompt.md", input="input", output=None, checks=CHECKS, max_calls=40)
    result = team.regress("draft", "--json")
    assert (result.code, result["kept"], len(read_drafted(team))) == (3, 1, 1)
    assert statuses(result) == {"refunds": "kept", "shipping": "not_tried"}
    assert team.regress("validate").code == 0


def test_a_conversation_gets_a_list_of_turns(team, model):
    team.suite(prompt="prompt.md", input=None, turns="said", output=None, checks=CHECKS)
    team.cases([{"said": ["Good morning"], "expected": "Well"}])
    model.drafts["refunds"] = [{"said": ["Hi", "What about refunds?"], "expect": "It has refunds"}]
    assert statuses(team.regress("draft", "--json"))["refunds"] == "kept"
    assert read_drafted(team)[0]["said"] == ["Hi", "What about refunds?"]


def test_a_skill_with_no_evals_gets_some(team):
    team.write("kind/SKILL.md", f"---\nname: kind\ndescription: Helps.\n---\n{PROMPT}")
    flags = "--config", "kind/SKILL.md", "--model", "model-a"
    assert team.regress("draft", "--json", *flags)["path"] == "kind/evals/drafted.yaml"
    assert team.run(*flags)["cases"] == 4


@pytest.mark.parametrize("ending", ["", "\nAsked: {{ ticket }}\n", "\nAsked: {ticket}\n"])
def test_a_prompt_alone_becomes_a_gate(newcomer, model, ending):
    newcomer.write("prompt.md", PROMPT + ending)
    result = newcomer.regress(*INIT, "--judge-model", "judge")
    assert result.code == 0, result.log
    assert "2 of 2 rules are guarded" in result.out
    assert (newcomer.folder / ".github/workflows/regress.yml").exists()
    assert ("ticket" in read_drafted(newcomer)[0]) == bool(ending)
    assert f"\n{len(model.requests)} calls" in result.out
    newcomer.write("prompt.md", PROMPT.replace("- Mention shipping.\n", "") + ending)
    failed = newcomer.run()
    assert (failed["verdict"], failed["culprits"][0]["file"]) == ("fail", "prompt.md")
    newcomer.write("prompt.md", PROMPT.replace("Mention", "Mention:") + ending)
    assert newcomer.run()["verdict"] == "pass"


def test_the_new_suite_gates_against_a_commit(newcomer):
    def git(*arguments):
        who = "-c", "user.name=a", "-c", "user.email=a@example.com"
        subprocess.run(["git", *who, *arguments], cwd=newcomer.folder, check=True)

    git("init", "-qb", "main")
    newcomer.regress(*INIT)
    git("add", "-A")
    git("commit", "-qm", "Gate the prompt")
    newcomer.write("prompt.md", PROMPT.replace("- Mention refunds.\n", ""))
    assert newcomer.run("--against", "main")["verdict"] == "fail"


def test_init_writes_no_suite_if_nothing_is_kept(newcomer, model):
    model.habits = dict.fromkeys(("refunds", "shipping"), lambda _: True)
    result = newcomer.regress(*INIT)
    assert result.code == 3
    assert "may be needless" in result.out
    assert not {"regress.yaml", "drafted.yaml", ".github"} & set(os.listdir(newcomer.folder))


@pytest.mark.parametrize("left", ["", "# Added: drafted-1\n", "[]\n"])
def test_a_file_whose_drafts_were_all_deleted_adds_no_cases(team, left):
    assert team.regress("draft").code == 0
    team.write("drafted.yaml", left)
    assert "valid: 1 case," in team.regress("validate").out
    assert team.regress("run", "--json").json["verdict"] == "pass"
    assert team.regress("draft", "--json").json["kept"]


def test_a_suite_with_no_other_cases_needs_its_drafts(newcomer):
    assert newcomer.regress(*INIT).code == 0
    newcomer.write("drafted.yaml", "")
    result = newcomer.regress("run")
    assert (result.code, "has no cases" in result.log) == (2, True)
