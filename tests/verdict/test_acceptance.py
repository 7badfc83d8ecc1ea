"""What a grant covers, and which rules a change is held to."""

from datetime import UTC, datetime

import pytest

from regress.records.gate import Gate, MeanLimits
from regress.records.target import CheckRecord
from regress.records.verdict import CaseChange, Finding, Loss, ScoreShift, rise_of
from regress.verdict.guards.acceptance import Grant, is_accepted
from regress.verdict.guards.rules import Rules, strictest_rules
from regress.verdict.stored import compare_stored
from tests.support.runs import made_case, made_run, scored

LABELLED = datetime(2026, 1, 5, tzinfo=UTC)
JUDGE = CheckRecord(name="tone", type="judge", mean=MeanLimits(warn=0.25, fail=0.5))


def run_losing(*lost, must_pass=(), **gate):
    cases = [
        made_case(
            f"c{n}", {"input": n}, scored("", "tone", n not in lost), slices={"g": f"{n % 10}"}
        )
        for n in range(100)
    ]
    for n in must_pass:
        cases[n].must_pass = True
    run = made_run("run", cases, [JUDGE], system=f"Loses {lost}.")
    run.gate = Gate(**gate)
    run.fingerprints.rules = repr((must_pass, gate))
    return run


def verdict_on(*lost):
    return compare_stored(run_losing(), run_losing(*lost))


def covers(grant, now, *findings, **settings):
    run = run_losing(**settings)
    rules = Rules(run.gate, run.checks, run.cases)
    return is_accepted(grant, now.comparison, [*now.findings, *findings], rules)[0]


def label_on(verdict):
    return Grant([verdict], LABELLED)


def landed(verdict):
    return Grant([verdict], landed=["pr"], allows_small_losses=True)


TEN = range(10)


def test_with_no_grant_nothing_is_accepted_and_a_bare_one_accepts_anything():
    assert (covers(None, verdict_on(*TEN)), covers(Grant(), verdict_on(*TEN))) == (False, True)


@pytest.mark.parametrize(
    ("lost", "is_covered"),
    [(TEN, True), (range(9), True), (range(11), False), (range(1, 11), False)],
)
def test_a_label_covers_the_cases_that_were_reported(lost, is_covered):
    assert covers(label_on(verdict_on(*TEN)), verdict_on(*lost)) is is_covered


@pytest.mark.parametrize(("must_pass", "is_covered"), [((), True), ((10,), False)])
def test_a_case_that_was_reported_as_flaky_is_covered_unless_it_must_pass(must_pass, is_covered):
    then, now = verdict_on(*TEN), verdict_on(*range(11))
    then.comparison.flaky = [CaseChange(**dict(now.comparison.broken[10]))]
    assert covers(label_on(then), now, must_pass=must_pass) is is_covered


def test_a_label_covers_no_larger_drop_that_is_spread_too_thin_to_list():
    now = verdict_on(*TEN)
    now.comparison.delta -= 0.08
    assert not covers(label_on(verdict_on(*TEN)), now)


@pytest.mark.parametrize(("delta", "is_covered"), [(-0.7, True), (-0.85, False)])
def test_a_label_covers_no_further_fall_of_a_mean(delta, is_covered):
    then, now = verdict_on(), verdict_on()
    for verdict, fall in ((then, -0.6), (now, delta)):
        shift = ScoreShift(name="tone", before=5, after=5 + fall, delta=fall, p_value=0)
        verdict.comparison.scores = [shift]
    assert covers(label_on(then), now) is is_covered


@pytest.mark.parametrize("cause", ["provider", "test"])
def test_a_label_covers_no_new_failure_of_another_cause(cause):
    verdict, failure = verdict_on(*TEN), Finding(level="fail", cause=cause, text="It fell.")
    assert not covers(label_on(verdict), verdict, failure)
    assert covers(Grant(), verdict, failure)


def test_a_label_covers_no_later_fall_below_the_floor():
    then, now = verdict_on(*TEN), verdict_on(*TEN)
    now.comparison.after.total += 20
    assert covers(label_on(then), now)
    assert not covers(label_on(then), now, min_pass_rate=0.8)


