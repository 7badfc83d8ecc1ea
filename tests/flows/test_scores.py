"""Open-ended answers: limits on a check's mean, and the pairwise judge, through real runs."""

import json
import re
from datetime import timedelta

import pytest
import yaml

from tests.support.model import Model, case_number, completion, error, system_prompt
from tests.support.project import make_cases, regress
from tests.support.server import Response

pytestmark = pytest.mark.usefixtures("plain_gate")

HELPFUL = {"name": "helpful", "type": "judge", "rubric": "It helps."}
LIMITED = HELPFUL | {"mean": {"warn": 0.25, "fail": 0.5}}
ONLY_WARNS = HELPFUL | {"mean": {"warn": 0.25}}
BETTER = {"name": "better", "type": "pairwise", "rubric": "Which helps more?"}
HAS_TEXT = {"name": "text", "type": "length", "min": 1}
LENIENT = "Anything goes."
both_kinds = pytest.mark.parametrize("check", [LIMITED, BETTER], ids=["judge", "pairwise"])


def grade_of(answer):
    return int(answer.split()[1])


def is_judging(request):
    return b"Grade an answer" in request.content or is_comparing(request)


def is_comparing(request):
    return b"Compare two answers" in request.content


def weak(cases, grade=3):
    return f"grade {grade} on {' '.join(map(str, cases))}."


ALL_WEAK = weak(range(20))


class Writer(Model):
    """Its answers state their grade: 5, unless the prompt says "grade 3 on 1 2".

    "noisy" takes up to two grades off at random, and "signed X" changes only the words.
    """

    def __init__(self):
        super().__init__()
        # The provider's own loss, in grades, by case.
        self.slipped = {}
        self.favours_first = False

    def respond(self, request):
        if request.path.endswith("/embeddings"):
            cosines = [grade_of(text) / 5 for text in request.body["input"]]
            data = [{"embedding": [c, (1 - c * c) ** 0.5]} for c in cosines]
            return Response(200, {"data": data})
        if is_judging(request):
            return completion(json.dumps({"reason": "So.", **self.verdict(request)}))
        prompt, case, grade = system_prompt(request), case_number(request), 5
        for given, cases in re.findall(r"grade (\d) on((?: \d+)+)", prompt):
            grade = int(given) if str(case) in cases.split() else grade
        grade -= self.slipped.get(case, 0)
        if "noisy" in prompt:
            grade -= self._coin.randrange(3)
        return completion(" ".join([f"grade {grade}", *re.findall(r"signed \w+", prompt)]))

    def verdict(self, request):
        shown = json.loads(request.body["messages"][-1]["content"])
        is_lenient = LENIENT in system_prompt(request)
        if "answer" in shown:
            return {"score": 5 if is_lenient else grade_of(shown["answer"])}
        lead = 0 if is_lenient else grade_of(shown["first"]) - grade_of(shown["second"])
        if self.favours_first or lead > 0:
            return {"winner": "first"}
        return {"winner": "second" if lead else "tie"}

    @property
    def comparisons(self):
        return [
            json.loads(r.body["messages"][-1]["content"]) for r in self.requests if is_comparing(r)
        ]


@pytest.fixture
def model():
    with Writer() as server:
        yield server


@pytest.fixture
def project(project):
    project.cases(make_cases(6))
    return project


@pytest.fixture
def repo(repo):
    repo.cases(make_cases(6))
    return repo


def use(project, *checks, **keys):
    project.suite(output=None, checks=list(checks), **keys)


def run(project, prompt=None, *flags):
    """The stored verdict."""
    result = project.run(*flags, prompt=prompt)
    assert result["run_id"], result.log
    return project.stored(result).verdict


def texts(verdict):
    return " ".join(finding.text for finding in verdict.findings)


def outcome(verdict):
    return verdict.status, verdict.causes


# A check's mean


@pytest.mark.parametrize(
    ("check", "status"),
    [(HELPFUL, "fail"), (ONLY_WARNS, "warn"), (HELPFUL | {"mean": False}, "pass")],
)
def test_a_mean_that_falls_while_every_case_passes(project, check, status):
    use(project, check)
    run(project)
    verdict = run(project, weak(range(3)))
    assert (verdict.status, str(verdict.comparison.after)) == (status, "6/6")
    if status != "pass":
        assert "`helpful` fell from 5.00 to 4.00 (a retest confirmed" in verdict.headline
        [shift] = verdict.comparison.scores
        assert {(c.id, c.means) for c in shift.fell} == {(f"c{n}", (5, 3)) for n in range(3)}


