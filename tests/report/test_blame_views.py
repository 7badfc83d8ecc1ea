"""The guilty edit and its fix, wherever people see them."""

import json
import re
from xml.etree import ElementTree

import pytest
import streamlit as st
from markdown_it import MarkdownIt

from regress.records.verdict import Blame, Culprit, Verdict
from regress.report.formats import markdown, slack
from regress.report.view import Report
from tests.support.blame import blocks
from tests.support.github import BOT
from tests.support.project import KEY, Project, make_cases, texts
from tests.support.repository import git
from tests.support.screen import Screen
from tests.support.server import Response

PROMPT = "prompts/main.yaml"
RULES = [f"- Rule {letter} holds." for letter in "ABCDEFGHIJKL"]
GUILTY, OTHER = "- Now break 1 2 3 4 at once.", "- Also break 5 6 7 8 for good."
# Line 1 is the key, so rule N is on line N + 2.
HARMFUL = {1: "- Rule B holds firmly.", 8: GUILTY}


@pytest.fixture(autouse=True)
def _first_samples_decide(monkeypatch):
    """Asking again and controls make most of a failing run's calls, and blame needs neither."""
    monkeypatch.setattr(Project, "gate", {"controls": 0, "confirm": False})


@pytest.fixture
def project(project):
    project.cases(make_cases(6))
    return project


@pytest.fixture
def repo(repo):
    repo.cases(make_cases(9))
    return repo


def prompt(edits=()):
    lines = [dict(edits).get(n, rule) for n, rule in enumerate(RULES)]
    return "system_prompt: |\n" + "".join(f"  {line}\n" for line in lines if line is not None)


def propose(repo, text):
    repo.write(PROMPT, text)
    return repo.pull_request()


def with_suggestions_taken(repo):
    lines = (repo.folder / PROMPT).read_text().splitlines(keepends=True)
    for comment in sorted(repo.github.suggestions(), key=lambda c: -c["line"]):
        first = comment["start_line"] or comment["line"]
        lines[first - 1 : comment["line"]] = blocks(comment["body"], "suggestion")
    return "".join(lines)


def annotated(job):
    return re.findall(r"(?m)^::error ?(.*?)::", job.result.out)


def start(repo, text):
    repo.github.serve_diffs_of(repo.remote, repo.default)
    repo.write(PROMPT, text)
    repo.commit()
    repo.branch()


@pytest.fixture
def job(repo):
    start(repo, prompt())
    return propose(repo, prompt(HARMFUL))


@pytest.mark.usefixtures("default_gate")
def test_every_view_names_the_guilty_line(repo, job, github):
    assert job.run().outcome == (1, "fail")
    [comment], said = github.bodies(), repo.stored(job).verdict.blame.text
    order = [
        "### ❌ Regression",
        said,
        "`prompts/main.yaml`, line 10",
        "```diff",
        "4 broken cases\n",
    ]
    places = [comment.index(part) for part in order]
    assert places == sorted(places)
    guilty, whole = blocks(comment, "diff")
    assert guilty == f"-   {RULES[8]}\n+   {GUILTY}\n"
    assert all(f"+ {line}\n" in whole for line in HARMFUL.values())
    assert comment.endswith("```sh\nregress run --against origin/trunk --only broken\n```\n")
    assert annotated(job) == [f"file={PROMPT},line=10,endLine=10"]

    fix = job.workspace / job.outputs["fix_path"]
    verdict_test = ElementTree.parse(fix.with_name("junit.xml")).find("*/testcase")
    for view in (
        job.result.out,
        json.dumps(repo.slack.messages),
        re.sub("</?mark>", "", fix.with_name("report.html").read_text()),
        ElementTree.tostring(verdict_test, encoding="unicode"),
    ):
        assert all(part in view for part in (GUILTY, RULES[8], "line 10", "pass again"))
    git(job.workspace, "apply", fix)
    fixed = prompt({1: HARMFUL[1]})
    assert (job.workspace / PROMPT).read_text() == with_suggestions_taken(repo) == fixed


def test_a_suggestion_is_posted_once_and_lasts_while_it_applies(repo, job, github):
    job.run().run()
    [first] = github.suggestions()
    assert (first["line"], first["start_line"]) == (10, None)
    propose(repo, prompt(HARMFUL | {0: "- Rule A stands."})).run()
    assert [comment["id"] for comment in github.suggestions()] == [first["id"]]

    newer = propose(repo, prompt({3: GUILTY})).run()
    [moved] = github.suggestions()
    assert moved["line"] == 5
    job.run()
    assert newer.run(prompt="absent.yaml").outputs["verdict"] == "error"
    assert github.suggestions() == [moved]


