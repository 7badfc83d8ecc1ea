"""Golden sets, as people save them."""

import csv
import io
import json
from datetime import datetime

import openpyxl
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from regress.cases.dataset import read_records, to_cases
from regress.files.access import Files, FolderFiles
from regress.records.errors import UsageError
from tests.support.project import SHARED, needs_shared

ROWS = [
    {"id": "007", "question": 'Line one\nsays "no", twice\u2028so; 否', "expected": "no"},
    {"id": "b", "question": "2024-01-05", "expected": ""},
]
CLEAN = 'id,question,expected\n007,"Line one\nsays ""no"", twice\u2028so; 否",no\nb,2024-01-05,\n'


class OneFile(Files):
    def __init__(self, content):
        self.content = content if isinstance(content, bytes) else content.encode()

    def read(self, path):
        return self.content

    def show(self, path):
        return path

    def under(self, folder):
        return []


def load(name, content, wanted=("question",), **options):
    return to_cases(read_records(OneFile(content), name, wanted, **options), name, name, "question")


def table(cases):
    return [{column: case.get(column) for column in ROWS[0]} for case in cases]


def delimited(rows, delimiter=",", ending="\n"):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator=ending).writerows(
        [rows[0], *(row.values() for row in rows)]
    )
    return out.getvalue()