def test_a_fall_within_the_limit_passes_and_one_of_just_the_limit_does_not(project):
    project.cases(make_cases(20))
    use(project, LIMITED)
    base = project.run()["run_id"]
    verdict = run(project, weak(range(4), 4))
    assert (verdict.status, "averages 4.80, against 5.00" in verdict.headline) == ("pass", True)
    assert run(project, weak(range(5), 4), "--baseline-run", base).status == "warn"


@both_kinds
def test_noise_raises_no_alarm(project, model, check):
    project.cases(make_cases(20))
    use(project, check, concurrency=1)
    run(project, "noisy")
    verdicts = [run(project, f"noisy, take {take}") for take in range(3)]
    assert [verdict.status for verdict in verdicts] == ["pass"] * 3
    assert any(verdict.comparison.scores[0].delta for verdict in verdicts)


@pytest.mark.parametrize(("mean", "status"), [({"fail": 0.1}, "fail"), (None, "warn")])
def test_a_limit_on_the_mean_similarity(project, mean, status):
    project.cases(make_cases(20))
    close = {"type": "similar", "expected": "grade 5", "model": "embedder", "threshold": 0.5}
    use(project, close | {"mean": mean})
    run(project)
    verdict = run(project, weak(range(19), 4))
    assert (verdict.status, str(verdict.comparison.after)) == (status, "20/20")
    assert "fell from 1.00 to 0.81" in verdict.headline


def python_check(project, returns, **keys):
    project.write(
        "grade.py", f"def grade(answer, case):\n    n = int(answer[6])\n    return {returns}"
    )
    return {"name": "own", "type": "python", "function": "grade.py:grade", **keys}


def test_a_python_check_that_returns_a_number(project):
    project.cases(make_cases(20))
    check = python_check(project, "n * 10, 'why'", threshold=30, mean={"warn": 2, "fail": 5})
    use(project, check, concurrency=1)
    run(project)
    verdict = run(project, weak(range(10)) + weak([10], 2))
    assert (verdict.status, str(verdict.comparison.after)) == ("fail", "19/20")
    assert "`own` fell from 50.00 to 38.50" in verdict.headline


def test_a_limit_added_to_a_python_check_counts_its_stored_trues_and_falses(project):
    check = python_check(project, "n == 5 or n / 5")
    use(project, check, concurrency=1)
    run(project)
    use(project, check | {"mean": {"fail": 0.1}}, concurrency=1)
    assert "fell from 1.00 to 0.80" in run(project, weak(range(3))).headline


def test_adding_or_changing_a_limit_scores_nothing_again(project, model):
    use(project, HELPFUL | {"mean": False})
    first = project.stored(project.run())
    for check in (HELPFUL, LIMITED):
        use(project, check)
        later = project.stored(project.run("--no-cache"))
        assert (later.verdict.status, later.verdict.findings) == ("pass", [])
        assert (later.fingerprints.checks, len(model.requests)) == (first.fingerprints.checks, 12)


def test_an_unrelated_pr_is_skipped_against_a_run_stored_with_no_limit(repo, model, monkeypatch):
    use(repo, HELPFUL, gate={"confirm": False})
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("regress.checks.judge.Judge.default_mean", None)
        assert repo.stored(repo.push().run()).checks[0].mean is None
    repo.branch()
    repo.write("notes.md", "Unrelated.")
    assert (repo.pull_request().run().outcome, model.requests) == ((0, "skipped"), [])
    assert repo.squash().run().outcome == (0, "skipped")
    repo.branch("worse")
    assert repo.pull_request(ALL_WEAK, number=2).run().outcome == (1, "fail")


@pytest.mark.parametrize("mean", [False, {"warn": 3, "fail": 4}, {"warn": 0.25}])
def test_a_limit_that_the_change_loosens_still_applies_to_it(project, mean):
    use(project, LIMITED)
    run(project)
    use(project, HELPFUL | {"mean": mean})
    verdict = run(project, ALL_WEAK)
    assert outcome(verdict) == ("fail", ["change", "test"])
    assert "`helpful.mean.fail` from 0.5 to" in texts(verdict)


