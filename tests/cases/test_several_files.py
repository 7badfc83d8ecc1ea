"""A golden set that is a list of files."""

import pytest

from regress.files.access import FolderFiles
from regress.records.errors import UsageError
from regress.records.run import Overrides
from regress.suite.load import load_suite

CSV = "question,expected\ncafé,yes\ntea,no\n"
PNG = b"\x89PNG\r\n\x1a\n"


def load(project, files, **keys):
    for path, content in files.items():
        project.write(path, content)
    project.suite(dataset=[path for path in files if not path.endswith(".png")], **keys)
    return load_suite(FolderFiles(project.folder), "regress.yaml", Overrides())


def test_a_second_file_adds_its_cases_and_moves_no_id_even_if_it_repeats_an_input(project):
    alone = load(project, {"a.csv": CSV}).cases
    both = load(project, {"a.csv": CSV, "b.yaml": "- {question: tea, expected: no}"}).cases
    assert both[:2] == alone
    assert len({case.id for case in both}) == 3


def test_the_encoding_is_for_files_of_the_first_kind(project):
    files = {"a.csv": CSV.encode("cp1252"), "b.yaml": "- {question: thé, expected: no}"}
    cases = load(project, files, encoding="cp1252").cases
    assert [case.get("question") for case in cases] == ["café", "tea", "thé"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "`dataset` is an empty list"),
        ({"a.csv": CSV, "b.yaml": "- {text: milk, expected: no}"}, "b.yaml has no such column"),
        (
            dict.fromkeys(["a.csv", "b.csv"], "id,question,expected\n1,tea,no\n"),
            "b.csv, line 2: the id '1' is already used at .*a.csv, line 2",
        ),
        (
            dict.fromkeys(["a/set.csv", "b/set.csv"], "question,expected\n1.png,no\n")
            | {"a/1.png": PNG + b"a", "b/1.png": PNG + b"b"},
            "could be .*a/1.png or .*b/1.png",
        ),
    ],
)
def test_files_that_do_not_fit_together_are_refused(project, files, message):
    with pytest.raises(UsageError, match=message):
        load(project, files)
