"""Many suites in one command, and in one step of the Action."""

import json
import shutil
import threading
import time
from xml.etree import ElementTree

import pytest

import regress
from regress.report.formats.overview import render_markdown
from regress.report.overview import Entry, Overview
from regress.report.view import Report
from tests.support.github import MAX_COMMENT
from tests.support.model import error, system_prompt
from tests.support.project import KEY, breaking, make_cases, texts
from tests.support.repository import git

pytestmark = pytest.mark.usefixtures("screening_gate", "no_report")
GLOB = "suites/*/regress.yaml"


def add_suite(project, folder, orders="", cases=4, **keys):
    project.suite(f"suites/{folder}/regress.yaml", **{"name": folder} | keys)
    own = [case | {"question": f"{case['question']} of {folder}"} for case in make_cases(cases)]
    project.write(f"suites/{folder}/cases.json", json.dumps(own))
    edit(project, folder, orders)


def edit(project, folder, orders):
    project.prompt(f"Be {folder}. {orders}", f"suites/{folder}/prompts/main.yaml")


def verdicts(result):
    return {suite["name"]: suite["verdict"] for suite in result["suites"]}


def verdicts_of(job):
    return verdicts({"suites": json.loads(job.outputs["suites"])})


@pytest.fixture
def three(repo):
    for name in "abc":
        add_suite(repo, name)
    return repo


@pytest.fixture
def branched(three):
    assert three.push().run(config=GLOB).outcome == (0, "pass")
    three.branch()
    return three


def test_against_a_ref_only_what_changed_is_asked(three, model):
    three.commit()
    edit(three, "a", breaking(0, 1))
    add_suite(three, "new")
    shutil.rmtree(three.folder / "suites/c")
    flags = ("--against", "trunk", "--junit", "out.xml", "--markdown", "out.md")
    result = three.run("--config", GLOB, *flags)
    assert verdicts(result) == {"a": "fail", "b": "skipped", "new": "pass"}
    assert (result.code, result["verdict"], result["broken"]) == (1, "fail", ["a/c0", "a/c1"])
    assert result["deleted"] == ["suites/c/regress.yaml"]
    assert result["calls"] == len(model.requests) == 12
    assert result["suites"][0]["config"] == "suites/a/regress.yaml"
    junit = ElementTree.parse(three.folder / "out.xml").getroot()
    assert ([s.get("name") for s in junit], junit.get("failures")) == (["a", "b", "new"], "3")
    assert "| ❌ | `a` |" in (three.folder / "out.md").read_text()


def test_a_moved_suite_cannot_hide_a_regression(branched):
    (branched.folder / "suites/a").rename(branched.folder / "suites/z")
    branched.suite("suites/z/regress.yaml", name="z")
    edit(branched, "z", breaking(0, 1))
    local = branched.run("--config", GLOB, "--against", "trunk")
    assert (verdicts(local)["z"], local["deleted"]) == ("fail", [])
    assert "`suites/a/regress.yaml` is gone" in texts(local)
    assert verdicts_of(branched.pull_request().run(config=GLOB))["z"] == "fail"
    assert verdicts_of(branched.squash().run(config=GLOB))["z"] == "fail"


