"""What a view shows of answers, cases, labels and edits is what happened."""

import json
import re
from importlib.resources import files
from operator import mul

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_rgb

from regress.checks.structure import mismatch
from regress.records.case import Sample, ToolCall
from regress.records.items import name_item
from regress.records.state import State
from regress.records.summary import summarize
from regress.records.target import CheckRecord
from regress.records.verdict import Count, Shift
from regress.report import culprits, labels
from regress.report.check_rows import list_check_rows
from regress.report.formats import badge, html
from regress.report.text import answer, diff, style
from regress.report.view import Report
from tests.support.blame import HARM, changed, wrong_when
from tests.support.graded import BETTER, HELPFUL, Assistant, Story
from tests.support.model import completion, system_prompt
from tests.support.panels import Panel
from tests.support.project import Project, breaking
from tests.support.runs import LONG, judged, made_case, made_run, report_of, scored
from tests.support.views import texts

NO_CONTROLS = {"controls": 0}


def seen(text):
    return " ".join(re.sub("[\u200b-\u200d\u0301]", "", text).split())


def compared(before, after):
    """A report in which one case went from the first sample to the second."""
    runs = (
        made_run(name, [made_case("c", {"input": "When?"}, *[sample] * 6)])
        for name, sample in (("old", before), ("new", after))
    )
    return report_of(*judged(*runs))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('{"minutes": 15}', '{"minutes": "15"}'),
        ('{"a": 1}', '```json\n{"a": 1}\n```'),
        ('{"a": 1}', '{"a":1}'),
        ('{"a": 1}', '{"a": 1.0}'),
        ('{"a": true}', '{"a": "true"}'),
        ('{"a": null}', '{"a": "null"}'),
        ('{"a": null, "b": 1}', '{"b": 1}'),
        ('{"a": ["x"]}', '{"a": "x"}'),
        ('{"a": {"b": 1}}', '{"a": "{\\"b\\": 1}"}'),
        ('{"a": 1, "b": 2}', '{"b": 2, "a": 1}'),
        ('{"a": 1}', "a: 1"),
        ('["a", "b"]', "a, b"),
        ("yes", "yes\n"),
        ("a b", "a\u00a0b"),
        ("yes", "y\u200des"),
        ("caf\u00e9", "cafe\u0301"),
        ("", " "),
        (f"{LONG}end", f"{LONG}end "),
        (f"{LONG[:500]}{'a ' * 900}", f"{LONG[:500]}{'b ' * 900}"),
    ],
    ids=range(19),
)
@pytest.mark.parametrize("is_call", [False, True])
def test_two_answers_that_differ_never_look_the_same(old, new, is_call):
    samples = (
        Sample(output="", tool_calls=[ToolCall(name="wait", arguments=text)])
        if is_call
        else Sample(output=text)
        for text in (old, new)
    )
    pair = diff.AnswerPair(*map(answer.of_sample, samples))
    for sides in (pair.lines(80), pair.markdown(200), [Panel(x).text for x in pair.html()]):
        assert seen(sides[0]) != seen(sides[1])


@settings(max_examples=150, deadline=None, derandomize=True)
@given(*[st.text(alphabet='1a" \n\t\u200b,[]', max_size=6)] * 2)
def test_any_two_short_replies_can_be_told_apart(old, new):
    pair = diff.AnswerPair(*(answer.of_sample(Sample(output=text)) for text in (old, new)))
    assert (len(set(pair.lines(80))) == 2) == (old != new)


def test_a_change_of_type_is_in_every_view_beside_other_changes():
    old, new = ({"minutes": 15, "note": "a"}, {"minutes": "15", "note": "b"})
    report = compared(scored(json.dumps(old), "x", True), scored(json.dumps(new), "x", False))
    for view, text in texts(report).items():
        assert re.search(r'minutes: +" *15 *"', text), view
    assert json.dumps(new) in texts(report)["report"].partition("Raw text")[2]


@pytest.mark.parametrize(
    ("expected", "given", "said"),
    [
        (15, "15", '"15", not 15'),
        (None, "None", '"None", not null'),
        (True, 1, "1, not true"),
        ("a", "a ", '"a ", not "a"'),
        ("Paris", "Lyon", "Lyon, not Paris"),
    ],
)
def test_a_reason_tells_its_two_values_apart(expected, given, said):
    assert mismatch({"x": expected}, {"x": given}) == f"$.x is {said}"


def test_reasoning_that_was_taken_out_is_said_to_be(project, model):
    project.run()
    reply = completion('<think>Hm.</think>{"label": "maybe", "summary": ""}')
    model.intercept = lambda request: reply if "Think" in system_prompt(request) else None
    run = project.stored(project.run(prompt="Think."))
    shown = texts(Report(run.suite, run.verdict, run))
    for view in ("comment", "terminal", "report", "junit"):
        assert "now (reasoning left out)" in shown[view].lower(), view
        assert "before (reasoning" not in shown[view].lower(), view