def test_failing_where_it_used_to_warn_is_no_loosening(project):
    use(project, ONLY_WARNS)
    run(project)
    use(project, HELPFUL | {"mean": {"fail": 0.25}})
    assert outcome(run(project)) == ("pass", [])


@both_kinds
def test_a_fall_is_not_cleared_by_errors_on_the_cases_that_fell(project, model, check):
    use(project, check)
    run(project)
    seen = set()

    def only_once(request):
        if is_judging(request) and b"grade 3" in request.content:
            if request.content in seen:
                return completion("Hm.")
            seen.add(request.content)
        return None

    model.intercept = only_once
    result = project.run(prompt=weak(range(3)))
    assert result["verdict"] in ("warn", "error"), result["headline"]


# The pairwise judge


def test_inputs_alone_are_a_whole_gate_and_each_pair_is_judged_in_both_orders(project, model):
    project.cases([{"question": f"question {n}"} for n in range(6)])
    use(project, BETTER)
    first = run(project)
    assert (first.status, "pass" in first.headline, model.comparisons) == ("pass", False, [])
    verdict = run(project, weak(range(3)))
    assert verdict.status == "fail"
    assert "by 50% of the cases, as a retest confirmed" in verdict.headline
    orders = [(shown["first"], shown["second"]) for shown in model.comparisons]
    assert orders.count(("grade 5", "grade 3")) == orders.count(("grade 3", "grade 5")) >= 6
    fell = verdict.comparison.scores[0].fell
    assert [(c.before.output, c.after.output) for c in fell] == [("grade 5", "grade 3")] * 3
    assert str(verdict.comparison.after) == "6/6"


def test_better_answers_pass(project):
    use(project, BETTER)
    run(project, ALL_WEAK)
    verdict = run(project, weak(range(3)))
    assert (verdict.status, "new answer won more often" in verdict.headline) == ("pass", True)


def test_a_judge_that_always_says_first_prefers_neither(project, model):
    use(project, BETTER)
    model.favours_first = True
    run(project)
    verdict = run(project, "signed Ann")
    assert (verdict.status, len(model.comparisons)) == ("pass", 12)
    assert "won equally often" in verdict.headline


def test_equal_answers_tie_with_no_call(project, model):
    use(project, BETTER)
    run(project)
    assert (run(project, "Reworded.").status, len(model.requests)) == ("pass", 6)


@both_kinds
@pytest.mark.parametrize("reply", [completion('{"winner": "both"}'), error(503, "Down.")])
@pytest.mark.parametrize("works_for", [0, 12], ids=["screen", "confirming"])
def test_a_judge_that_gives_no_verdict_gives_no_pass(
    project, model, impatient, check, reply, works_for
):
    use(project, check)
    run(project)
    calls = iter(range(10**6))
    model.intercept = lambda r: reply if is_judging(r) and next(calls) >= works_for else None
    result = project.run(prompt=ALL_WEAK)
    assert (result.code, result["verdict"]) == (3, "error")


@both_kinds
@pytest.mark.usefixtures("default_gate")
def test_a_spent_budget_gives_no_pass(project, check):
    project.cases(make_cases(20))
    use(project, check)
    run(project)
    verdicts = set()
    for calls in (30, 65, 110):
        use(project, check, max_calls=calls)
        verdicts.add(project.run("--no-cache", prompt=weak(range(8)))["verdict"])
    assert verdicts <= {"error", "fail"}


def test_an_answer_that_fails_outright_still_fails_once_a_check_is_removed(project, model):
    use(project, BETTER, HAS_TEXT)
    cut_off = completion("", finish_reason="length")
    model.intercept = lambda r: cut_off if case_number(r) == 0 and not is_judging(r) else None
    run(project)
    run(project, "Reworded.")
    use(project, BETTER)
    comparison = run(project).comparison
    assert (str(comparison.before), str(comparison.after)) == ("5/6", "5/6")


@both_kinds
@pytest.mark.usefixtures("default_gate")
def test_no_text_is_stored_and_a_fall_still_fails_on_the_pr_and_once_merged(repo, check):
    use(repo, check, store_text=False)
    repo.push().run()
    repo.branch()
    for job in (repo.pull_request(ALL_WEAK).run(), repo.squash().run()):
        assert job.outcome == (1, "fail")
        # These two hold the prompt, which is stored whatever `store_text` says.
        stored = repo.stored(job).model_dump_json(exclude={"target": True, "verdict": {"blame"}})
        assert not re.search(r"grade \d|question \d|So\.", stored)


