"""The pieces that every page shares: an answer, a difference, a name and the labels."""

import json
import re
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regress.records.case import Sample, ToolCall
from regress.records.summary import summarize
from regress.report import labels
from regress.report.text import answer, diff, names
from regress.verdict.target_changes import summary_changes
from tests.support.runs import LONG, intents, made_run

quick = settings(max_examples=60, deadline=None, derandomize=True)
texts = st.text(alphabet="ab .\n<上", max_size=60)


def open_text(html):
    return unescape(re.sub(r"<[^>]+>", "", re.sub(r"(?s)<details.*?</details>", "", html)))


def test_tool_arguments_and_json_read_as_fields():
    call = ToolCall(name="weather", arguments=json.dumps({"city": "上海"}))
    shown = answer.of_sample(
        Sample(output='{"answer": "Hi", "sources": ["a", "b"]}', tool_calls=[call])
    )
    assert shown.plain == "answer: Hi\nsources: [a, b]\nCalls weather:\n  city: 上海"
    assert shown.line(80) == "answer: Hi · sources: [a, b] · weather(city: 上海)"


def test_a_chat_reads_as_turns_with_its_images_by_name():
    image = {"type": "image_url", "image_url": {"url": f"[image cat.png #{'a' * 16}]"}}
    chat = [
        {"role": "user", "content": [{"type": "text", "text": "What is it?"}, image]},
        {"role": "assistant", "content": "A <cat>"},
    ]
    shown = answer.of_value(json.dumps(chat))
    assert shown.plain == "User:\n  What is it?\n  [image cat.png]\nAssistant: A <cat>"
    assert "A &lt;cat&gt;" in shown.html()


@pytest.mark.parametrize(
    ("sample", "said"),
    [
        (Sample(passed=False, output=" "), "(an empty reply)"),
        (Sample(passed=False), "(the text was not stored)"),
        (Sample(error="timeout"), "(no reply)"),
    ],
)
def test_an_answer_with_no_text_says_why(sample, said):
    assert answer.of_sample(sample).line(40) == said


@quick
@given(
    st.recursive(
        st.none() | texts | st.integers() | st.sampled_from(["text", "image_url"]),
        lambda inner: (
            st.lists(inner, max_size=3)
            | st.dictionaries(st.sampled_from(["role", "content", "type", "tool_calls"]), inner)
        ),
    )
)
def test_any_value_can_be_shown_and_stays_text(value):
    shown = answer.of_value(value)
    assert set(re.findall(r"<(\w*)", shown.html().replace("</", "<"))) <= {"div", "span"}
    assert "\n" not in shown.markdown(50)


def test_a_long_answer_is_folded_and_whole():
    html = answer.of_value(LONG + "The end.").html()
    assert "The end." in html
    assert len(open_text(html)) <= answer.OPEN_CHARACTERS


@pytest.mark.parametrize("start", [LONG, LONG.replace("\n", " ")])
def test_two_long_answers_show_the_passage_that_differs(start):
    pair = diff.AnswerPair(*(answer.of_value(f"{start}It takes {n} days.") for n in (14, 30)))
    before, now = pair.html()
    assert re.findall("<mark>(.*?)</mark>", before + now) == ["14", "30"]
    assert len(open_text(now)) < 150
    assert start[:200] in now
    assert "**`30`**" in pair.markdown(400)[1]
    assert "30 days" in pair.lines(60)[1]
    assert "unchanged characters" in pair.html(300)[1]
    assert len(pair.html(300)[1]) < 400


def test_an_answer_that_lost_its_end_is_shown_at_its_end():
    pair = diff.AnswerPair(
        answer.of_value(f"{LONG}Last.\nRegards"), answer.of_value(f"{LONG}Last.")
    )
    assert [line[-7:] for line in pair.lines(60)] == ["Regards", ". Last."]


@quick
@given(texts, texts)
def test_a_difference_holds_both_texts_whole(old, new):
    found = diff.between(old, new)
    assert "".join(piece.text for piece in found.side("removed")) == old
    assert "".join(piece.text for piece in found.side("added")) == new
    assert bool(found) == (old != new)