def test_one_bad_suite_stops_no_other_and_the_worst_sets_the_exit_code(project, model):
    for name in "abc":
        add_suite(project, name)
    assert project.run("--config", GLOB).code == 0
    edit(project, "a", breaking(0, 1))
    edit(project, "b", "refused")
    model.intercept = lambda r: error(401, "No.") if "refused" in system_prompt(r) else None
    result = project.run("--config", GLOB)
    assert (result.code, verdicts(result)) == (3, {"a": "fail", "b": "error", "c": "pass"})
    project.write("suites/c/cases.json", "[")
    result = project.run("--config", *(f"suites/{name}/regress.yaml" for name in "abc"))
    assert (result.code, verdicts(result)) == (2, {"a": "fail", "b": "error", "c": "error"})
    validated = project.regress("validate", "--config", GLOB)
    assert validated.code == 2
    assert "The suite b is valid" in validated.out
    assert "suites/c/cases.json" in validated.err


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--config", "nowhere/*.yaml"], "No file matches nowhere/*.yaml"),
        (["--config", GLOB], "Give each a `name` of its own"),
        (["--config", GLOB, "--only", "broken"], "--only is for one suite"),
        (["--config", "a.yaml", "--config", "b.yaml", "--shard", "1/2"], "--shard is for one"),
    ],
)
def test_mistakes_name_their_fix(project, model, flags, words):
    add_suite(project, "a", name="same")
    add_suite(project, "b", name="same")
    result = project.run(*flags)
    assert (result.code, result["verdict"], model.requests) == (2, "error", [])
    assert words in result.err


def test_the_python_api_takes_a_glob(project, monkeypatch):
    add_suite(project, "a")
    project.write(".env", "".join(f"{name}={value}\n" for name, value in project.env.items()))
    monkeypatch.chdir(project.folder)
    result = regress.run(GLOB)
    assert (result.exit_code, verdicts(vars(result))) == (0, {"a": "pass"})
    with pytest.raises(regress.UsageError, match=r"no file lost\.yaml"):
        regress.run([GLOB, "lost.yaml"])


@pytest.mark.usefixtures("over_http")
def test_suites_run_together_within_the_strictest_concurrency(project, model):
    for name, concurrency in zip("abc", (10, 10, 3), strict=True):
        add_suite(project, name, cases=2, concurrency=concurrency)
    lock, waiting, seen = threading.Lock(), [], []

    def note_overlap(request):
        with lock:
            waiting.append(system_prompt(request))
            seen.append(list(waiting))
        time.sleep(0.1)
        with lock:
            waiting.remove(system_prompt(request))

    model.intercept = note_overlap
    assert project.run("--config", GLOB).code == 0
    assert max(map(len, seen)) == 3
    assert any(len(set(prompts)) > 1 for prompts in seen)


def test_suites_that_run_code_take_turns(project):
    script = 'mkdir ../busy && sleep 0.05 && rmdir ../busy && echo \'{"label": "yes"}\''
    target = {"type": "command", "command": ["sh", "-c", script]}
    for name in "ab":
        add_suite(project, name, cases=1, target=target, prompt=None, output=None)
    assert [suite["pass_rate"] for suite in project.run("--config", GLOB)["suites"]] == [1, 1]


@pytest.mark.usefixtures("confirming_gate")
def test_sharing_the_false_alarms_takes_more_proof_but_a_broken_case_still_fails(project):
    add_suite(project, "a", cases=3)
    add_suite(project, "b", cases=3)
    project.run("--config", GLOB)
    edit(project, "a", breaking(0, 1))
    alone = project.run("--config", "suites/a/regress.yaml", "--no-cache")
    for name in "cdefghijkl":
        add_suite(project, name, cases=1)
    project.run("--config", "suites/[c-l]/regress.yaml")
    shared = project.run("--config", GLOB, "--no-cache")["suites"][0]
    assert alone["verdict"] == shared["verdict"] == "fail"
    assert shared["calls"] > alone["calls"]


@pytest.mark.usefixtures("confirming_gate")
def test_a_step_shares_the_false_alarms_among_the_suites_that_changed(repo, model):
    for name in "abcdefghijkl":
        add_suite(repo, name, cases=3 if name == "a" else 1)
    repo.push().run(config=GLOB)
    repo.branch()
    edit(repo, "a", breaking(0, 1))
    asked = []
    for others in ("", "bcdefghijkl"):
        for name in others:
            edit(repo, name, "Be kind.")
        assert verdicts_of(repo.pull_request().run(config=GLOB))["a"] == "fail"
        asked.append(sum("Be a." in system_prompt(request) for request in model.requests))
    assert asked[0] < asked[1]


def test_a_suite_that_is_as_last_stored_but_not_as_its_base_is_evaluated(three):
    edit(three, "a", breaking(0, 1))
    three.push().run(config=GLOB)
    edit(three, "a", "")
    three.commit()
    three.branch()
    edit(three, "a", breaking(0, 1))
    assert verdicts_of(three.pull_request().run(config=GLOB))["a"] == "fail"


def test_a_step_makes_one_commit_one_comment_and_one_alert(branched, github, slack):
    edit(branched, "b", "Be kind.")
    edit(branched, "c", breaking(0, 1))
    job = branched.pull_request().run(config=GLOB)
    assert job.outcome == (1, "fail")
    assert verdicts_of(job) == {"a": "skipped", "b": "pass", "c": "fail"}
    assert job.outputs["report_path"] == "regress-report/c/report.html"
    assert git(branched.remote, "rev-list", "--count", "regress-data") == "2"
    assert {f"status/{name}.svg" for name in "abc"} < set(branched.data_files())
    [comment], [alert] = github.bodies(), slack.messages
    assert comment.index("| `c` |") < comment.index("| `b` |") < comment.index("### ❌ `c`")
    assert "1 unchanged suite" in comment
    assert "`c`" in json.dumps(alert)
    assert "::error file=suites/c/prompts/main.yaml,line=1::c: Regression" in job.result.out

    # The comment is found again after a line is added to `config`, and no other step takes it.
    branched.git("revert", "--no-edit", "HEAD")
    job = branched.pull_request().run(config=f"{GLOB}\nsuites/a/regress.yaml\n")
    assert (job.outcome, branched.model.requests) == ((0, "skipped"), [])
    [comment] = github.bodies()
    assert "3 unchanged" in comment
    assert "❌" not in comment
    edit(branched, "a", "Be brief.")
    job = branched.pull_request()
    job.run(config=GLOB, name="second")
    assert verdicts_of(job)["second-a"] == "pass"
    assert len(github.bodies()) == 2


def test_a_deleted_suite_is_named_and_a_new_one_passes(branched, github):
    shutil.rmtree(branched.folder / "suites/c")
    assert branched.pull_request().run(config=GLOB).outcome == (0, "skipped")
    assert "no longer tested: `suites/c/regress.yaml`" in github.bodies()[0]
    add_suite(branched, "new", breaking(0))
    job = branched.pull_request().run(config=GLOB)
    assert (job.outcome, len(branched.model.requests)) == ((0, "pass"), 4)


def test_a_skill_with_no_evals_fails_nothing_and_an_edit_to_it_gets_a_comment(three, github):
    three.write("skills/bare/SKILL.md", "---\nname: bare\ndescription: Bare.\n---\nHello.\n")
    config = f"{GLOB}\nskills/*/SKILL.md"
    assert three.push().run(config=config).outcome == (0, "pass")
    three.branch()
    assert (three.pull_request().run(config=config).outcome, github.bodies()) == (
        (0, "skipped"),
        [],
    )
    three.write("skills/bare/notes.md", "More.")
    assert three.pull_request().run(config=config).outcome == (0, "skipped")
    assert "Not tested, for lack of evals: `bare`" in github.bodies()[0]


