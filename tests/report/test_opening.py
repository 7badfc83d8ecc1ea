"""How every view opens, and what it folds or leaves out."""

from dataclasses import replace

import pytest

from regress.records.items import name_item
from regress.records.run import Origin
from regress.records.target import CheckRecord
from regress.records.verdict import Blame, Culprit, Finding, ScoreShift, method_note, note, rise_of
from regress.report.formats import html, json_result, markdown, slack, terminal
from regress.verdict.conclusion import conclude
from regress.verdict.sentences import no_longer_meets, score_fell
from tests.support.runs import judged, made_case, made_run, report_of, scored

CAUSE = "This edit caused it: line 3 of `prompt.md`."


def report_losing(lost, event="pull_request"):
    """Of 60 cases, the first 15 are about billing."""

    def run(name, lost):
        cases = [
            made_case(
                f"c{n}",
                {"input": n},
                scored("", "topic", n >= lost),
                slices={"team": "billing" if n < 15 else "other"},
            )
            for n in range(60)
        ]
        return made_run(name, cases, [CheckRecord(name="topic", type="equals")], system=name)

    base, new = judged(run("old", 0), run("new", lost))
    new.origin = Origin(event=event)
    return report_of(base, new)


def with_blame(report):
    culprit = Culprit(what="a line", file="prompt.md", lines=(3, 3), now=["new"], cases=["c0"])
    report.verdict.blame = Blame(culprits=[culprit], text=CAUSE)
    return report


def test_a_failure_opens_with_what_broke_why_and_what_to_do():
    what, why, step = with_blame(report_losing(12)).opening
    assert what.startswith("Regression: 12 cases broke")
    assert why == CAUSE
    assert step.startswith("Undo that edit, or add the label `regression-accepted`")


@pytest.mark.parametrize(
    "view",
    [
        markdown.render,
        lambda report: "\n".join(terminal.render(report)),
        lambda report: str(slack.render(report)[1]),
        lambda report: html.render(report, report.run).decode(),
    ],
)
def test_every_view_opens_the_same_way_and_says_each_part_once(view):
    text = view(with_blame(report_losing(12)))
    parts = ("12 cases broke", "This edit caused it", "Undo that edit", "The guilty edit")
    assert [text.count(part) for part in parts] == [1, 1, 1, 1]
    assert sorted(parts, key=text.index) == list(parts)


@pytest.mark.parametrize(
    ("event", "step"),
    [
        ("local", "Fix the change, or run again with `--accept` to accept the drop."),
        ("merge_group", "Fix the change."),
    ],
)
def test_the_next_step_is_one_that_the_event_allows(event, step):
    assert report_losing(12, event).opening[1:] == ["This follows a change to the prompt.", step]


def test_a_pass_opens_with_its_headline_alone():
    report = report_losing(0)
    assert report.opening == ["No regression: 60/60 pass, as before."]


def test_a_warning_about_cost_says_what_to_decide_after_the_gain_that_it_bought():
    report = report_losing(0)
    dearer = Finding(level="warn", cause="change", text="It costs more.", loss=rise_of("cost", 1))
    comparison = report.verdict.comparison
    verdict = conclude(report.run, [dearer], comparison, gained=True)
    assert replace(report, verdict=verdict).opening[1:] == [
        "Decide whether the change is worth that rise."
    ]


def test_method_is_folded_and_what_went_untested_is_not():
    report = report_losing(12).noting(method_note("A seed.")).noting(note("Not tested."))
    shown, _, folded = markdown.render(report).partition("<summary>How this was measured")
    assert "Not tested." in shown.partition("<details>")[0]
    for words in ("A seed.", "95% interval"):
        assert (words in shown, words in folded) == (False, True)


def test_notes_that_do_not_apply_beside_a_proven_edit_are_left_out():
    report = report_losing(12).noting(
        Finding(level="note", text="No wording.", folded_as="wordings")
    )
    assert "No wording." in markdown.render(report)
    comment = markdown.render(with_blame(report))
    assert "No wording." not in comment
    assert "This suite" not in comment


def test_a_group_is_named():
    texts = [finding.text for finding in report_losing(12).open_findings]
    assert texts == ["`billing` cases fell by 80 points (15 cases, grouped by `team`)."]


def test_a_pairwise_loss_of_every_case_is_said_so():
    shift = ScoreShift(name="better", is_preference=True, before=0, after=-1, delta=-1, p_value=0)
    assert score_fell(shift, "stored") == "the old answer won every case on `better`"


@pytest.mark.parametrize(
    ("item", "words"),
    [
        ("Asks for the audience first.", "no longer `asks for the audience first`"),
        ("Prices are in euros.", "no longer meets `Prices are in euros`"),
    ],
)
def test_a_lost_item_reads_as_part_of_the_sentence(item, words):
    assert no_longer_meets(["3"], name_item("expect", item)) == f"case `3` {words}"


def test_an_interval_that_would_deny_a_proven_drop_is_left_out():
    report = report_losing(12)
    assert "95% interval" in markdown.render(report)
    report.verdict.comparison.interval, report.verdict.comparison.p_value = (-0.8, 0.13), 0.0001
    assert report.facts()[0] == "The pass rate changed by \N{MINUS SIGN}20.0 points (p < 0.001)."


def test_json_lists_cases_in_the_golden_sets_order_however_the_views_list_them():
    report = report_losing(12)
    report.verdict.comparison.broken.reverse()
    assert json_result.render(report)["broken"] == [f"c{n}" for n in range(12)]
