"""Reading a checklist's items, and its judge's reply."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regress.checks.checklist import read_items, read_marks
from regress.records.case import Case
from regress.records.errors import UsageError
from regress.suite.load import build_check

TWO = ["asks who, what and why", "is short"]


def checklist(items, **keys):
    return build_check({"type": "checklist", "items": items, **keys}, "here")


def texts(check, **cells):
    arguments = check.arguments(Case(id="c", values=cells))
    return arguments and [item.text for item in arguments["items"]]


@pytest.mark.parametrize(
    "cell",
    [
        TWO,
        [" asks who,  what\nand why ", TWO[1], "", None, TWO[1]],
        json.dumps(TWO),
        str(TWO),
        "\n".join(TWO),
        "\r\n\r\n".join(TWO) + "\r\n",
        *(f"{mark}{TWO[0]}\n  {mark}{TWO[1]}" for mark in ("- ", "* ", "•", "•\t", "- [ ] ")),
        f"1. {TWO[0]}\n2) {TWO[1]}\n3.",
    ],
)
def test_every_way_to_write_a_list_gives_the_same_items(cell):
    assert read_items(cell) == TWO


@pytest.mark.parametrize(
    "sentence", ["one, two; three", "-5 is the answer", "1.5 is the rate", "[Name] is not left in"]
)
def test_one_sentence_stays_whole(sentence):
    assert read_items(sentence) == [sentence]


@pytest.mark.parametrize(
    "cell", ['["one", "two"', "[“one”, “two”]", "['one' 'two']", [{"Says": "hello"}], [["a"]], True]
)
def test_a_cell_that_is_no_list_of_sentences_is_refused(cell):
    with pytest.raises(ValueError, match=r"JSON|not a sentence"):
        read_items(cell)


@pytest.mark.parametrize("cells", [{}, *({"expect": cell} for cell in ("", " \n", [], "[]", "- "))])
def test_a_case_with_no_items_is_skipped(cells):
    assert texts(checklist("{{ expect }}"), **cells) is None


def test_a_case_with_no_reference_is_still_judged():
    check = checklist("{{ expect }}", reference="{{ ideal }}", context="From {{ source }}")
    arguments = check.arguments(Case(id="c", values={"expect": TWO}))
    assert (len(arguments["items"]), arguments["reference"], arguments["context"]) == (
        2,
        None,
        None,
    )


def test_the_suites_own_items_may_read_columns():
    check = checklist(["is polite", "greets {{ name }}", "{{ more }}"])
    assert texts(check, name="Ada", more="- a\n- b") == ["a", "b", "greets Ada", "is polite"]
    assert texts(check, name="") == texts(check) == ["is polite"]


def test_a_cell_is_never_rendered():
    assert texts(checklist("{{ expect }}"), expect=["has no {{ name }}"]) == ["has no {{ name }}"]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"items": []}, "no items"),
        ({"items": [{"Says": "hello"}]}, "put quotes"),
        ({"items": TWO, "negate": True}, "no `negate`"),
        ({"items": TWO, "mean": {"fail": 0.1}}, "no `mean`"),
        ({"items": TWO, "rubric": "Good"}, "rubric"),
    ],
)
def test_settings_that_cannot_work_are_refused(keys, said):
    with pytest.raises(UsageError, match=said):
        checklist(**keys)


def entry(number, passed=True):
    return {"number": number, "reason": f"why {number}", "passed": passed}


@given(st.lists(st.booleans(), min_size=1, max_size=12), st.randoms())
def test_marks_are_matched_by_number(marks, random):
    entries = [entry(number, mark) for number, mark in enumerate(marks, 1)]
    random.shuffle(entries)
    found, reasons = read_marks({"items": entries}, len(marks))
    assert (list(found), reasons) == (marks, [f"why {n + 1}" for n in range(len(marks))])


@pytest.mark.parametrize(
    "entries",
    [
        None,
        [],
        [entry(1)],
        [entry(1), entry(1)],
        [entry(0), entry(1)],
        [entry(1), entry(2), entry(3)],
        [entry(1), entry(2, False), entry(2)],
        [entry(True), entry(2)],
        [entry(1), True],
        *([entry(1), entry(2, mark)] for mark in ("false", "yes", 1, None)),
    ],
)
def test_a_reply_without_one_mark_for_each_item_is_no_verdict(entries):
    with pytest.raises(ValueError, match=r"item|passed"):
        read_marks({"items": entries}, 2)


def test_the_schema_asks_for_as_many_marks_as_there_are_items():
    check = checklist(TWO)
    request = check.request("an answer", check.arguments(Case(id="c")), "a question")
    entries = request.schema["properties"]["items"]
    assert (entries["minItems"], entries["maxItems"]) == (2, 2)
