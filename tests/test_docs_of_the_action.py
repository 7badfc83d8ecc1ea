"""The Action's pages say what action.yml and `regress init` do."""

import re

import pytest
import yaml

from regress.scaffold.workflows import action_workflow
from tests.support.container import ACTION
from tests.support.project import ROOT


@pytest.mark.parametrize("kind", ["inputs", "outputs"])
def test_the_manual_lists_each_with_its_default(kind):
    page = (ROOT / "docs/reference/action.md").read_text()
    section = page.partition(f"## {kind.title()}\n")[2].partition("\n## ")[0]
    rows = dict(re.findall(r"^\| `(\w+)` \|([^|]*)\|", section, re.MULTILINE))
    assert rows.keys() == ACTION[kind].keys()
    for name, declared in ACTION[kind].items():
        if "default" in declared:
            assert rows[name].strip() == f"`{declared['default']}`"


def test_init_writes_the_basic_workflow_which_is_linted():
    page = (ROOT / "docs/reference/workflows.md").read_text()
    basic = re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1]
    assert yaml.safe_load(basic) == yaml.safe_load(
        action_workflow("regress", "main", "regress.yaml")
    )


def test_the_cache_recipe_saves_what_it_restores_even_when_the_gate_is_red():
    section = (ROOT / "docs/reference/action.md").read_text().partition("## Caching replies")[2]
    restore, action, save = yaml.safe_load(re.search(r"```yaml\n(.*?)```", section, re.DOTALL)[1])
    assert (save["uses"].partition("@")[0], save["if"]) == ("actions/cache/save", "always()")
    assert save["with"]["path"] == restore["with"]["path"] == action["env"]["REGRESS_CACHE_DIR"]
    assert save["with"]["key"].startswith(restore["with"]["restore-keys"])