def test_a_brief_difference_counts_what_it_leaves_out():
    found = diff.of_lines(["top"], ["top", *map(str, range(50))])
    assert list(map(str, found.brief(2, 80))) == ["  top", "+ 0", "+ 1", "  … 48 more lines"]


def test_runs_are_named_by_what_differs():
    def named(*targets):
        runs = [summarize(made_run(f"run{i}", [], **target)) for i, target in enumerate(targets)]
        return list(names.of_runs(runs).values())

    assert named({"model": "small"}, {"model": "large"}) == ["small", "large"]
    assert named({}, {"params": {"temperature": 1}}) == ["prompt.md", "temperature 1"]
    assert named({}, {}) == ["prompt.md (1 of 2)", "prompt.md (2 of 2)"]


def test_summaries_tell_that_the_parameters_or_the_code_changed():
    old = summarize(made_run("a", [], sources="1"))
    new = summarize(made_run("b", [], sources="2", params={"temperature": 1}))
    assert summary_changes(old, new) == ["the parameters", "the code"]
    earlier = old.model_copy(update={"params": None, "target_parts": None})
    assert summary_changes(earlier, new) == ["the target's settings or code"]


def test_long_ids_lose_the_start_that_they_share():
    ids = [f"evals/support/test_refunds.py::test_refund[{name}]" for name in ("euro", "yen")]
    short = list(names.short_ids([*ids, "x"]).values())
    assert short == ["…test_refund[euro]", "…test_refund[yen]", "x"]


def test_a_test_keeps_its_name_whatever_its_parameters():
    tests = ("test_refund_policy_is_quoted", "test_tone")
    ids = [f"evals/test_bot.py::{t}[{LONG[:70]} {n} {LONG[:30]}]" for t in tests for n in "ab"]
    for some in (ids, ids[:2]):
        for whole, short in names.short_ids(some).items():
            assert short.startswith(f"…{whole.partition('::')[2].partition('[')[0]}[")
            assert len(short) <= 50


@quick
@given(st.lists(st.text(alphabet="ab/", max_size=30)))
def test_no_two_short_ids_are_alike(ids):
    assert len(set(names.short_ids(ids, 8).values())) == len(set(ids))


@pytest.mark.parametrize("sliced", [False, True])
def test_every_label_is_listed_worst_first_and_new_mistakes_are_told_from_old(sliced):
    base, run = intents(sliced=sliced)
    [found] = labels.find_breakdowns(run, run.verdict.comparison, base)
    deltas = [label.delta for label in found.labels]
    assert (len(deltas), deltas) == (77, sorted(deltas))
    assert {i for x in found.labels for i in x.broken} == set(run.verdict.comparison.lost)

    def wrong(side):
        failed = (case for case in side.cases if not case.pass_rate)
        return {(case.values["intent"], case.samples[0].output) for case in failed}

    new = [(m.expected, m.answered) for m in found.mistakes if m.is_new]
    assert set(new) == wrong(run) - wrong(base)
    assert all(mistake.is_new for mistake in found.mistakes[: len(new)])
    assert len(found.mistakes) == len(wrong(run) | wrong(base))


def test_an_added_passage_begins_at_its_own_first_line():
    example = ["[Example]", "input: a", "confidence: 0.9"]
    added = ["[Example]", "input: b", "confidence: 0.9"]
    found = diff.of_lines(["old", *example], ["new", *example, *added])
    assert found.changed("added") == ["new", *added]
    assert (
        diff.of_lines(["old", *example, *added], ["new", *example]).changed("removed")[1:] == added
    )


def test_an_edit_far_into_a_long_line_needs_no_scrolling():
    start, end = "Be exact about each entry. " * 8, " days." + " Be kind to everyone." * 6
    block = diff.between(f"{start}Refunds take 14{end}", f"{start}Refunds take 30{end}")
    _, *rows, _ = block.markdown(15, 400).splitlines()
    assert [row[0] for row in rows] == ["-", "-", "+", "+"]
    assert rows[2].startswith("+ …about each entry. Refunds take 30 days.")
    assert max(map(len, rows)) <= 102
