"""SKILL.md and its evals are read in the forms that people write, and nothing leaks."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regress.files.access import CommitFiles, FolderFiles
from regress.records.case import ToolCall
from regress.records.errors import NothingToTestError, UsageError
from regress.records.run import Overrides
from regress.records.target import Skill
from regress.skills.assertions import to_sentences
from regress.skills.skill_file import read_listing, rewrite_skill_file
from regress.skills.triggers import find_chosen_skill
from regress.store.clone import Clone
from regress.suite.load import load_suite
from tests.support.project import SHARED, needs_shared
from tests.support.repository import git
from tests.support.skills import skill_text

ONE = {"prompt": "Hi", "assertions": ["Greets"]}


def load(folder, evals, **files):
    texts = {"SKILL.md": skill_text(), "evals/evals.json": json.dumps(evals), **files}
    for name, content in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_suite(FolderFiles(folder), "mail/SKILL.md", Overrides(model="m"))


def said(suite):
    return " ".join(notice.text for notice in suite.notices)


@pytest.mark.parametrize(
    "evals",
    [
        [ONE],
        ONE,
        {"skill_name": "mail", "task": "Be a mailer", "evals": [ONE]},
        {"test_cases": [{"task": "Hi", "expectations": [{"id": "1.1", "text": "Greets"}]}]},
        {"groups": [{"name": "easy", "cases": [ONE]}]},
        {"evals": {"first": ONE}},
        [{"input": "Hi", "assertions": [{"name": "says_hi", "check": "Greets"}]}],
        [{"query": "Hi", "expected_behavior": ["Greets"]}],
        [{"prompt": "Hi", "criteria": {"polite": "Greets"}}],
        [{"prompt": "Hi", "assertions": [], "expected_output": "Greets"}],
        [ONE | {"expected_output": "Something else", "files": [], "tags": ["a"]}],
    ],
)
def test_each_form_gives_the_same_case(tmp_path, evals):
    suite = load(tmp_path, evals)
    [case] = suite.cases
    assert (case.get("prompt"), case.get("assertions"), said(suite)) == ("Hi", ["Greets"], "")


@pytest.mark.parametrize(
    ("assertion", "sentences"),
    [
        ({"type": "contains", "value": "Dear"}, ['The answer contains "Dear"']),
        ({"type": "not-contains", "text": "Yo"}, ['The answer does not contain "Yo"']),
        ({"type": "contains", "text": "Opens with a greeting"}, ["Opens with a greeting"]),
        ({"check": "equals", "value": 0}, ['The answer is exactly "0"']),
        ({"type": "regex", "pattern": "a+"}, ['The answer matches the regular expression "a+"']),
        ({"type": "llm-rubric", "value": "Is kind"}, ["Is kind"]),
        ({"must_avoid": ["a"]}, ['The answer does not contain "a"']),
        ({"type": "file_exists", "path": "out.txt"}, []),
        ({"forbidden": ["a"]}, []),
        (7, []),
    ],
)
def test_a_typed_assertion_becomes_a_sentence(assertion, sentences):
    assert to_sentences(assertion) == sentences


def test_what_is_not_understood_is_named(tmp_path):
    odd = ONE | {"id": 0, "setup": "A repo", "assertions": ["Greets", {"type": "exit_code"}]}
    suite = load(tmp_path, [odd, ONE | {"id": 0}, {"id": "mute"}, {"id": "bare", "prompt": "Hi"}])
    assert [case.id for case in suite.cases] == ["0", "0-2"]
    for name in ("`setup`", "`assertions 2 of eval 0`", "`mute`", "`bare`"):
        assert name in said(suite)
    with pytest.raises(UsageError, match="no eval has a `prompt`"):
        load(tmp_path, [{"says": "Hi"}])
    with pytest.raises(NothingToTestError, match="`bare`"):
        load(tmp_path, [{"id": "bare", "prompt": "Hi"}])


def test_queries_are_found_in_any_file_of_evals(tmp_path):
    files = {
        "evals/a.json": '\ufeff{"should_trigger": ["one"],\r\n "should_not_trigger": ["two"]}',
        "evals/more/b.jsonl": '{"prompt": "three", "should_trigger": "false"}\n',
        "evals/c.yaml": "- {query: one, should_trigger: true}\n- {query: x, should_trigger: maybe}",
    }
    suite = load(tmp_path, [ONE | {"should_trigger": True}], **files)
    found = [(case.get("prompt"), case.get("should_trigger")) for case in suite.cases]
    assert found == [("Hi", None), ("Hi", True), ("one", True), ("two", False), ("three", False)]
    assert "neither true nor false" in said(suite)


def test_only_the_skills_own_text_reaches_the_model_on_disk_and_at_a_commit(tmp_path):
    folder = tmp_path / "mail"
    (folder / "references").mkdir(parents=True)
    (tmp_path / "outside.txt").write_text("PRIVATE")
    (folder / "references/link.md").symlink_to("../../outside.txt")
    (folder / "answers").symlink_to("evals")
    git(tmp_path, "init", "--quiet")
    outside = ["../outside.txt", str(tmp_path / "outside.txt"), "references/link.md", ".env"]
    inputs = ["in.csv", "evals/box", {"path": "a.txt", "content": "INLINE"}, "references/a.md"]
    files = {
        "references/a.md": "\ufeffA\r\n",
        "references/big.md": "x" * 400_001,
        "assets/logo.png": b"\x89PNG\0",
        "evals/in.csv": "CSV",
        "evals/box/b.txt": "BOXED",
        ".gitignore": "local.md\n",
        **dict.fromkeys((".env", "prod.env", "local.md", "evals/key.md"), "PRIVATE"),
    }
    evals = [ONE | {"files": [*inputs, *outside, "evals", "local.md"]}, ONE | {"prompt": "Bye"}]
    suite = load(folder, evals, **files)
    first, second = (case.get("prompt") for case in suite.cases)
    assert suite.target.prompt.files == {"references/a.md": "A\n"}
    assert [word for word in ("CSV", "BOXED", "INLINE", "PRIVATE", "Greets") if word in first] == [
        *("CSV", "BOXED", "INLINE")
    ]
    assert second == "Bye"
    for name in ("assets/logo.png", "references/big.md", "references/link.md", "../outside.txt"):
        assert f"`{name}`" in said(suite)

    git(tmp_path, "add", "--all")
    git(tmp_path, "commit", "--quiet", "-m", "Add a skill")
    (folder / "references/a.md").write_text("B")
    then = CommitFiles(Clone(tmp_path), git(tmp_path, "rev-parse", "HEAD"), "mail", suite.files)
    again = load_suite(then, "mail/SKILL.md", Overrides(model="m"))
    assert (again.target, again.cases) == (suite.target, suite.cases)


@pytest.mark.parametrize(
    "header",
    [
        "description: Use when: mail is due",
        "description: >-\n  Use when:\n\n  mail is due\nlicense: MIT",
        "metadata: {broken\ndescription: 'Use when: mail is due'",
        "metadata:\n  description: other\ndescription: Use when:\n  mail is due\n# A comment",
    ],
)
def test_front_matter_is_read_as_leniently_as_agents_do(header):
    listing = read_listing(f'---\nname: "mail"\n{header}\n---\ndescription: body')
    assert listing == Skill(name="mail", description="Use when: mail is due")


@given(st.text("ab :#'\"-{>é", min_size=1).map(lambda text: " ".join(text.split())))
def test_a_description_is_written_so_that_it_reads_back(description):
    wanted = Skill(name="mail", description=description)
    text = rewrite_skill_file(skill_text(">\n  Old\n  text", extra="license: MIT\n"), wanted, "New")
    assert (read_listing(text), text.endswith("license: MIT\n---\n\nNew\n")) == (wanted, True)


@pytest.mark.parametrize(
    ("text", "calls", "chosen"),
    [
        ("", [("load_skill", '{"name": "mail"}')], "mail"),
        ("", [("Skill", '{"skill": "/mail"}')], "mail"),
        ("", [("read_file", '{"path": "skills/mail/SKILL.md"}')], "mail"),
        ("", [("mail", "{}")], "mail"),
        ("", [("load_skill", '{"name": "verse"}'), ("load_skill", '{"name": "mail"}')], "verse"),
        ('<tool_call>{"name": "load_skill", "arguments": {"name": "mail"}}', [], "mail"),
        ("`mail`", [], "mail"),
        ("I do not need mail", [], None),
    ],
)
def test_only_the_first_choice_counts_however_it_is_given(text, calls, chosen):
    made = [ToolCall(name=name, arguments=arguments) for name, arguments in calls]
    assert find_chosen_skill(text, made, "mail") == chosen


def test_a_golden_sets_own_queries_need_the_trigger_check(tmp_path):
    suite = {"prompt": "SKILL.md", "dataset": "own.json", "input": "query"}
    files = {
        "regress.yaml": json.dumps(suite | {"checks": [{"type": "contains", "expected": "a"}]}),
        "own.json": '[{"query": "Hi", "should_trigger": true}]',
    }
    load(tmp_path, [ONE], **files)
    with pytest.raises(UsageError, match="type: trigger"):
        load_suite(FolderFiles(tmp_path), "regress.yaml", Overrides(model="m"))


@needs_shared
def test_published_skills_load_whole():
    for path in SHARED.glob("skills/*/SKILL.md"):
        suite = load_suite(FolderFiles(path.parent), "SKILL.md", Overrides(model="m"))
        assert (suite.name, said(suite)) == (path.parent.name, "")
        assert len(suite.target.prompt.files) == len(list(path.parent.glob("references/*")))


def test_a_backup_is_not_part_of_the_skill_unless_git_tracks_it(tmp_path):
    for name in ("SKILL.md", "SKILL.md.bak", "notes.md", "notes.md~", "sample.bak"):
        (tmp_path / name).write_text("Text")
    git(tmp_path, "init", "--quiet", "--template=")
    git(tmp_path, "add", "sample.bak")
    assert {*FolderFiles(tmp_path).read_folder(".", 100)} == {"SKILL.md", "notes.md", "sample.bak"}


def test_naming_the_skills_folder_does_not_advise_creating_it(tmp_path):
    (tmp_path / "mail").mkdir()
    (tmp_path / "mail/SKILL.md").write_text(skill_text())
    with pytest.raises(UsageError, match="mail is a folder"):
        load_suite(FolderFiles(tmp_path), "mail", Overrides(model="m"))