def test_a_label_covers_each_suite_as_it_was_reported(branched, github):
    edit(branched, "a", breaking(0, 1))
    assert branched.pull_request().run(config=GLOB).outcome == (1, "fail")
    github.label(1, "regression-accepted")
    edit(branched, "b", breaking(0, 1))
    github.requests.clear()
    job = branched.pull_request(labels=["regression-accepted"]).run(config=GLOB)
    assert verdicts_of(job) == {"a": "warn", "b": "fail", "c": "skipped"}
    assert sum(request.path.endswith("/events") for request in github.requests) == 1
    for job in (branched.merge_group(), branched.squash()):
        assert verdicts_of(job.run(config=GLOB)) == {"a": "warn", "b": "fail", "c": "skipped"}
    job = branched.push().run(config=GLOB)
    assert verdicts_of(job) == {"a": "skipped", "b": "fail", "c": "skipped"}
    assert not branched.model.requests


def test_an_outage_is_stored_in_the_same_commit_as_the_other_runs(branched, model):
    branched.switch()
    model.intercept = lambda r: error(401, "No.") if "Be b." in system_prompt(r) else None
    job = branched.event("schedule").run(config=GLOB)
    assert (job.result.code, verdicts_of(job)) == (3, {"a": "pass", "b": "error", "c": "pass"})
    assert git(branched.remote, "rev-list", "--count", "regress-data") == "2"
    assert "b: error" in git(branched.remote, "log", "-1", "regress-data")