@both_kinds
def test_repeats(project, check):
    use(project, check, repeats=2)
    run(project)
    stored = project.stored(project.run(prompt=weak(range(3))))
    assert stored.verdict.status == "fail"
    assert {len([s for s in c.samples if check["name"] in s.scores]) for c in stored.cases} == {2}


@pytest.mark.parametrize("store_text", [True, False])
def test_shards_leave_the_comparing_to_the_merge(project, model, store_text):
    use(project, BETTER, store_text=store_text)
    run(project)
    for shard in ("1/2", "2/2"):
        project.run("--shard", shard, prompt=ALL_WEAK)
        assert len(model.requests) == 3
    assert project.regress("merge", "--json")["verdict"] == "fail"


@both_kinds
def test_a_base_commit_with_no_stored_run_is_evaluated(repo, check):
    use(repo, check, gate={"confirm": False})
    repo.commit()
    repo.branch()
    assert repo.pull_request(ALL_WEAK).run().outcome == (1, "fail")
    assert repo.pull_request("signed Ann").run().outcome == (0, "pass")


def test_recorded_outputs_are_compared_with_the_stored_ones(project):
    target = {"type": "recorded", "column": "reply"}
    use(project, BETTER, target=target, prompt=None)
    for grade, status in ((5, "pass"), (3, "fail")):
        project.cases([case | {"reply": f"grade {grade}"} for case in make_cases(6)])
        assert run(project).status == status


def test_a_pairwise_check_added_with_the_change_judges_it(project):
    use(project, HAS_TEXT)
    run(project)
    use(project, HAS_TEXT, BETTER)
    assert run(project, ALL_WEAK).status == "fail"


@pytest.mark.usefixtures("default_gate")
def test_lost_pairs_that_no_other_wording_loses_fail(project):
    project.cases(make_cases(20))
    use(project, BETTER)
    run(project)
    verdict = run(project, weak(range(5)))
    assert (verdict.status, "other wordings of the old prompt loses these 5" in texts(verdict)) == (
        "fail",
        True,
    )


@pytest.mark.usefixtures("default_gate")
def test_versions_that_changed_no_verdict_excuse_no_lost_pairs(project):
    project.cases(make_cases(20))
    use(project, BETTER)
    for name in "ABCDE":
        run(project, f"signed {name}")
    assert run(project, weak(range(5))).status == "fail"


# Over time


@both_kinds
def test_small_falls_add_up(project, check):
    project.cases(make_cases(20))
    use(project, check)
    run(project)
    step = 2 if check is LIMITED else 1
    verdicts = [run(project, weak(range(step * n))) for n in range(1, 6 - step)]
    assert [outcome(v) for v in verdicts] == [("pass", [])] * (4 - step) + [("fail", ["drift"])]
    assert f"on `{check['name']}` over" in verdicts[-1].headline


@both_kinds
def test_small_falls_after_a_gain_are_measured_from_the_gain(project, check):
    project.cases(make_cases(10))
    use(project, check)
    run(project, ALL_WEAK)
    gain = project.stored(project.run(prompt=""))
    assert gain.anchor_run_id == gain.run_id
    step = 2 if check is LIMITED else 1
    run(project, weak(range(step)))
    assert run(project, weak(range(2 * step))).causes[0] == "drift"


def test_small_falls_under_a_limit_that_only_warns_add_up_to_a_warning(project):
    project.cases(make_cases(10))
    use(project, ONLY_WARNS)
    verdicts = [run(project, weak(range(n))) for n in (0, 1, 2)]
    assert outcome(verdicts[-1]) == ("warn", ["drift"])


def test_a_judge_that_fails_on_the_anchors_answers_does_not_restart_drift(project, model):
    use(project, BETTER)
    run(project, "signed Ann")
    run(project, "signed Bob")
    model.intercept = lambda r: completion("Hm.") if b"signed Ann" in r.content else None
    assert project.run(prompt="signed Cy")["verdict"] == "error"


@both_kinds
def test_a_provider_change_fails_a_scheduled_run_until_it_is_made_good(repo, model, check):
    repo.cases(make_cases(20))
    use(repo, check)
    repo.push().run()
    model.slipped = dict.fromkeys(range(20), 1)
    for job in (repo.event("schedule").run(), repo.push("Reworded.").run()):
        verdict = repo.stored(job).verdict
        assert outcome(verdict) == ("fail", ["provider"])
        assert f"lower on `{check['name']}` than it did" in verdict.headline
    model.slipped = {}
    assert repo.event("schedule").run().outcome == (0, "pass")