@pytest.mark.parametrize(
    ("more", "must_pass", "is_covered"),
    [
        ([11, 12], (), True),
        ([11], (11,), False),
        (range(11, 19), (), False),
        ([11, 21, 31], (), False),
    ],
    ids=["a small loss", "a must-pass case", "a loss that fails", "a slice"],
)
def test_what_lands_beside_an_accepted_drop_may_lose_only_what_would_not_fail(
    more, must_pass, is_covered
):
    then, now = verdict_on(*TEN), verdict_on(*TEN, *more)
    # Gains elsewhere leave the net drop as it was.
    now.comparison.delta = then.comparison.delta
    assert covers(landed(then), now, must_pass=must_pass) is is_covered


@pytest.mark.parametrize(
    ("key", "strict", "loose"),
    [
        ("fail", 0.05, 0.2),
        ("warn", 0.01, 0.05),
        ("min_pass_rate", 0.9, 0.5),
        ("versions", 2, 20),
        ("controls", 2, 20),
    ],
)
def test_the_stricter_side_sets_each_limit(key, strict, loose):
    sides = run_losing(**{key: strict}), run_losing(**{key: loose})
    for base, run in (sides, sides[::-1]):
        assert getattr(strictest_rules(base, run)[0].gate, key) == strict


def test_the_bases_marks_slices_and_mean_limits_still_apply():
    base, run = run_losing(must_pass=(3,)), run_losing()
    run.checks = [JUDGE.model_copy(update={"mean": None})]
    run.cases[0].slices = {}
    rules, findings = strictest_rules(base, run)
    assert (rules.cases[3].must_pass, rules.cases[0].slices) == (True, {"g": "0"})
    assert rules.checks[0].mean.model_dump() == JUDGE.mean.model_dump()
    assert [finding.level for finding in findings] == ["warn", "warn"]


@pytest.mark.parametrize(("checks", "is_covered"), [(["tone"], True), (["tone", "ban"], False)])
def test_a_label_covers_only_the_checks_that_were_reported_on_a_case(checks, is_covered):
    then, now = verdict_on(*TEN), verdict_on(*TEN)
    then.comparison.broken[0].checks, now.comparison.broken[0].checks = ["tone"], checks
    assert covers(label_on(then), now) is is_covered


def test_a_label_covers_no_further_fall_of_one_check():
    then, now = verdict_on(*TEN), verdict_on(*TEN)
    now.comparison.checks[0].after.passed -= 20
    assert not covers(label_on(then), now)


def finding(loss, level="warn"):
    return Finding(level=level, cause="test", text=repr(loss), loss=loss)


@pytest.mark.parametrize(
    ("was", "now", "is_covered"),
    [
        (None, rise_of("cost", 1.2), False),
        (rise_of("cost", 1.2), rise_of("cost", 1.3), True),
        (rise_of("cost", 1.2), rise_of("cost", 4), False),
        (rise_of("cost", 1.2), rise_of("latency", 1.2), False),
        (None, Loss(must_pass=["c1"]), False),
        (Loss(must_pass=["c1", "c2"]), Loss(must_pass=["c1"]), True),
        (Loss(cases=["x", "y"]), Loss(cases=["y"]), True),
        (Loss(cases=["x", "y"]), Loss(cases=["y", "z"]), False),
        (None, Loss(cases=["c1", "c2"]), True),
        (None, Loss(measure="pass rate", size=0.1, margin=0.08), True),
        (None, Loss(measure="pass rate", size=0.2, margin=0.08), False),
    ],
)
def test_a_label_covers_a_finding_only_as_far_as_it_was_reported(was, now, is_covered):
    then = verdict_on(*TEN)
    then.findings += [finding(was)] if was else []
    assert covers(label_on(then), verdict_on(*TEN), finding(now)) is is_covered


def test_another_changes_warning_does_not_stop_an_accepted_drop_from_landing():
    verdict = verdict_on(*TEN)
    assert covers(landed(verdict), verdict, finding(rise_of("cost", 4)))
    assert not covers(landed(verdict), verdict, finding(Loss(must_pass=["c1"]), "fail"))


def test_a_label_covers_a_finding_that_was_stored_in_earlier_words():
    def loosening(rest):
        text = f"This change loosens `gate.fail` from 0.08 to {rest}."
        return Finding(level="warn", cause="test", text=text)

    then, now = verdict_on(*TEN), verdict_on(*TEN)
    then.findings.append(loosening("0.2; the base's limits were applied"))
    assert covers(label_on(then), now, loosening("0.2, but the base's limits were applied"))
    assert not covers(label_on(then), now, loosening("0.5, but the base's limits were applied"))