@pytest.mark.parametrize("edits", ["{}", "Be kind.\nBe brief.\n{}"])
def test_every_case_that_fell_is_listed_and_blamed(tmp_path, edits):
    prompts = ["", edits.format(breaking(*range(24), word="curt"))]
    story = Story(tmp_path, [HELPFUL], prompts, cases=30, gate=NO_CONTROLS)
    assert len(story.results[-1]["culprits"][0]["cases"]) == 24
    shown = texts(story.report())
    for view, text in shown.items():
        assert "harmed 24 cases" in text, view
    for view in ("comment", "terminal", "report", "junit"):
        assert shown[view].count("averaged 5 before, 3 now") >= 24, view
        assert shown[view].count("It gives no steps") >= 24, view


def test_cases_that_a_score_broke_are_listed_worst_first():
    check = CheckRecord(name="tone", type="judge", mean={"warn": 0.25, "fail": 0.5})

    def run(name, grades):
        samples = ([scored(name, "tone", grade > 3, value=grade)] * 6 for grade in grades)
        cases = [made_case(f"c{n}", {"input": n}, *each) for n, each in enumerate(samples)]
        return made_run(name, cases, [check])

    report = report_of(*judged(run("old", [5, 5, 5]), run("new", [3, 1, 2])))
    assert [change.id for change in report.losses[0].changes] == ["c1", "c2", "c0"]


def test_a_passing_pairwise_run_shows_its_losses_and_which_answer_is_first(tmp_path):
    prompts = [breaking(*range(1, 9), word="curt"), "curt 0"]
    report = Story(tmp_path, [BETTER], prompts, gate=NO_CONTROLS).report()
    assert report.verdict.status == "pass"
    for view in ("comment", "terminal", "report"):
        assert "question 0" in texts(report)[view], view
        assert "first is the old answer, second the new" in texts(report)[view], view


def test_a_pairwise_reason_is_the_one_given_with_the_old_answer_first(tmp_path):
    class Explaining(Assistant):
        def respond(self, request):
            reply = super().respond(request)
            if not system_prompt(request).startswith("Compare"):
                return reply
            winner = json.loads(reply.body["choices"][0]["message"]["content"])["winner"]
            return completion(json.dumps({"reason": f"The {winner} wins.", "winner": winner}))

    with Explaining() as model:
        project = Project(tmp_path, model, 4)
        project.suite(checks=[BETTER], gate=NO_CONTROLS)
        project.run()
        run = project.stored(project.run(prompt="curt 0"))
    assert run.cases[0].samples[0].scores["better"].reason.endswith("The first wins.")


def test_each_wrong_answer_is_shown_as_itself():
    check = CheckRecord(name="label", type="equals")
    given = ["spam", "spam", "other", "YES", "No", "", "yes", "yes"]
    cases = [
        made_case(f"c{n}", {"input": n}, scored(x, "label", x == label, expected=label, actual=x))
        for n, (label, x) in enumerate([*(("yes", x) for x in given), ("no", "no")])
    ]
    [found] = labels.find_breakdowns(made_run("run", cases, [check]), None, None)
    assert {m.answered: m.now for m in found.mistakes} == {
        "spam": 2,
        "other": 1,
        '"YES"': 1,
        "no": 1,
        "(an empty answer)": 1,
    }


@pytest.fixture
def markdown_project(project):
    project.suite(prompt="prompt.md", gate=NO_CONTROLS)
    return project


@pytest.mark.parametrize("second", [f"Then {breaking(5, 6, 7)}.", "Be very kind."])
def test_a_line_with_two_edits_is_shown_once_as_each_version_had_it(markdown_project, second):
    old, new = "Be brief. Be kind.", f"Be brief and {HARM} now. {second}"
    sides = (f"Label it.\n{line}\nThank you.\n" for line in (old, new))
    _, blame = changed(markdown_project, *sides, "prompt.md")
    [edit] = culprits.list_edits(blame)
    assert (edit.diff.changed("removed"), edit.diff.changed("added")) == ([old], [new])
    if "kind" in second:
        assert f"became `brief and {HARM} now.`" in edit.caption
        assert blame.culprits[0].was == ["Be brief. Be very kind."]
    else:
        assert "harmed 7 cases" in edit.caption


@pytest.mark.parametrize(("added", "neighbour"), [("", 2), ("Hello there.\nGood day.\n", 4)])
def test_a_removed_line_is_named_by_its_own_number(markdown_project, model, added, neighbour):
    wrong_when(model, lambda request: "Never guess" not in system_prompt(request))
    old = "Label it.\nBe kind.\nNever guess.\nThank you.\n"
    new = added + old.replace("Never guess.\n", "")
    result, blame = changed(markdown_project, old, new, "prompt.md")
    assert culprits.describe_place(blame.culprits[0]).endswith("removed line 3 of the old file")
    assert "the removal of line 3" in blame.text
    assert result["culprits"][0]["lines"] == [neighbour, neighbour]


