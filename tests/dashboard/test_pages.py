"""Every page, through Streamlit's AppTest, on runs that the real pipeline stored."""

import json
import re
import shutil
from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest

from dashboard import history
from dashboard.source import Source
from regress.records.formats import run_files
from regress.records.run import Origin
from regress.records.verdict import Verdict
from regress.report.view import build_dashboard_link
from regress.store.folder import FolderStore
from regress.store.names import branch_folder, new_run_id
from tests.support.model import Model
from tests.support.panels import Panel, html_of
from tests.support.project import (
    JUDGE,
    LABEL,
    SHARED,
    Project,
    make_cases,
    needs_shared,
    regress,
)
from tests.support.screen import PAGES, Screen, book_of, csv_of, opened, query_of

MARKUP = "<img src=x> **bold** [a](b) :red[c] $x$"
REPOSITORY = "https://github.acme.test/acme/app"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Case 19 never passes. The second prompt breaks six more, and the third repairs them."""
    with Model() as model:
        project = Project(tmp_path_factory.mktemp("project"), model)
        cases = make_cases(20)
        cases[0]["question"] += " =SUM(A1)"
        cases[19]["expected"] = "no"
        project.cases(cases)
        project.suite(
            name="mail", checks=[LABEL, JUDGE], slices=["group", "expected"], gate={"controls": 0}
        )
        prompts = ("Be brief.", "Be brief. break 1 2 3 4 5 ramble 6", "Be kind.")
        return [project.stored(project.run(prompt=prompt)) for prompt in prompts]


@pytest.fixture
def runs(store, recorded):
    return [keep(store, run) for run in recorded]


def keep(store, run):
    store.write(run.run_id, run_files(run))
    return run


def variant(run, hours=1, origin=None, **changes):
    created_at, origin = run.created_at + timedelta(hours=hours), origin or run.origin
    run_id = new_run_id(created_at, origin, accepted=False)
    changes |= {"run_id": run_id, "created_at": created_at, "origin": origin}
    return run.model_copy(update=changes, deep=True)


def pushed(commit="a"):
    return Origin(
        event="push",
        commit=commit * 40,
        branch="trunk",
        on_default_branch=True,
        repository_url=REPOSITORY,
    )


def proposed(event="pull_request"):
    return Origin(event=event, commit="b" * 40, pr=7, repository_url=REPOSITORY)


def test_the_overview_states_each_suite_and_lists_its_runs(runs):
    screen = Screen("overview")
    assert "95.0% of 20 cases pass, 15.0 points above the average of the 2 runs" in screen.text
    assert [row[3:8] for row in screen.rows[1:]] == [
        ["Pass", "–", "Summary 5.00", "95.0%", "+30.0"],
        ["Regression", "The change", "Summary 4.80", "65.0%", "−30.0"],
        ["Pass", "–", "Summary 5.00", "95.0%", "–"],
    ]


def test_the_overview_links_to_commit_and_pr_and_leaves_out_a_prs_base(store, recorded):
    for hours, origin in enumerate((pushed(), proposed("base"), proposed())):
        run = variant(recorded[hours], hours, origin)
        store.write(branch_folder(run), run_files(run))
    screen = Screen("overview")
    assert {f"{REPOSITORY}/pull/7", f"{REPOSITORY}/commit/{'a' * 40}"} <= set(screen.links)
    assert [row[2] for row in screen.rows[1:]] == ["PR #7 · bbbbbbb", "trunk · aaaaaaa"]
    assert "95.0% of 20 cases pass on trunk." in screen.text


def test_a_folder_that_only_looks_like_a_suite_is_not_one(store, recorded):
    store.write(f"backup/2026-01/{recorded[0].run_id}", run_files(recorded[0]))
    assert list(opened(store).suites) == ["mail"]


def test_older_runs_are_on_later_pages(store, recorded):
    first, *_ = [keep(store, variant(recorded[0], hours)) for hours in range(17)]
    screen = Screen("overview")
    assert len(screen.rows) == 1 + 15
    screen.choose("page-1", 2)
    assert (len(screen.rows), screen.app.query_params["page"]) == (1 + 2, "2")
    assert first.run_id in screen.links[-1]


def test_history_is_the_default_branch_else_local_else_demo_runs(store, recorded):
    for origin in (Origin(demo=True), Origin(), pushed()):
        run = keep(store, variant(recorded[0], 1, origin))
        keep(store, variant(recorded[1], 2, proposed()))
        keep(store, variant(recorded[1], 2, pushed().model_copy(update={"event": "base"})))
        assert [s.run.run_id for s in history.trend(opened(store), "mail", 50)] == [run.run_id]


def test_demo_runs_say_so(store, recorded):
    keep(store, variant(recorded[0], origin=Origin(demo=True)))
    assert Screen("overview").rows[1][2] == "Demo"
    assert "1 demo run" in Screen("trends").text


def test_the_trend_has_an_average_an_anchor_and_marks(store, runs):
    moved = variant(runs[2])
    moved.target.model, moved.fingerprints.cases = "model-b", "other"
    keep(store, moved)
    steps = history.trend(opened(store), "mail", 3)
    kinds = [[change.kind for change in step.changes] for step in steps]
    assert kinds == [["Prompt"], ["Prompt"], ["Model", "Golden set"]]
    assert [step.average.rate for step in steps[:2]] == pytest.approx([0.95, 0.8])
    assert [step.anchor.screened.rate for step in steps] == [0.95] * 3
    screen = Screen("trends")
    assert "Long-term baseline95.0%" in screen.text
    assert screen.rows[1][1] == "The model (model-a to model-b); the golden set, which was edited"
    # The pass rate, the judge's mean, the marks, the checks, the latency and the calls.
    assert len(screen.charts) == 6


def test_an_outage_is_told_but_is_no_point_on_the_trend(store, runs):
    outage = variant(runs[2], verdict=Verdict(status="error", headline="Could not evaluate."))
    for case in outage.cases:
        case.samples[0].passed, case.samples[0].error = None, "HTTP 500"
    keep(store, outage)
    for page in ("overview", "trends"):
        assert "The latest run could not be evaluated" in Screen(page).text
    assert "95.0% of 20 cases pass" in Screen("overview").text
    assert len(history.trend(opened(store), "mail", 50)) == 3
    assert "Could not evaluate." in Screen("compare").text
    assert "HTTP 500" in Screen("cases", run=outage.run_id).text


def test_the_comments_link_opens_the_stored_comparison(runs):
    address = urlsplit(build_dashboard_link("https://dashboard.test/", runs[1]))
    screen = Screen(address.path.strip("/"), **dict(parse_qsl(address.query)))
    assert runs[1].verdict.headline.replace("`", "") in screen.text
    assert "Unconfirmed" not in screen.text
    assert "break 1 2 3 4 5 ramble 6" in screen.marked
    assert ["g1 · 2 broken", "", "5/5 → 3/5", "−40.0"] in Panel(html_of(screen)).rows
    assert "6 broken cases" in screen.text
    assert "question 1Before: passedlabel: yes" in screen.text
    assert "Now: failedlabel: no" in screen.text
    assert "It rambles." in screen.text
    # The confusion matrix has the baseline in brackets.
    assert ["yes", "5 (0)", "14 (19)"] in screen.rows


def test_a_pair_that_the_gate_never_saw_is_unconfirmed(runs):
    screen = Screen("compare").choose("baseline", runs[1].run_id)
    assert screen.app.query_params["baseline"] == runs[1].run_id
    assert "Unconfirmed" in screen.text
    assert "6 fixed cases" in screen.text
    screen.choose("run", runs[1].run_id)
    assert screen.app.query_params["baseline"] == runs[0].run_id
    assert runs[1].verdict.headline.replace("`", "") in screen.text


def test_a_verdict_outlives_its_pruned_baseline(store, runs):
    store.remove([runs[0].run_id])
    text = Screen("compare", run=runs[1].run_id, baseline=runs[0].run_id).text
    assert f"{runs[0].run_id} cannot be opened" in text
    assert "6 broken cases" in text


def test_runs_with_no_case_in_common_say_so(store, runs):
    other = variant(runs[0])
    for case in other.cases:
        case.id = f"other-{case.id}"
    keep(store, other)
    assert "no scored case in common" in Screen("compare", baseline=runs[0].run_id).text


@pytest.mark.parametrize(
    ("page", "query", "note"),
    [
        ("compare", {"run": "gone", "baseline": "gone too"}, "The run gone cannot be opened"),
        ("trends", {"suite": "gone", "runs": "-1", "page": "x"}, "There is no suite gone"),
        ("cases", {"case": "gone", "slice": "x", "page": "99"}, "This run has no case gone"),
    ],
)
def test_a_stale_address_gives_a_note_and_the_latest(runs, page, query, note):
    screen = Screen(page, **query)
    assert note in screen.text
    assert screen.rows


def test_the_menu_leads_to_addresses_that_hold_the_whole_view(store, runs):
    other = keep(store, variant(runs[0], -1, suite="search"))
    menu = Screen("trends").choose("suite", "search").menu
    assert {query["suite"] for query in menu.values()} == {"search"}
    assert menu["Cases"]["run"] == menu["Compare"]["run"] == other.run_id
    assert Screen("overview").menu["Trends"] == {"suite": "mail"}

    view = {"suite": "mail", "run": runs[1].run_id, "q": "question", "outcome": "fail"}
    menu = Screen("cases", case="c1", page="2", **view).menu
    assert menu["Trends"] == menu["Cases"] == view
    assert menu["Compare"] == view | {"baseline": runs[0].run_id}


def test_an_address_gains_the_defaults_that_it_shows(runs):
    assert Screen("compare").address == {
        "suite": "mail",
        "run": runs[2].run_id,
        "baseline": runs[0].run_id,
    }
    assert Screen("compare", run="on its way").address == {"suite": "mail", "run": "on its way"}


def test_trials_are_shown_with_no_runs_and_the_address_names_one(project, store):
    older, newer = (
        project.regress("trial", "--json", "--model", model, "--runs-dir", store.root)["trial_id"]
        for model in ("model-b", "model-c")
    )
    assert Screen("overview").menu["Trials"] == {"trial": newer}
    screen = Screen("trials")
    assert (screen.address, "model-c" in screen.text) == ({"trial": newer}, True)
    screen.choose("trial", older)
    assert (screen.address, "model-b" in screen.text) == ({"trial": older}, True)
    assert "The trial gone cannot be opened" in Screen("trials", trial="gone").text


def test_choosing_a_run_keeps_the_baseline_and_offers_the_gates_pair(store, runs):
    newest = keep(store, variant(runs[2]))
    screen = Screen("compare", run=newest.run_id, baseline=runs[1].run_id, fixed="2")
    screen.choose("run", runs[2].run_id)
    assert screen.address == {"suite": "mail", "run": runs[2].run_id, "baseline": runs[1].run_id}
    assert f"compare?suite=mail&run={runs[2].run_id}&baseline={runs[0].run_id}" in screen.links


def test_leaving_a_case_keeps_the_run_and_the_filter(runs):
    view = {"suite": "mail", "run": runs[1].run_id, "slice": "group:g1", "outcome": "fail"}
    listed = Screen("cases", **view)
    assert view | {"case": "c5"} in map(query_of, listed.links)
    case = Screen("cases", case="c5", **view)
    assert view in map(query_of, case.links)
    assert case.choose("case", "").address == view


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ({"q": "QUESTION sum("}, {0}),
        ({"slice": ["group:g3", "expected:no"]}, {19}),
        ({"slice": ["group:g1", "group:g2"], "outcome": "fail"}, {1, 2, 5, 6}),
        ({"check": "summary"}, {6}),
        ({"outcome": "always_fails"}, {19}),
        ({"outcome": "never_differs"}, {0, *range(7, 19)}),
    ],
)
def test_cases_are_filtered_from_the_address(runs, query, ids):
    screen = Screen("cases", run=runs[1].run_id, **query)
    assert set(screen.listed) == {f"c{n}" for n in ids}
    assert len(screen.charts) == 1


def test_a_filter_is_written_to_the_address(runs):
    screen = Screen("cases").choose("q", "no such words")
    assert screen.app.query_params["q"] == "no such words"
    assert "No case matches" in screen.text


def test_one_case_across_history(runs):
    text = Screen("cases", case="c6").text.partition("Its answers")[2]
    results = re.findall(r"(Passed|Failed)Summary: (\d)", text)
    assert results == [("Passed", "5"), ("Failed", "1"), ("Passed", "5")]
    assert "It rambles." in text


@pytest.mark.parametrize(
    ("causes", "fingerprint", "habit"),
    [([], None, "flaky"), (["provider"], None, None), ([], "edited", None)],
)
def test_flaky_is_both_outcomes_with_nothing_changed(store, runs, causes, fingerprint, habit):
    again = variant(runs[2])
    again.verdict.causes = causes
    again.cases[8].samples[0].passed = False
    again.cases[8].fingerprint = fingerprint or again.cases[8].fingerprint
    entries = book_of(store, keep(store, again)).entries
    assert [entry.habit for entry in entries if entry.case.id == "c8"] == [habit]


def test_the_csv_holds_no_formula(store, runs):
    run = variant(runs[1])
    run.cases[1].values["question"] = ' =1+1, "é"'
    run.cases[1].samples[0].output = "@cmd"
    rows = csv_of(store, keep(store, run))
    assert len(rows) == 20
    assert [rows["c1"][key] for key in ("Input", "Answer", "Result", "Group")] == [
        '\' =1+1, "é"',
        "'@cmd",
        "Failed",
        "g1",
    ]


@pytest.mark.parametrize("page", PAGES)
def test_no_runs_then_one_with_no_restart(store, recorded, page):
    screen = Screen(page)
    assert "No runs yet" in screen.text
    keep(store, recorded[0])
    expected = {
        "overview": "95.0% of 20 cases pass.",
        "trends": "There is one run so far",
        "compare": "Choose a baseline",
        "cases": "20 cases in 1 run",
    }
    assert expected[page] in screen.read(screen.app).text


@pytest.mark.parametrize("page", PAGES)
def test_damaged_and_newer_runs_give_a_note_and_the_rest_shows(store, runs, page):
    newer = json.dumps({"format_version": 99}).encode()
    store.write("mail/2099-01/20990101-000000-local-1", {"results.json": b'{"run_id": '})
    store.write("from-the-future", {"results.json": newer, "summary.json": newer})
    screen = Screen(page)
    assert "2 runs could not be read" in screen.text
    assert "local-1/results.json is damaged" in screen.text
    assert "Upgrade llm-regression-detector" in screen.text
    assert screen.rows


def test_damaged_results_beside_a_sound_summary_can_be_restored(store, runs):
    results = store.root / runs[1].run_id / "results.json"
    sound = results.read_bytes()
    results.write_bytes(sound[:100])
    assert "20 cases in 2 runs" in Screen("cases").text
    screen = Screen("compare", run=runs[1].run_id)
    assert "is damaged" in screen.text
    assert runs[1].verdict.headline.replace("`", "") in screen.text
    results.write_bytes(sound)
    assert "6 broken cases" in screen.read(screen.app).text
    assert "is damaged" not in screen.text


def test_runs_without_text_still_show_their_results(store, recorded):
    runs = [keep(store, run.without_text()) for run in recorded]
    for page, shown in (("compare", "6 broken cases"), ("cases", "20 cases in 3 runs")):
        text = Screen(page, run=runs[1].run_id).text
        assert "holds no inputs or answers" in text
        assert shown in text
        assert "question 1" not in text


@pytest.mark.parametrize("page", [*PAGES, "one case"])
def test_stored_text_is_shown_as_text(store, recorded, page):
    for hours, run in enumerate(recorded[:2]):
        run = run.model_copy(deep=True)
        run.created_at += timedelta(hours=hours)
        run.origin = pushed().model_copy(update={"branch": MARKUP, "repository_url": "javascript:"})
        files = {}
        for name, content in run_files(run).items():
            for word in ('"mail"', '"c1"', '"g1"', '"summary"', '"yes"', '"model-a"', '"group"'):
                content = content.replace(word.encode(), json.dumps(word + MARKUP).encode())
            files[name] = content.replace(b"question 1", MARKUP.encode() + b"\\ud83d")
        store.write(run.run_id, files)
    screen = Screen("cases", case=f'"c1"{MARKUP}') if page == "one case" else Screen(page)
    assert MARKUP in screen.text
    assert not any("<img src=x" in element.proto.body for element in screen.app.get("html"))
    assert not any(link.startswith("javascript") for link in screen.links)
    labels = [widget.label for widget in (*screen.app.selectbox, *screen.app.multiselect)]
    assert not any(MARKUP in label for label in labels)
    assert not screen.app.markdown


def test_a_legacy_run_with_no_time_zone_opens_beside_others(store, runs):
    results = [{"test_case_id": "c1", "passed": True, "category_match": 1.0}]
    old = {"run_id": "old", "timestamp": "2026-07-14T15:04:44", "results": results}
    store.write("old", {"results.json": json.dumps(old).encode()})
    assert Screen("overview").rows[-1][:4] == [
        "2026-07-14 15:04",
        "imported",
        "recorded",
        "Imported",
    ]
    assert "1 broken case" in Screen("compare", run=runs[1].run_id, baseline="old").text


@needs_shared
@pytest.mark.parametrize(
    ("page", "shown"),
    [
        ("overview", "Imported run"),
        ("trends", "2 imported runs"),
        ("compare", "Unconfirmed"),
        ("cases", "in 2 runs"),
    ],
)
def test_the_published_legacy_runs_open(store, page, shown):
    shutil.copytree(SHARED / "legacy-format/runs", store.root)
    assert shown in Screen(page).text


def test_a_data_branch_is_read_and_followed(store, repo, monkeypatch):
    monkeypatch.setenv("REGRESS_REPO", str(repo.remote))
    screen = Screen("overview")
    assert "No runs yet" in screen.text
    repo.push("").run()
    assert "100.0% of 20 cases pass on trunk" in screen.read(screen.app).text
    repo.remote.rename(repo.remote.with_name("moved"))
    assert "may be out of date" in screen.read(screen.app).text
    assert len(screen.rows) == 2


def test_an_unreachable_repository_gives_a_note(store, tmp_path, monkeypatch):
    monkeypatch.setenv("REGRESS_REPO", (tmp_path / "absent.git").as_uri())
    assert "Could not read the branch regress-data" in Screen("overview").text


def test_the_token_is_only_for_its_own_host_and_is_never_shown():
    def source(url):
        env = {"GITHUB_TOKEN": "secret", "GITHUB_SERVER_URL": "https://github.acme.test"}
        return Source.from_env(env | {"REGRESS_REPO": url})

    assert source(REPOSITORY).remote.token == "secret"
    assert source("https://elsewhere.test/acme/app").remote.token is None
    assert source(REPOSITORY.replace("https", "http")).remote.token is None
    assert "secret" not in str(source("https://me:secret@elsewhere.test/acme/app"))


def test_the_overview_reads_only_the_newest_summaries(store, recorded, monkeypatch):
    small = recorded[0].model_copy(update={"cases": recorded[0].cases[:1]})
    for hours in range(300):
        run = variant(small, hours, pushed())
        store.write(branch_folder(run), run_files(run))
    read, original = [], FolderStore.read
    monkeypatch.setattr(FolderStore, "read", lambda s, p: read.extend(p) or original(s, p))
    assert len(Screen("overview").rows) == 1 + 15
    assert 0 < len(read) < 100
    assert all(path.endswith("summary.json") for path in read)


def test_the_command_names_the_missing_extra(tmp_path, monkeypatch):
    monkeypatch.setattr("regress.cli.dashboard.find_spec", lambda name: None)
    result = regress("dashboard", cwd=tmp_path)
    assert result.code == 2
    assert "pip install streamlit" in result.err


@pytest.mark.parametrize("flags", [("--data-branch", "runs"), ("--port", "70000")])
def test_the_command_refuses_bad_flags(tmp_path, flags):
    result = regress("dashboard", *flags, cwd=tmp_path)
    assert result.code == 2
    assert flags[0] in result.err


def test_fifty_suites_are_a_table_with_the_worst_first(store, recorded):
    good, bad, _ = recorded
    outage = Verdict(status="error", headline="The provider is down.")
    for number in range(50):
        run = bad if number in (31, 47) else good
        keep(store, variant(run, number, pushed(), suite=f"skill-{number:02}"))
    for suite in ("skill-40", "skill-47"):
        keep(store, variant(good, 60, pushed("b"), suite=suite, verdict=outage))
    screen = Screen("overview")
    assert [row[:2] for row in screen.rows[1:5]] == [
        ["skill-31", "Regression"],
        ["skill-47", "Regression"],
        ["skill-40", "Could not be evaluated"],
        ["skill-00", "Pass"],
    ]
    assert re.search(r"Regression: 2\s*Could not be evaluated: 1\s*Pass: 47", screen.text)
    assert len(screen.rows) == 2 * (1 + 15)
