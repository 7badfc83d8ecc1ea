"""Every view charges each commit with its own losses, and sets other runs aside."""

import json
from xml.etree import ElementTree

import pytest

import regress
from dashboard.views.compare_panels import draw_figures, pair_runs
from regress.report.formats import html, markdown, slack, terminal
from regress.report.view import Report
from tests.support.panels import Panel
from tests.support.project import breaking, make_cases
from tests.support.screen import csv_of

pytestmark = pytest.mark.usefixtures("confirming_gate")


def every_view(report):
    return {
        "comment": markdown.render(report),
        "terminal": "\n".join(terminal.render(report)),
        "report": html.render(report, report.run).decode(),
        "slack": json.dumps(slack.render(report)),
    }


def slide(project, store, steps=5):
    """A harmless change, and then some that each add a line that loses one more case."""
    project.cases(make_cases(60))
    lines, results = ["Be kind."], []
    for prompt in ([], lines, *([*lines, *map(breaking, range(n + 1))] for n in range(steps))):
        results.append(project.run("--runs-dir", store.root, prompt="\n".join(prompt)))
    store.refresh()
    return [store.load(result["run_id"]) for result in results]


def test_a_drift_failure_shows_every_case_with_its_change_and_edit(project, store):
    _, _, first, *_, base, run = slide(project, store)
    assert run.verdict.headline == (
        "Regression: small losses have added up to 8.3 points, as 5 cases broke over 5 changes, "
        f"starting with the run of {first.created_at:%b %d, %H:%M:%S} UTC."
    )
    for name, view in every_view(Report(run.suite, run.verdict, run, baseline=base)).items():
        assert "5 broken cases since the long-term baseline" in view, name
        assert all(f"break {case}" in view for case in range(5)), name
        assert "p = 0.5" not in view, name
    assert "This change broke `c4`. It added `break 4`." in [f.text for f in run.verdict.findings]
    tiles = Panel(draw_figures(pair_runs(run, base, []))).text
    assert "Broken cases5" in tiles
    assert "−8.3points, against the long-term baseline" in tiles
    assert csv_of(store, run)["c0"]["Against the baseline"].startswith("Broken, by the run of")

    # An earlier release stored only the comparison with the run before.
    run.verdict.drift.comparison = None
    assert "Broken by the latest change1" in Panel(draw_figures(pair_runs(run, base, []))).text
    assert "p = " not in " ".join(Report(run.suite, run.verdict, run).facts())


def test_the_exports_of_a_drift_failure_have_every_case(repo):
    repo.cases(make_cases(60))
    repo.commit()
    repo.run()
    drifted = []
    for case in range(5):
        repo.commit("\n".join(map(breaking, range(case + 1))))
        drifted.append({"id": f"c{case}", "commit": repo.git("rev-parse", "HEAD")})
        result = repo.run("--junit", repo.root / "out.xml")
    junit = ElementTree.parse(repo.root / "out.xml")
    failed = [test.get("name") for test in junit.findall(".//testcase[failure]")]
    assert failed == ["verdict", "c0", "c1", "c2", "c3", "c4"]
    assert (result["causes"], result["broken"], result["drifted"]) == (["drift"], ["c4"], drifted)
    assert regress.Result(**result.json, exit_code=1, warnings=[]).drifted == drifted


def test_the_answers_behind_a_drift_failure_are_not_stored_without_text(project, store):
    project.suite(store_text=False)
    broken = slide(project, store)[-1].verdict.drifted.broken
    assert [(case.before.output, case.after.output) for case in broken] == [(None, None)] * 5


def test_a_re_run_of_an_older_commit_says_that_it_is_not_the_state(repo):
    repo.start_with_baseline()
    older = repo.event("schedule")
    repo.push(breaking(1, 2, 3, 4)).run()
    newest = repo.git("rev-parse", "HEAD")[:7]
    job = older.run()
    assert repo.stored(job).origin.superseded
    assert (
        f"does not change the suite's state. That comes from `{newest}`: regression." in job.summary
    )