def test_a_fork_waits_for_a_manual_run_of_what_it_changed(branched, github):
    edit(branched, "a", "Be kind.")
    job = branched.pull_request(fork=True).run(config=GLOB, openai_api_key="")
    assert job.outcome == (1, "not_evaluated")
    assert verdicts_of(job) == {"a": "not_evaluated", "b": "skipped", "c": "skipped"}
    branched.switch()
    manual = branched.event("workflow_dispatch")
    assert manual.run(config=GLOB, pull_request=f"1@{github.heads[1]}").outcome == (0, "pass")
    assert job.run(config=GLOB, openai_api_key="").outcome == (0, "pass")


@pytest.mark.parametrize(
    ("touched", "depends_on", "verdict"),
    [
        ("other.txt", ["rules.txt"], "skipped"),
        ("other.txt", [], "not_evaluated"),
        ("bot.py", ["rules.txt"], "not_evaluated"),
        ("rules.txt", ["rules.txt"], "not_evaluated"),
        ("cases.json", ["rules.txt"], "not_evaluated"),
    ],
)
def test_a_manual_run_skips_an_application_only_if_the_fork_left_it_alone(
    repo, github, touched, depends_on, verdict
):
    add_suite(repo, "a")
    target = {"type": "python", "function": "bot.py:reply", "depends_on": depends_on}
    add_suite(repo, "app", prompt=None, target=target)
    repo.write("suites/app/bot.py", "def reply(question): ...")
    repo.write("suites/app/rules.txt", "Be kind.")
    repo.push()
    repo.branch()
    edit(repo, "a", "Be kind.")
    repo.write(f"suites/app/{touched}", json.dumps(make_cases(2)))
    repo.pull_request(fork=True)
    repo.switch()
    job = repo.event("workflow_dispatch").run(config=GLOB, pull_request=f"1@{github.heads[1]}")
    assert verdicts_of(job) == {"a": "pass", "app": verdict}
    assert job.result.code == (0 if verdict == "skipped" else 1)


def test_a_suites_headline_is_said_once(three):
    three.commit()
    edit(three, "a", breaking(0, 1))
    flags = ("--config", GLOB, "--against", "trunk", "--markdown", "out.md")
    shown = three.regress("run", *flags).out
    comment = (three.folder / "out.md").read_text()
    assert [text.count("2 cases broke") for text in (comment, shown)] == [1, 1]
    assert "### ❌ `a`\n\nThis follows a change to the prompt. Fix the change" in comment


def test_the_key_input_is_not_sent_to_a_suite_of_another_provider(three, model, over_http):
    add_suite(three, "c", api_key_env="OTHER_KEY")
    job = three.push()
    job.env["OTHER_KEY"] = "the-other-providers-key"
    job.run(config=GLOB)
    sent = {r.headers["authorization"] for r in model.requests if "Be c." in system_prompt(r)}
    assert sent == {"Bearer the-other-providers-key"}


@pytest.mark.parametrize("content", ["[", None])
def test_the_key_input_is_not_sent_elsewhere_when_its_own_suite_is_lost(
    repo, model, over_http, content
):
    add_suite(repo, "c", api_key_env="OTHER_KEY")
    if content:
        repo.write("suites/a/regress.yaml", content)
    job = repo.push()
    job.env["OTHER_KEY"] = "" if content else "the-other-providers-key"
    job.run(config=GLOB)
    sent = {request.headers.get("authorization") for request in model.requests}
    assert f"Bearer {KEY}" not in sent
    assert verdicts_of(job)["c"]