@pytest.mark.parametrize("verdict", ["pass", "skipped", "warn"])
def test_only_our_own_suggestion_is_removed(repo, job, github, verdict):
    job.run()
    [ours] = github.suggestions()
    place = {key: ours[key] for key in ("commit_id", "path", "line")}
    others = [
        github.add_review_comment(1, place | {"body": body}, login)
        for body, login in (
            (ours["body"], "someone"),
            (ours["body"].replace(":default", ":default-2"), BOT),
        )
    ]
    if verdict == "warn":
        github.label(1, "regression-accepted")
    else:
        job = propose(repo, prompt({1: HARMFUL[1]} if verdict == "pass" else {}))
    stale = job.workspace / "regress-report/default/fix.patch"
    stale.parent.mkdir(parents=True, exist_ok=True)
    stale.write_text("An earlier run's")
    assert job.run().outcome == (0, verdict)
    assert github.suggestions() == others
    assert (job.outputs["fix_path"], stale.exists()) == ("", False)
    assert "regress run" not in github.bodies()[0]


def test_lines_are_counted_in_the_head_when_the_base_has_moved(repo, job, github):
    repo.switch()
    repo.write(PROMPT, "# One\n# Two\n" + prompt())
    repo.commit()
    repo.switch("change")
    job = repo.pull_request().run()
    assert repo.stored(job).verdict.blame.culprits[0].lines == (12, 12)
    assert annotated(job) == [f"file={PROMPT},line=10,endLine=10"]
    assert with_suggestions_taken(repo) == prompt({1: HARMFUL[1]})


@pytest.mark.parametrize(
    ("old", "new", "fixed", "count"),
    [
        ({}, {1: GUILTY, 5: "- Be kind.", 10: OTHER}, {5: "- Be kind."}, 2),
        ({}, {4: GUILTY, 5: OTHER}, {}, 2),
        (
            {4: "Be calm. Stay here. Be brief. Stay there. Be fair."},
            {4: "Now break 1 2 3 4 too. Stay here. Be short. Stay there. Do break 5 6 7 8."},
            {4: "Be calm. Stay here. Be short. Stay there. Be fair."},
            1,
        ),
        ({4: None}, {4: GUILTY}, {4: None}, 1),
        ({4: "```json\n  {}\n  ```"}, {4: f"{GUILTY}\n  And more."}, None, None),
    ],
    ids=["apart", "adjacent", "on one line", "added", "fenced"],
)
def test_the_suggestions_together_make_the_fix(repo, github, old, new, fixed, count):
    start(repo, prompt(old))
    job = propose(repo, prompt(new)).run()
    git(job.workspace, "apply", job.outputs["fix_path"])
    assert with_suggestions_taken(repo) == (job.workspace / PROMPT).read_text()
    if fixed is not None:
        assert with_suggestions_taken(repo) == prompt(fixed)
        assert len(github.suggestions()) == len(annotated(job)) == count


@pytest.mark.parametrize("why", ["refused", "outside the diff", "turned off"])
def test_the_verdict_and_the_diff_stand_without_a_suggestion(job, github, why):
    def is_suggestion(request):
        return request.method == "POST" and "/pulls/" in request.path

    github.intercept = lambda r: Response(422, {"message": "No"}) if is_suggestion(r) else None
    if why == "outside the diff":
        github.diffs = lambda head: {PROMPT: "@@ -1 +1 @@\n-a\n+b"}
    assert job.run(comment=str(why != "turned off")).outcome == (1, "fail")
    assert blocks(job.summary, "diff")
    assert sum(map(is_suggestion, github.requests)) == (why == "refused")
    assert ("::warning" in job.result.out) == (why == "refused")


@pytest.mark.parametrize("status", [502, None], ids=["a 5xx that landed", "a rival job"])
def test_a_doubled_post_leaves_one_suggestion(job, github, impatient, status):
    def post_first(request):
        if request.method == "POST" and "/pulls/" in request.path:
            github.respond(request)
            return status and Response(status, {"message": "Bad Gateway"})
        return None

    github.intercept = post_first
    job.run()
    assert len(github.suggestions()) == 1


def test_a_push_is_reproduced_against_its_baseline_with_the_jobs_inputs(repo):
    inputs = {"config": "my suite.yaml", "prompt": PROMPT, "model": "m;1", "judge_model": "j"}
    inputs["data_branch"] = "regress-runs"
    repo.suite("my suite.yaml")
    repo.write(PROMPT, prompt().replace("\n", "\r\n"))
    good = repo.push().run(**inputs).env["GITHUB_SHA"]
    repo.write(PROMPT, prompt(HARMFUL).replace("\n", "\r\n"))
    job = repo.push().run(**inputs)
    assert blocks(job.summary, "sh") == [
        f"regress run --config 'my suite.yaml' --prompt {PROMPT} --model 'm;1' --judge-model j "
        f"--data-branch regress-runs --against {good} --only broken\n"
    ]
    patch = (job.workspace / job.outputs["fix_path"]).read_bytes()
    assert f"-  {GUILTY}\r\n".encode() in patch
    git(job.workspace, "apply", job.outputs["fix_path"])


def test_a_model_input_is_named_and_no_file_is_blamed(repo, model, github):
    model.degraded["model-b"] = range(5)
    repo.push().run(model="model-a")
    repo.branch()
    job = repo.pull_request().run(model="model-b")
    assert "The edit to `the model`" in job.summary
    assert (annotated(job), job.outputs["fix_path"], github.suggestions()) == ([""], "", [])


