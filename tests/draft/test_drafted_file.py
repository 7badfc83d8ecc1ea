import json
import random
import re

import pytest
import yaml

from regress.draft.drafted_file import DraftedFile
from regress.files.access import FolderFiles
from regress.records.drafted import drafted_rule
from regress.records.errors import UsageError
from regress.records.run import Overrides
from regress.suite.load import load_suite

START = "# ours\nprompt: prompt.txt\nmodel: m\ninput: input\n"
EQUALS = '{type: equals, expected: "{{ expected }}"}'
BLOCK = (
    f"{START}dataset: golden.csv  # by hand\nchecks:\n  - {EQUALS}  # one\n\n# end\nrepeats: 1\n"
)
AS_DATA = yaml.safe_load(BLOCK)
LAYOUTS = {
    "block": BLOCK,
    "windows": "\ufeff" + BLOCK.replace("\n", "\r\n"),
    "old Mac": BLOCK.replace("\n", "\r"),
    "no last newline": f"{START}dataset:\n- golden.csv\nchecks:\n- {EQUALS}",
    "flow": f"{START}dataset: [golden.csv, ]  # by hand\nchecks: [{EQUALS}]\n",
    "block text": f"{START}dataset: golden.csv\n"
    "checks:\n  -\n    type: judge\n    rubric: |\n      Kind.\n",
    "json": json.dumps(AS_DATA),
    "json with tabs": json.dumps(AS_DATA, indent="\t"),
}


def load(folder, name="regress.yaml"):
    return load_suite(FolderFiles(folder), name, Overrides(model="m"), may_be_empty=True)


def open_file(folder, text=BLOCK, golden="input,expected\nhi,hello\n", prompt="Be kind."):
    (folder / "regress.yaml").write_bytes(text.encode())
    (folder / "golden.csv").write_text(golden)
    (folder / "prompt.txt").write_text(prompt)
    return DraftedFile(load(folder), "regress.yaml")


def add(file, text="Go away", column="input"):
    return file.add([file.make_record({column: text}, ["It is kind."], "Be kind.")])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_suite_file_only_gains_text(tmp_path, layout):
    file = open_file(tmp_path, LAYOUTS[layout])
    assert add(file) is None
    assert add(file, "Again") is None
    edited = (tmp_path / "regress.yaml").read_bytes().decode()
    rest = iter(edited)
    assert all(character in rest for character in LAYOUTS[layout])
    assert len(set(re.findall(r"\r\n|\r|\n", edited))) <= 1
    suite = load(tmp_path)
    assert list(map(drafted_rule, suite.cases)) == [None, "Be kind.", "Be kind."]
    assert [check.name for check in suite.checks][1:] == ["expect"]
    if layout.startswith("json"):
        assert json.loads(edited)["dataset"] == ["golden.csv", "drafted.yaml"]


def test_a_suite_file_that_cannot_be_edited_is_left_and_the_cases_are_kept(tmp_path):
    text = f"{START}<<: {{dataset: golden.csv}}\nchecks: [{EQUALS}]\n"
    assert "Add `drafted.yaml` to its list `dataset`" in add(open_file(tmp_path, text))
    assert (tmp_path / "regress.yaml").read_text() == text
    assert "Go away" in (tmp_path / "drafted.yaml").read_text()


def test_any_text_survives(tmp_path):
    pieces = [
        "no",
        "007",
        " #",
        "{{ x }}",
        "1e-5",
        "\n",
        "\r",
        " ",
        ": ",
        "é",
        "\u2028",
        "\x85",
        "'",
    ]
    pieces += ['"', "\\", "\t", "---", "null", "\x1b", "😀", "\ufeff"]
    rng = random.Random(0)
    texts = {"".join(rng.choices(pieces, k=rng.randint(1, 4))) for _ in range(300)} | {*pieces}
    file = open_file(tmp_path)
    file.add([file.make_record({"input": text}, ["no"], text) for text in texts])
    assert {case.get("input") for case in load(tmp_path).cases[1:]} == texts
    assert {c["rule"] for c in yaml.safe_load((tmp_path / "drafted.yaml").read_text())} == texts


@pytest.mark.parametrize(
    "edited",
    [
        "\ufeff# mine\r\n- input: Mine  # why\r\n  expect: [Kind.]",
        '[{"input": "Mine", "expect": ["Kind."]}]',
        "cases:\n  - {input: Mine, expect: [Kind.]}\n",
    ],
)
def test_what_the_user_wrote_stays(tmp_path, edited):
    file = open_file(tmp_path)
    (tmp_path / "drafted.yaml").write_bytes(edited.encode())
    add(file)
    assert (tmp_path / "drafted.yaml").read_bytes().startswith(edited.encode())
    assert [case.get("input") for case in load(tmp_path).cases] == ["hi", "Mine", "Go away"]


def test_columns_that_the_suite_uses_keep_their_meaning(tmp_path):
    text = BLOCK.replace("{type", "{name: expect, type").replace("{{ expected", "{{ expect")
    golden = "input,expect,source,rule\nhi,hello,web,none\n"
    file = open_file(tmp_path, text, golden, "Be kind. {{ source }} {{ rule }}")
    inputs = {"input": "Go", "source": "mail", "rule": "any"}
    file.add([file.make_record(inputs, ["It is kind."], "Be kind.")])
    suite = load(tmp_path)
    applies = [[bool(check.arguments(case)) for check in suite.checks] for case in suite.cases]
    assert applies == [[True, False], [False, True]]
    assert (suite.cases[1].get("source"), drafted_rule(suite.cases[1])) == ("mail", "Be kind.")


def test_a_case_that_would_break_the_suite_changes_no_file(tmp_path):
    with pytest.raises(UsageError, match="Nothing was added"):
        add(open_file(tmp_path), column="other")
    assert (tmp_path / "regress.yaml").read_text() == BLOCK
    assert not (tmp_path / "drafted.yaml").exists()


def test_a_second_suite_in_the_folder_gets_its_own_file(tmp_path):
    add(open_file(tmp_path))
    (tmp_path / "other.yaml").write_text(BLOCK)
    assert DraftedFile(load(tmp_path, "other.yaml"), "other.yaml").name == "other-drafted.yaml"


def test_a_skills_cases_are_read_and_never_offered_to_the_model(tmp_path):
    (tmp_path / "SKILL.md").write_text("---\nname: kind\ndescription: Kind.\n---\nBe kind.\n")
    add(DraftedFile(load(tmp_path, "SKILL.md"), "SKILL.md"), column="prompt")
    suite = load(tmp_path, "SKILL.md")
    assert list(map(drafted_rule, suite.cases)) == ["Be kind."]
    assert suite.target.prompt.files is None
    assert not suite.notices