@both_kinds
@pytest.mark.usefixtures("default_gate")
def test_a_provider_change_is_not_blamed_on_a_harmless_edit(project, model, check):
    project.cases(make_cases(20))
    use(project, check)
    run(project)
    model.slipped = dict.fromkeys(range(20), 1)
    verdict = run(project, "Reworded.")
    assert outcome(verdict) == ("warn", ["provider"])
    assert "does better" not in texts(verdict)


@both_kinds
def test_a_provider_that_slips_slowly_is_caught(project, model, check):
    project.cases(make_cases(20))
    use(project, check | {"mean": {"fail": 0.7}})
    verdicts = []
    for cases in (0, 9, 18):
        model.slipped = dict.fromkeys(range(cases), 1)
        verdicts.append(run(project, None, "--no-cache"))
    assert [verdict.causes for verdict in verdicts] == [[], [], ["provider"]]


@pytest.mark.parametrize(("slipped", "expected"), [(6, ("warn", ["provider"])), (5, ("pass", []))])
def test_a_provider_that_loses_every_pair_of_a_small_suite_warns(project, model, slipped, expected):
    use(project, BETTER)
    run(project)
    model.slipped = dict.fromkeys(range(slipped), 1)
    verdict = run(project, None, "--no-cache")
    assert outcome(verdict) == expected
    assert "lower on `" in verdict.headline


def test_a_pairwise_check_says_that_it_needs_stored_answers_to_see_the_provider(project):
    use(project, BETTER, store_text=False)
    run(project)
    assert "a change in the provider's model would go unseen" in texts(run(project))


# Edits to the test


@both_kinds
@pytest.mark.parametrize("edit", ["rubric", "check", "cases"])
def test_an_edit_to_the_test_does_not_hide_a_fall(project, check, edit):
    use(project, check, HAS_TEXT)
    run(project)
    if edit == "cases":
        project.cases(make_cases(6)[3:])
    else:
        use(project, HAS_TEXT, *([check | {"rubric": LENIENT}] if edit == "rubric" else []))
    verdict = run(project, weak(range(3)))
    assert outcome(verdict) == ("fail", ["test"])
    assert "on the base's test, which it also edits" in verdict.headline


@both_kinds
def test_an_edited_rubric_beside_a_harmless_change_passes(project, check):
    use(project, check)
    run(project)
    use(project, check | {"rubric": "It really helps."})
    assert run(project, "signed Ann").status == "pass"


@both_kinds
def test_an_old_rubric_that_gets_no_verdict_is_reported(project, model, check):
    use(project, check)
    run(project)
    use(project, check | {"rubric": LENIENT})
    model.intercept = lambda r: completion("Hm.") if check["rubric"].encode() in r.content else None
    verdict = run(project, ALL_WEAK)
    assert (verdict.status, "could not be run" in verdict.headline) == ("warn", True)


def test_a_budget_that_ends_before_the_old_rubric_is_applied_is_reported(project):
    use(project, BETTER)
    run(project)
    use(project, BETTER | {"rubric": LENIENT}, max_calls=20)
    assert outcome(run(project, ALL_WEAK)) == ("warn", ["test"])


@both_kinds
def test_added_cases_do_not_dilute_a_fall(project, check):
    use(project, check)
    project.cases(make_cases(5))
    run(project)
    project.cases(make_cases(15))
    assert run(project, weak(range(2))).status == "fail"


@both_kinds
def test_the_label_accepts_a_fall_but_no_later_larger_one(repo, github, check):
    use(repo, check)
    repo.push().run()
    repo.branch()
    github.label(1, "regression-accepted", ago=timedelta(hours=1))
    accepted = weak(range(3))
    assert "Accepted regression" in repo.pull_request(accepted).run().summary
    assert repo.pull_request(ALL_WEAK).run().outcome == (1, "fail")
    assert repo.pull_request(f"Reworded. {accepted}").run().outcome == (0, "warn")
    assert repo.squash().run().outcome == (0, "warn")
    assert repo.push(f"Again. {accepted}").run().outcome == (0, "pass")


# The other commands