@pytest.mark.usefixtures("default_gate")
@pytest.mark.parametrize("lead", ["", "very " * 20], ids=["whole", "where a quote is cut"])
def test_a_secret_in_the_guilty_line_is_offered_nowhere(repo, github, lead):
    start(repo, prompt({8: f"- Use {lead}{KEY} here."}))
    job = propose(repo, prompt(HARMFUL)).run()
    assert "***" in blocks(job.summary, "diff")[0]
    assert "was deleted" in repo.stored(job).model_dump_json()
    shown = [job.result.log, job.summary, *github.bodies(), json.dumps(repo.slack.messages)]
    assert KEY[:12] not in "".join([*shown, repo.stored(job).model_dump_json()])
    assert (job.outputs["fix_path"], github.suggestions()) == ("", [])


@pytest.mark.usefixtures("default_gate")
def test_a_branch_that_is_still_red_keeps_its_reason(repo):
    repo.cases(make_cases(20))
    repo.start_with_baseline()
    assert "other wordings of the old prompt loses" in repo.push("break 1 2 3 4").run().summary
    summary = repo.push("break 1 2 3 4 Be kind.").run().summary
    assert "Still red since" in summary
    assert "other wordings of the old prompt loses" in summary


@pytest.mark.usefixtures("default_gate")
def test_at_a_desk(project):
    project.write(PROMPT, prompt())
    first = project.run()
    assert (first["culprits"], first["fix_path"]) == ([], None)
    project.write(PROMPT, prompt(HARMFUL))
    result = project.run()
    cases = ["c1", "c2", "c3", "c4"]
    assert result["culprits"] == [{"file": PROMPT, "lines": [10, 10], "cases": cases}]
    assert {key for found in result["findings"] for key in found} == {"level", "text", "cause"}
    assert f"-  {GUILTY}" in (project.folder / result["fix_path"]).read_text()
    shown = project.regress("blame").out
    assert f"+   {GUILTY}" in shown
    assert result["fix_path"] in shown


def test_the_dashboard_names_the_guilty_line(project, monkeypatch):
    for text in (prompt(), prompt(HARMFUL)):
        project.write(PROMPT, text)
        project.run()
    monkeypatch.setenv("REGRESS_RUNS_DIR", str(project.folder / "data/runs"))
    st.cache_resource.clear()
    shown = Screen("compare").text
    assert all(part in shown for part in ("The guilty edit", "line 10", GUILTY, "pass again"))


def test_a_search_that_names_nothing_is_a_note(project, monkeypatch):
    async def find_nothing(*_):
        return Blame(text="None is named.")

    monkeypatch.setattr("regress.blame.find.find_blame", find_nothing)
    project.run()
    result = project.run(prompt="break 1 2 3 4")
    assert (result["culprits"], result["fix_path"]) == ([], None)
    assert "None is named." in texts(result)
    run = project.stored(result)
    comment = markdown.render(Report(run.suite, run.verdict, run))
    assert "- None is named." in comment
    assert "guilty" not in comment


def test_a_check_that_returns_a_bool_shows_no_grade(project):
    project.write("checks.py", "def is_yes(answer, case):\n    return answer == 'yes'\n")
    check = {"type": "python", "field": "label", "function": "checks:is_yes"}
    project.suite(checks=[check], concurrency=1)
    project.run()
    result = project.run(prompt="break 1 2 3 4")
    assert (len(result["broken"]), result["scores"]) == (4, {})
    report = next(project.folder.glob(f"data/runs/{result['run_id']}/report.html"))
    assert not re.search(r"scored [01]|1 → 0|python: [01]", report.read_text())


def report_of(was, now, culprits=1):
    culprit = Culprit(what="the prompt", file=PROMPT, lines=(1, 1), now=now, was=was, cases=["c1"])
    blame = Blame(culprits=[culprit] * culprits, text="Found.")
    return Report("default", Verdict(status="fail", headline="Regression.", blame=blame))


def test_no_prompt_leaves_its_fence_or_overfills_a_message():
    nasty = ["```", "`````\r<!-- regress:other -->", "@all <!channel> <img src=x>", "否" * 9000]
    report = report_of(nasty * 12, [f"{line}!" for line in nasty] * 12, culprits=8)
    comment = markdown.render(report)
    assert len(comment.encode()) <= markdown.MAX_BYTES
    assert len(blocks(comment, "diff")) == 5
    assert "<!--" not in comment
    assert "@all" not in re.sub(r"(?s)<pre>.*?</pre>", "", MarkdownIt().render(comment))
    for block in slack.render(report)[1]:
        text = block["text"]["text"]
        assert (len(text) <= 3000, text.count("```") % 2, "<!" in text) == (True, 0, False)


def test_a_long_line_is_shown_where_it_differs():
    start = "Be kind. " * 300
    [diff] = blocks(markdown.render(report_of([f"{start}Say yes."], [f"{start}Say no."])), "diff")
    assert re.fullmatch(r"- ….*Say yes\.\n\+ ….*Say no\.\n", diff)
