"""The manual keeps step with the code."""

import json
import re

import jsonschema
import pytest
import yaml

from regress.checks import check_types
from regress.ci.github.inputs import Inputs
from regress.cli.arguments import build_parser
from regress.files.access import FolderFiles
from regress.files.parsing import parse_yaml
from regress.records.verdict import Verdict
from regress.report.formats import json_result
from regress.report.view import Report
from regress.suite.config import SuiteFile
from regress.suite.harness import HarnessFile
from regress.suite.load import build_check
from regress.suite.readers import read_suite_data
from regress.suite.schema import json_schema
from tests.support.project import ROOT, SUITE

PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in [
        ROOT / "README.md",
        ROOT / "SECURITY.md",
        ROOT / "CHANGELOG.md",
        *ROOT.glob("docs/**/*.md"),
    ]
}
EXAMPLES = [
    block for text in PAGES.values() for block in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL)
]
REFERENCE = ROOT / "docs/reference"
SUITE_PAGES = ["suite.md", "checks.md", "harnesses.md", "applications.md"]


def named_in(page):
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`\n]+)`", PAGES[REFERENCE / page]))))


@pytest.fixture(scope="module")
def schema():
    return json_schema()


def test_the_shipped_schema_is_the_models(schema):
    shipped = json.loads((ROOT / "regress/regress.schema.json").read_text())
    assert shipped == schema, "run `make schema`"


@pytest.mark.parametrize("path", [ROOT / "regress.yaml", *ROOT.glob("examples/*/regress.yaml")])
def test_the_schema_accepts_our_suites_and_not_a_typo(schema, path):
    validator = jsonschema.Draft202012Validator(schema)
    suite = yaml.safe_load(path.read_text())
    validator.validate(suite)
    suite["checks"][0]["feild"] = "x"
    assert not validator.is_valid(suite)


def test_the_suite_reference_names_every_key_and_check(schema):
    keys = {key for part in (schema, *schema["$defs"].values()) for key in part["properties"]}
    assert keys <= set().union(*map(named_in, SUITE_PAGES))
    for name, kind in check_types().items():
        own = {field.alias or key for key, field in kind.model_fields.items()}
        assert {name, *own} <= named_in("checks.md")


def test_the_command_reference_names_every_command_flag_and_json_key():
    commands = build_parser()._subparsers._group_actions[0].choices
    flags = {flag for parser in commands.values() for flag in parser._option_string_actions} - {
        "-h",
        "--help",
    }
    keys = json_result.render(Report("", Verdict(status="pass", headline="")))
    assert commands.keys() | flags | keys.keys() <= named_in("commands.md")
    assert {name for name in named_in("commands.md") if name.startswith("--")} <= flags


def test_action_yml_declares_the_inputs_that_are_read_with_their_defaults():
    declared = yaml.safe_load((ROOT / "action.yml").read_text())["inputs"]
    assert declared.keys() == Inputs.model_fields.keys()
    del declared["github_token"]
    env = {f"INPUT_{name.upper()}": spec.get("default", "") for name, spec in declared.items()}
    assert Inputs.from_env(env).model_dump() == Inputs().model_dump()


@pytest.mark.parametrize("block", EXAMPLES, ids=lambda block: block.split()[0])
def test_a_yaml_example_loads(block, tmp_path):
    data = parse_yaml(block, "the example")
    assert data
    if "testData" in data:
        (tmp_path / "example.prompt.yml").write_text(block)
        data, left_out = read_suite_data(FolderFiles(tmp_path), "example.prompt.yml")
        assert not left_out
    if "harness" in data:
        HarnessFile.model_validate(data)
    elif (
        isinstance(data, dict)
        and data.keys() & SuiteFile.model_fields.keys() - {"name"}
        and "jobs" not in data
    ):
        for check in SuiteFile.model_validate(SUITE | data).checks:
            build_check(check, "the example")


def anchors_in(page):
    prose = re.sub(r"```.*?```", "", PAGES[page.resolve()], flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_heading_and_picture_is_there():
    for page, text in PAGES.items():
        for path, anchor in re.findall(
            r'(?:\]\(|(?:href|src|srcset)=")([\w./-]*)#?([\w-]*)[)"]', text
        ):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors_in(target), f"{page.name}: {path}#{anchor}"


def test_the_readme_or_the_reference_index_links_to_every_page():
    linked = {
        (index.parent / path).resolve()
        for index in (ROOT / "README.md", REFERENCE / "README.md")
        for path in re.findall(r"\]\(([^)#]+)", PAGES[index])
    }
    assert PAGES.keys() - linked <= {ROOT / "README.md"}