def write_workflow(repo, *configs):
    steps = [{"uses": "org/llm-regression-detector@v1", "with": {"config": c}} for c in configs]
    repo.write(".github/workflows/gate.yml", json.dumps({"jobs": {"gate": {"steps": steps}}}))


def test_a_suite_that_a_narrower_glob_leaves_out_is_named(three, github):
    write_workflow(three, GLOB)
    three.push().run(config=GLOB)
    three.branch()
    narrower = "suites/[a]/regress.yaml"
    write_workflow(three, narrower, "suites/b/regress.yaml")
    edit(three, "c", breaking(0, 1))
    job = three.pull_request().run(config=narrower)
    assert "no longer tested: `suites/c/regress.yaml`." in github.bodies()[0]
    assert "no longer runs the suite suites/c/regress.yaml" in job.result.out


def test_a_suite_renamed_along_with_its_line_of_config_cannot_hide_a_regression(three):
    before, after = (f"suites/a/regress.yaml\nsuites/{b}.yaml" for b in ("b/regress", "b/gate"))
    write_workflow(three, before)
    three.push().run(config=before)
    three.branch()
    write_workflow(three, after)
    (three.folder / "suites/b/regress.yaml").unlink()
    three.suite("suites/b/gate.yaml", name="renamed")
    edit(three, "b", breaking(0, 1))
    assert three.pull_request().run(config=after).outcome == (1, "fail")
    assert three.squash().run(config=after).outcome == (1, "fail")


def test_the_comment_is_found_after_one_suite_becomes_many_and_the_glob_changes(branched, github):
    edit(branched, "a", breaking(0, 1))
    branched.pull_request().run(config="suites/a/regress.yaml")
    assert github.bodies()[0].startswith("<!-- regress:a -->\n")
    branched.pull_request().run(config=GLOB)
    edit(branched, "a", "")
    branched.pull_request().run(config="suites/[ab]/regress.yaml")
    [comment] = github.bodies()
    assert "2 unchanged" in comment


def test_a_label_does_not_cover_a_drop_that_the_comment_had_stopped_showing(branched, github):
    edit(branched, "b", breaking(0, 1))
    branched.pull_request().run(config=GLOB)
    edit(branched, "b", "")
    edit(branched, "a", breaking(0, 1))
    branched.pull_request().run(config=GLOB)
    github.label(1, "regression-accepted")
    edit(branched, "b", breaking(0, 1))
    for _ in range(2):
        job = branched.pull_request(labels=["regression-accepted"]).run(config=GLOB)
        assert verdicts_of(job) == {"a": "warn", "b": "fail", "c": "skipped"}


@pytest.mark.usefixtures("over_http")
@pytest.mark.parametrize("fault", [lambda: time.sleep(0.6), lambda: error(401, "No.")])
def test_suites_give_up_together_on_a_model_that_answers_none(project, model, fault):
    for number in range(12):
        add_suite(project, f"s{number}", cases=1, concurrency=1, timeout=0.2)
    add_suite(project, "z", cases=1, concurrency=1, model="model-b")
    model.intercept = lambda request: None if "Be z." in system_prompt(request) else fault()
    result = project.run("--config", GLOB, "--markdown", "out.md")
    assert list(verdicts(result).values()) == [*["error"] * 12, "pass"]
    assert len(model.requests) <= 6
    assert (project.folder / "out.md").read_text().count("Could not evaluate") == 1


def test_the_comment_fits_however_many_suites_fail(project):
    project.run()
    run = project.stored(project.run(prompt=breaking(*range(20))))
    entries = [Entry(f"{n}.yaml", Report(f"suite-{n}", run.verdict, run), 1) for n in range(400)]
    overview = Overview(entries, is_many=True, links={"Job log": "https://ci.test/1"})
    comment = render_markdown(overview)
    assert len(comment.encode()) < MAX_COMMENT - 3000
    assert "### ❌ `suite-0`" in comment
    assert "The table leaves out" in comment
    assert "<code>suite-2</code>" not in comment
    assert "<summary>❌ The evidence for <code>suite-3</code>" in comment
    assert "does not fit here, and is in [the job's summary](https://ci.test/1)" in comment