def workbook(**sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        sheet["A4"].number_format = "000"
    book.save(out)
    return out.getvalue()


SHEET = [
    ["Golden set"],
    [],
    list(ROWS[0]),
    [7, ROWS[0]["question"], "no"],
    ["b", datetime(2024, 1, 5)],
]


@pytest.mark.parametrize("wanted", [("question",), ()])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CLEAN),
        ("a.CSV", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("a.csv", CLEAN.replace("\n", "\r")),
        ("a.csv", delimited(ROWS, ";")),
        ("a.csv", "sep=;\n" + delimited(ROWS, ";")),
        ("a.csv", "Golden set,,\nExported on Monday, by the team\n\n" + CLEAN),
        ("a.csv", "\n,,\n" + CLEAN.replace("\nb,", "\n\n , ,\nb,") + ",,\n"),
        ("a.csv", CLEAN.removesuffix(",\n")),
        ("a.csv", CLEAN.replace("id,question,expected", " ID ,Question\u00a0,EXPECTED,")),
        ("a.csv", CLEAN.replace("id,question,expected\n007,", "id, question, expected\n007, ")),
        ("a.tsv", delimited(ROWS, "\t")),
        ("a.json", "\ufeff" + json.dumps(ROWS)),
        ("a.json", json.dumps({"version": 2, "tags": ["x"], "cases": ROWS})),
        ("a.jsonl", "\r\n\r\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)),
        (
            "a.yaml",
            '- id: 007\n  question: |-\n    Line one\n    says "no", twice\u2028so; 否\n'
            "  expected: no\n- {id: b, question: 2024-01-05, expected: ''}",
        ),
        ("a.yaml", yaml.safe_dump_all([*ROWS, None], explicit_start=True)),
        ("a.yaml", yaml.safe_dump_all([[row] for row in ROWS])),
        ("a.json", json.dumps({"data": {"cases": ROWS}})),
        ("a.xlsx", workbook(cases=SHEET)),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 8 else "",
)
def test_every_form_gives_the_same_cases(name, content, wanted):
    assert table(load(name, content, wanted)) == ROWS


cell = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r"), max_size=12)
rows = st.lists(st.tuples(cell, cell), min_size=1, max_size=5).map(
    lambda pairs: [{"id": f"c{n}", "question": q, "expected": e} for n, (q, e) in enumerate(pairs)]
)


@given(
    rows,
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\ufeff", "A title\n\n"]),
)
def test_any_table_survives_the_round_trip(written, delimiter, ending, opening):
    assert table(load("a.csv", opening + delimited(written, delimiter, ending))) == written


@given(rows, st.booleans())
def test_any_json_or_yaml_survives_the_round_trip(written, escaped):
    lines = "\n".join(json.dumps(row, ensure_ascii=escaped) for row in written)
    assert table(load("a.jsonl", lines)) == written
    assert table(load("a.yaml", yaml.safe_dump(written))) == written


@given(
    st.sampled_from(["a.csv", "a.json", "a.jsonl", "a.yaml", "a.xlsx"]),
    st.binary(max_size=30) | st.text('[]{}-:,"&*!a1\n ', max_size=30),
)
def test_anything_loads_or_is_refused_by_name(name, content):
    try:
        outcome = f"{name} has {len(load(name, content))} cases"
    except UsageError as error:
        outcome = str(error)
    assert outcome.startswith(name)


@given(st.permutations([{"question": q, "expected": e} for q, e in ["ax", "by", "bz", "cx"]]))
def test_a_made_up_id_does_not_depend_on_position(shuffled):
    def ids(records):
        return {json.dumps(case.values): case.id for case in load("a.json", json.dumps(records))}

    assert ids(shuffled) == ids(sorted(shuffled, key=str))
    assert len(set(ids(shuffled).values())) == 4


def test_yaml_keeps_what_was_typed_and_converts_only_json():
    [case] = load("a.yaml", "- {question: [1.10, 1.5, 3, 0x1F, 12:30, on, true, null, 1e3, 1_000]}")
    assert case.get("question") == [
        "1.10",
        1.5,
        3,
        "0x1F",
        "12:30",
        "on",
        True,
        None,
        "1e3",
        "1_000",
    ]


def test_another_encoding_can_be_named():
    assert table(load("a.csv", CLEAN.encode("utf-16"), encoding="utf-16")) == ROWS


def test_a_cell_can_hold_a_conversation():
    messages = [{"role": "user", "content": "Hi"}]
    assert (
        load("a.csv", delimited([{"question": json.dumps(messages)}]))[0].get("question")
        == messages
    )


def test_the_sheet_is_the_one_with_the_columns_or_must_be_named():
    assert table(load("a.xlsx", workbook(notes=[["Read me"]], cases=SHEET))) == ROWS
    twins = workbook(old=SHEET[:4], new=SHEET)
    with pytest.raises(UsageError, match="Name one in `sheet`"):
        load("a.xlsx", twins)
    assert table(load("a.xlsx", twins, sheet="new")) == ROWS


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv", CLEAN.encode("utf-16"), "not utf-8"),
        ("a.csv", "id,question\n".encode("utf-16-le"), "UTF-16"),
        ("a.csv", "id,question\n1,Hello, there\n", "line 2 has 3 cells"),
        ("a.csv", 'id,question\n1,"Never closed\n2,x\n', "line 2: a quoted cell"),
        ("a.csv", "Question,question\na,b\n", "two columns are named"),
        ("a.csv", "id,question\n", "no cases"),
        ("a.csv", "question\n" + "q\n" * 100_001, "more than 100,000 cases"),
        ("a.json", '{"a": 1}\n{"a": 2}', "name it .jsonl"),
        ("a.json", '{"train": [{"a": 1}], "test": [{"a": 1}]}', "several lists"),
        ("a.json", '{"a": [{"question": 1}], "b": [{"question": 2}]}', "several lists"),
        ("a.json", '{"question": {"0": "a", "1": "b"}}', "orient="),
        ("a.json", '[{"a": {"q": 1},\n"q": 1,\n"q": 2}]', "line 3: the key 'q' appears twice"),
        ("a.jsonl", '{"q": 1}\n{"q": {"b": 1, "b": 2}}', "line 2: the key 'b' appears twice"),
        ("a.jsonl", '{"q": -Infinity}', "-Infinity is not JSON"),
        ("a.yaml", "title: Ours\n---\nquestion: a", "between `---` lines"),
        ("a.json", "[" * 100 + "]" * 100, "64 deep"),
        ("a.json", "[" * 100_000, "64 deep"),
        ("a.jsonl", '{"a": 1}\n\n{"a": }', "line 3"),
        ("a.yaml", "[" * 100_000, "64 deep"),
        ("a.yaml", BOMB, "aliases expand"),
        ("a.yaml", "&a [*a]", "aliases expand"),
        ("a.yaml", "- !!python/name:os.system", "broken YAML"),
        ("a.yaml", "- {question: !!set {a}}", "broken YAML"),
        ("a.xlsx", "id,question", "not an xlsx workbook"),
        ("a.xls", "", "Save it as"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_what_is_ambiguous_or_past_a_limit_names_its_cause(name, content, words):
    with pytest.raises(UsageError, match=words):
        load(name, content)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as sparse:
        sparse.truncate(500_000_001)
    with pytest.raises(UsageError, match="500 MB"):
        read_records(FolderFiles(tmp_path), "big.csv")


@needs_shared
@pytest.mark.parametrize(
    ("path", "cases"),
    [
        ("golden-sets/chinese_homophonic.jsonl", 15),
        ("golden-sets/incidents.json", 53),
        ("golden-sets/library_faq.csv", 47),
        ("golden-sets/retail_chat.jsonl", 12),
        ("banking77_test.csv", 3080),
    ],
)
def test_public_golden_sets_need_only_a_model(project, path, cases):
    (project.folder / "regress.yaml").unlink()
    assert project.regress("init", "--dataset", SHARED / path, "--model", "model-a").code == 0
    assert f"is valid: {cases:,} cases" in project.regress("validate").out


def test_a_merged_cell_belongs_to_each_row_and_an_unsaved_formula_is_refused(project):
    book = openpyxl.Workbook()
    for row in (
        ["question", "expected"],
        ["question 1", "yes"],
        ["question 2"],
        ["question 3", "no"],
    ):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(project.folder / "set.xlsx")
    project.suite(dataset="set.xlsx")
    assert [case.values["expected"] for case in project.stored(project.run()).cases] == [
        "yes",
        "yes",
        "no",
    ]
    book.active["B4"] = "=B2"
    book.save(project.folder / "set.xlsx")
    assert "cell B4 has a formula with no saved value" in project.run().err


def test_stray_quotes_that_would_join_tab_separated_rows_are_refused(project):
    project.write("set.tsv", 'question\texpected\n"Big screen\tyes\nplain\tyes\nsize 15"\tyes\n')
    project.suite(dataset="set.tsv")
    assert "line 2: a quoted cell does not end cleanly" in project.run().err


def test_a_table_pasted_with_its_code_fence_has_no_extra_case(project):
    project.write("set.csv", "```csv\nquestion,expected\nquestion 1,yes\n```\n")
    project.suite(dataset="set.csv")
    assert project.run()["cases"] == 1


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ({"owners": [{"name": "Support"}], "rows": ROWS}, ["`rows`, and not `owners`"]),
        ({row["id"]: {k: v for k, v in row.items() if k != "id"} for row in ROWS}, []),
    ],
)
def test_the_suites_columns_find_the_cases(data, said):
    notices = []
    records = read_records(OneFile(json.dumps(data)), "a.json", ["question"], notices=notices)
    assert [record for _, record in records] == ROWS
    assert all(words in notice.text for words, notice in zip(said, notices, strict=True))


def test_nan_is_an_empty_cell_and_stays_as_typed_inside_text():
    [case] = load("a.jsonl", json.dumps({"question": "Is NaN a number?", "a": [float("nan")]}))
    assert case.values == {"question": "Is NaN a number?", "a": [None]}


@pytest.mark.parametrize(("name", "row"), [("a.csv", '"x\ny"\n'), ("a.jsonl", '{"q": 1}\n\n')])
def test_too_many_rows_are_refused_before_the_file_is_read_whole(monkeypatch, name, row):
    monkeypatch.setattr("regress.cases.dataset.MAX_CASES", 5)
    start = "question\n" if name == "a.csv" else ""
    assert len(read_records(OneFile(start + row * 5), name)) == 5
    monkeypatch.delattr(Files, "text")
    with pytest.raises(UsageError, match="more than 5 cases"):
        read_records(OneFile(start + row * 6), name)
