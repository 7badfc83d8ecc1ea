"""Each run counts for what it showed, and for no more."""

import re

import pytest

from dashboard import history, navigation
from regress.records.formats import run_files
from regress.records.run import Origin
from regress.report import average
from regress.store.names import branch_folder
from tests.support.panels import case_page, suite_card
from tests.support.project import LABEL, breaking, texts
from tests.support.screen import Screen, book_of, csv_of, opened, query_of
from tests.support.stored_history import StoredHistory

pytestmark = pytest.mark.usefixtures("plain_gate", "no_report")


@pytest.fixture
def local(project, store):
    def run(*flags, prompt=None):
        result = project.run("--runs-dir", store.root, *flags, prompt=prompt)
        store.refresh()
        return store.load(result["run_id"])

    return run


@pytest.fixture
def trunk(tmp_path, store):
    stored = StoredHistory(tmp_path)
    stored.store = store
    return stored


def test_cached_answers_are_counted_once(local, store):
    *_, last = (local(prompt=breaking(1)) for _ in range(4))
    book = book_of(store, last)
    assert (len(book.runs), {entry.habit for entry in book.entries}) == (4, {None})
    page = case_page(store, last, "c1").text
    assert "Asked once" in page
    assert page.count("It is counted only once") == 3
    row = csv_of(store, last)["c1"]
    assert (row["Runs scored"], row["Answers scored"], row["Habit"]) == ("1", "1", "")
    assert last.verdict.drift.trailing_runs == 0
    card = suite_card(store, last.suite).text
    assert "reused an earlier run's answers" in card
    assert "average" not in card
    assert "Check the expected answer" not in Screen("cases").text

    asked = local("--no-cache")
    assert asked.verdict.drift.trailing_runs == 1
    row = csv_of(store, asked)["c1"]
    assert (row["Runs scored"], row["Habit"]) == ("2", "Always fails")


def test_an_answer_that_new_checks_score_again_is_still_one_answer(project, local, store):
    local(prompt=breaking(1))
    project.suite(checks=[LABEL | {"expected": "no"}])
    row = csv_of(store, local("--accept"))["c1"]
    assert (row["Runs passed"], row["Runs scored"]) == ("1", "1")


def test_an_older_release_s_average_of_cached_runs_is_worked_out_again(local, store):
    for prompt in ("", "", "", breaking(1), breaking(1, 2)):
        last = local("--accept", prompt=prompt)
    *earlier, run = (
        summary.model_copy(update={"all_reused": None})
        for summary in history.state(opened(store), last.suite, 9).runs
    )
    run.drift = run.drift.model_copy(update={"trailing_runs": 4, "trailing_average": 0.9875})
    assert average.of(run, earlier)[:2] == (2, pytest.approx(0.975))


def test_each_push_is_charged_with_its_own_change(trunk):
    for prompt in ("", "break 1 2", "Reworded. break 1 2", "break 1 2 3"):
        trunk.push(prompt, verdict={"status": "fail"} if prompt else {})
    assert [row[-1] for row in Screen("trends").rows[1:]] == ["−5.0", "0.0", "−10.0"]
    assert [row[-2] for row in Screen("overview").rows[1:]] == ["−5.0", "0.0", "−10.0", "–"]


def test_a_push_that_also_adds_cases_is_not_charged_with_earlier_losses(trunk, store):
    trunk.push("")
    red = trunk.push("break 1 2", verdict={"status": "fail"})
    run = trunk.begin("push", "Reworded. break 1 2")
    run.fingerprints.cases = "others"
    trunk.add(run)
    deltas = [step.delta for step in history.trend(opened(store), red.suite, 9)]
    assert deltas == [None, pytest.approx(-0.1), 0]


@pytest.mark.parametrize("flags", [("--model", "other"), ("--prompt", "prompts/other.yaml")])
def test_a_local_experiment_is_marked_and_set_aside(project, local, store, flags):
    project.prompt("Be brief.", "prompts/other.yaml")
    first, tried = local(), local(*flags)
    assert any(f"experiment with `{' '.join(flags)}`" in f.text for f in tried.verdict.findings)
    assert history.state(opened(store), first.suite, 9).known.run_id == first.run_id
    assert Screen("overview").rows[1][2:4] == ["Local experiment", "Pass (experiment)"]
    plain = local(prompt="Be kind.")
    assert plain.verdict.comparison.baseline_run_id == first.run_id
    assert plain.verdict.drift.trailing_runs == 1


def test_a_baseline_that_had_other_flags_is_named(project):
    tried = project.run("--model", "other")
    plain = project.run()
    assert plain["baseline_run_id"] == tried["run_id"]
    assert "The baseline was run with `--model other`, and this run was not." in texts(plain)


def test_flags_that_change_nothing_or_were_accepted_make_no_experiment(local):
    assert not local("--model", "model-a").origin.trial
    assert not local("--model", "other", "--accept").origin.trial
    assert not local("--model", "other").origin.trial


def test_a_re_run_of_an_older_commit_is_marked_and_set_aside(trunk, store):
    green = trunk.push("")
    red = trunk.push("break 1 2 3 4 5 6")
    origin = Origin(**green.origin.model_dump() | {"later_commits": [red.origin.commit]})
    again = green.model_copy(update={"origin": origin, "created_at": trunk.tick()})
    again.run_id = f"{again.created_at:%Y%m%d-%H%M%S}-{origin.commit[:8]}-1"
    store.write(branch_folder(again), run_files(again))
    top = Screen("overview").rows[1]
    assert (top[2].split(" · ")[0], top[3]) == ("Re-run of an older commit", "Pass (older commit)")
    archive = opened(store)
    assert navigation.pick_default_run(archive, red.suite, "compare").run_id == red.run_id
    trunk.push("break 1")
    *earlier, now = trunk.lineage().runs
    assert average.compute_trailing_average(now, earlier) == (2, pytest.approx(0.85))


def test_cases_keeps_and_names_the_baseline_that_compare_was_given(trunk):
    first = trunk.push("")
    trunk.push("break 1", verdict={"status": "pass"})
    last = trunk.push("break 1 2")
    assert Screen("cases", run=last.run_id, outcome="broken").listed == ["c2"]
    menu = Screen("compare", run=last.run_id, baseline=first.run_id).menu
    cases = Screen("cases", **menu["Cases"], outcome="broken")
    assert sorted(cases.listed) == ["c1", "c2"]
    chooser = cases.app.get_by_key("control-baseline")
    assert first.origin.commit[:7] in chooser.format_func(chooser.value)
    assert cases.menu["Compare"]["baseline"] == first.run_id


def test_no_name_or_id_has_letters_that_look_like_a_commit(local, store):
    runs = [local() for _ in range(3)]
    named = history.name_in_full(opened(store).newest(runs[0].suite, 9))
    assert len(set(named.values())) == 3
    assert not re.search("[0-9a-f]{6}", " ".join(named.values()))
    assert all(run.run_id.rpartition("-")[2].isdecimal() for run in runs)


def test_a_link_to_a_run_keeps_the_period_and_the_filters(trunk):
    trunk.push("")
    last = trunk.push("break 1")
    links = Screen("trends", suite=last.suite, runs="200", q="refund").links
    [link] = (query_of(link) for link in links if link.startswith("compare"))
    assert (link["run"], link["runs"], link["q"]) == (last.run_id, "200", "refund")