@pytest.mark.parametrize(
    "values",
    [
        {"input": f"{LONG}Is it refunded?"},
        {"input": {"context": LONG, "question": "Is it refunded?", "notes": LONG}},
        {"input": [{"role": "user", "content": f"{LONG}Is it refunded?"}]},
    ],
)
def test_a_long_input_keeps_its_question(values):
    case = made_case("c", values)
    shown = answer.of_input(case, made_run("run", [case]))
    unfolded = re.sub(r"(?s)<details.*?</details>", "", shown.html())
    for text in (shown.line(76), shown.markdown(120), unfolded):
        assert "Is it refunded?" in text
    assert len(shown.line(76)) <= 76


@pytest.mark.parametrize("is_fixed", [False, True])
def test_the_report_marks_the_right_answer_as_the_better_one(is_fixed):
    samples = [scored(f"It takes {n} days.", "x", n == 14) for n in (14, 30)]
    report = compared(*(samples[::-1] if is_fixed else samples))
    page = html.render(report, report.run).decode()
    marks = re.findall(r'<div class="(\w+)"><div class="muted">.*?<mark>(\d+)', page)
    assert dict(marks) == {"better": "14", "worse": "30"}


def test_a_pytest_results_source_is_not_called_expected():
    values = {"expected": "assert ask(question) == answer"}
    case = made_case("test_refund", values, scored(None, "assertions", False, reason="It was late"))
    run = made_run("run", [case], kind="harness", settings={"type": "pytest"})
    for view, text in texts(Report(run.suite, run.verdict, run)).items():
        assert "expected" not in text.lower(), view


def test_a_case_that_was_not_scored_is_not_counted_as_failing():
    samples = [scored("no", "x", False)] * 2 + [Sample(error="no readable verdict")] * 3
    run = made_run("run", [made_case(f"c{n}", {"input": n}, s) for n, s in enumerate(samples)])
    shown = texts(Report(run.suite, run.verdict, run))
    for view in ("comment", "report"):
        assert "2 cases not passing" in shown[view], view
        assert "3 cases not scored" in shown[view], view
    assert "Not passing (2): c0, c1\nNot scored (3): c2, c3, c4" in shown["terminal"]


def test_items_stand_under_their_checklist_and_an_unused_check_has_no_figures():
    report = compared(scored("a", "x", True), scored("b", "x", False))
    counts = {"list": (4, 1, 4), "steady": (4, 4, 4), "gained": (3, 4, 4), "lost": (4, 1, 4)}
    report.verdict.comparison.checks = [
        Shift(
            name=name if name in ("list", "unused") else name_item("list", name),
            before=Count(passed=before, total=total),
            after=Count(passed=after, total=total),
        )
        for name, (before, after, total) in (counts | {"unused": (0, 0, 0)}).items()
    ]
    for view in ("comment", "terminal", "report"):
        text = texts(report)[view]
        assert re.search(r"(?s)list.*lost.*gained.*steady.*unused\W+applied to no case", text), view
        assert not re.search(rf"\b0/0|{name_item('list', '')}", text), view
    kept = list_check_rows(report.verdict.comparison.checks, 2)
    assert [row.name for row in kept] == ["list", "lost"]


def contrast(*colours):
    def luminance(colour):
        parts = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in colour)
        return sum(map(mul, (0.2126, 0.7152, 0.0722), parts))

    darker, lighter = sorted(luminance(to_rgb(colour)) for colour in colours)
    return (lighter + 0.05) / (darker + 0.05)


def tinted(ground, tone, share):
    return [a + (b - a) * share for a, b in zip(to_rgb(ground), to_rgb(tone), strict=True)]


@pytest.mark.parametrize("theme", [0, 1], ids=["light", "dark"])
def test_text_in_the_report_has_enough_contrast(theme):
    report = compared(scored("a", "x", True), scored("b", "x", False))
    page = html.render(report, report.run).decode()
    blocks = re.findall(r":root \{(.*?)\}", page)[: theme + 1]
    colours = dict(re.findall(r"--(\w+): (#\w+)", " ".join(blocks)))
    for ground in (colours["page"], colours["card"]):
        for text in ("ink", "muted", "better", "worse"):
            assert contrast(colours[text], ground) >= 4.5, text
        assert contrast(colours["muted"], tinted(ground, style.AMBER, 0.16)) >= 4.5
        for tone in ("better", "worse"):
            # The fullest cell of a matrix has the strongest tint.
            assert contrast(colours["ink"], tinted(ground, colours[tone], 0.52)) >= 4.5


@pytest.mark.parametrize(("theme", "ground"), [(0, "#f6f8fa"), (1, "#161b22")])
def test_text_in_the_dashboard_has_enough_contrast(theme, ground):
    css = (files("dashboard") / "style.css").read_text()
    inks = re.findall(r"(?:color|--ink|--link|--muted): light-dark\((#\w+), (#\w+)\)", css)
    assert min(contrast(ink[theme], ground) for ink in inks) >= 4.5


@pytest.mark.parametrize("status", ["pass", "warn", "fail"])
def test_text_in_the_badge_has_enough_contrast(status):
    run = made_run("run", [made_case("c", {"input": 1}, scored("a", "x", True))])
    run.verdict.status = status
    fills = re.findall(r'fill="(#\w+)"', badge.render(State([summarize(run)])).decode())
    assert min(map(contrast, fills[::2], fills[1::2])) >= 4.5
