"""Stored runs open whole in every later release. Never edit a file in fixtures/."""

import json
from pathlib import Path

import pytest

from regress.cli.project import Project as OnDisk
from regress.records.formats import UnreadableRunError, decode, encode
from regress.records.run import FORMAT_VERSION, Origin, Overrides, Run
from regress.records.summary import Summary
from tests.support.project import JUDGE, LABEL, Project, make_cases

FIXTURES = Path(__file__).parent / "fixtures"
VERSIONS = range(1, FORMAT_VERSION + 1)


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(("kind", "name"), [(Run, "results.json"), (Summary, "summary.json")])
def test_each_format_opens_with_nothing_lost(version, kind, name):
    content = (FIXTURES / f"format-{version}" / name).read_bytes()
    assert holds(json.loads(encode(decode(kind, content, name))), json.loads(content))


def test_the_suite_behind_the_fixture_still_has_its_fingerprints(tmp_path, model):
    """If they moved, every team's next run would see its prompt and test as changed."""
    stored = decode(Run, (FIXTURES / "format-1/results.json").read_bytes(), "results.json")
    project = Project(tmp_path, model)
    project.suite(checks=[LABEL, JUDGE], slices=["group"], base_url=stored.target.endpoint)
    project.cases(make_cases(3))
    project.prompt("break 0 ramble 1")
    suite = OnDisk(tmp_path / "regress.yaml").load(Overrides()).with_judges(None)
    assert suite.blank_run(Origin()).fingerprints == stored.fingerprints


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{"format_version": 99}', "Upgrade"),
        (b'{"format_version": 1}', "run_id"),
        (b"[1]", "not a run"),
        (b"", "damaged"),
    ],
)
def test_a_run_that_cannot_be_read_says_why(content, words):
    with pytest.raises(UnreadableRunError, match=words):
        decode(Run, content, "results.json")