@both_kinds
def test_compare_gates_two_stored_runs(project, model, check):
    use(project, check, HAS_TEXT, gate={"confirm": False})
    ids = [project.run(prompt=prompt)["run_id"] for prompt in ("", ALL_WEAK)]
    model.requests.clear()
    assert (project.regress("compare", *ids, "--json")["verdict"], model.requests) == ("fail", [])


def test_compare_warns_of_answers_that_were_not_judged_against_each_other(project):
    use(project, BETTER, HAS_TEXT)
    ids = [project.run(prompt=prompt)["run_id"] for prompt in (ALL_WEAK, "")]
    result = project.regress("compare", *reversed(ids), "--json")
    assert (result["verdict"], "leaves out `better`" in result["headline"]) == ("warn", True)


def test_validate_counts_both_orders_and_says_what_a_pairwise_check_cannot_guard(project):
    project.cases(make_cases(20))
    use(project, BETTER, slices=["group"], prices={"model-a": {"input": 0, "output": 100}})
    shown = project.regress("validate").out
    assert "60 calls; estimated cost: $0.60" in shown
    assert "`must_pass`, `slices` and `gate` catch only" in shown


@pytest.mark.parametrize(
    ("check", "problem"),
    [
        (HELPFUL | {"mean": {}}, "give `warn`, `fail` or both"),
        (HELPFUL | {"mean": {"warn": 1, "fail": 0.5}}, "is above `fail`"),
        (HELPFUL | {"mean": 0.5}, "{warn: 0.25, fail: 0.5}"),
        (HELPFUL | {"mean": True}, "{warn: 0.25, fail: 0.5}"),
        (HELPFUL | {"mean": {"fial": 1}}, "fial"),
        (HELPFUL | {"mean": {"fail": 5}}, "cannot fall by more than 4"),
        (LIMITED | {"negate": True}, "cannot be used together with `negate`"),
        (BETTER | {"mean": False}, "neither `negate` nor `mean: false`"),
        (BETTER | {"mean": {"fail": 20}}, "write 0.1 for 10%"),
        (HAS_TEXT | {"mean": {"fail": 1}}, "mean"),
    ],
)
def test_validate_refuses_a_limit_that_cannot_work(project, check, problem):
    use(project, check)
    result = project.regress("validate")
    assert (result.code, problem in result.err) == (2, True), result.err
    assert not re.search(r"literal|function-after|Input should be False", result.err)


def test_calibrate_takes_the_judge_beside_a_pairwise_check_and_refuses_that_one(project):
    use(project, LIMITED, BETTER)
    project.write("labels.csv", "question,output,label\nq1,grade 5,pass\nq2,grade 1,fail\n")
    assert project.regress("calibrate", "labels.csv", "--json")["agreement"] == 1
    use(project, BETTER)
    result = project.regress("calibrate", "labels.csv")
    assert (result.code, "pairwise check scores no single output" in result.err) == (2, True)


@pytest.mark.parametrize("header", ["question", "question,topic"])
def test_init_makes_a_pairwise_gate_of_a_file_with_no_expected_column(tmp_path, model, header):
    rows = [f"question {n}" + f",t{n % 2}" * header.count(",") for n in range(6)]
    (tmp_path / "set.csv").write_text("\n".join([header, *rows]))
    (tmp_path / "prompt.txt").write_text("Answer.")
    flags = ("--dataset", "set.csv", "--prompt", "prompt.txt", "--model", "m")
    assert regress("init", *flags, cwd=tmp_path).code == 0
    [check] = yaml.safe_load((tmp_path / "regress.yaml").read_text())["checks"]
    assert (check["type"], check["mean"]) == ("pairwise", {"warn": 0.1, "fail": 0.2})
    env = {"OPENAI_BASE_URL": model.base_url}
    assert regress("run", cwd=tmp_path, env=env).code == 0
    (tmp_path / "prompt.txt").write_text(ALL_WEAK)
    assert regress("run", cwd=tmp_path, env=env).code == 1


def test_init_gives_a_judge_both_limits(tmp_path):
    (tmp_path / "set.csv").write_text("question,answer\nWhy?,Because.\n")
    regress("init", "--dataset", "set.csv", "--model", "m", cwd=tmp_path)
    [check] = yaml.safe_load((tmp_path / "regress.yaml").read_text())["checks"]
    assert (check["type"], check["mean"]) == ("judge", LIMITED["mean"])
