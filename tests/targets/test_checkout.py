"""Code in a checkout runs that checkout's files, however the working copy is installed."""

import json
import os
import subprocess
import sys
from contextlib import nullcontext

import pytest

from regress.records.errors import LaunchError
from regress.targets.checkout import Checkout
from regress.targets.working_copy import WorkingCopy
from tests.support.repository import git

FINDER = """
import importlib.util, sys
class Finder:
    def find_spec(name, path, target=None):
        if name == "bot":
            return importlib.util.spec_from_file_location(name, {!r})
sys.meta_path.append(Finder)
"""


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def work(tmp_path):
    for side in ("work", "base"):
        write(tmp_path / side / "packages/a/src/bot/__init__.py", f"SIDE = {side!r}")
        write(tmp_path / side / "prompt.txt", side)
    write(tmp_path / "work/.gitignore", "node_modules\n.venv\nindex/\ndist/\ndata/\n")
    git(tmp_path / "work", "init", "--quiet", "--template=")
    git(tmp_path / "work", "add", "--all")
    return tmp_path / "work"


def check_out(work):
    return Checkout(work.with_name("base"), WorkingCopy.survey(work, is_a_commit=False))


def run(checkout, code, python=sys.executable, **env):
    env = {"REGRESS_HOME": str(checkout.home), **env}
    command = checkout.command([str(python), "-c", code], env)
    done = subprocess.run(
        command, cwd=checkout.folder, env=checkout.environment(env), capture_output=True, text=True
    )
    return done.stdout.strip() or done.stderr


@pytest.mark.parametrize("how", ["pth", "finder", "copy", "PYTHONPATH", "sys.path"])
def test_python_imports_the_checkouts_package(work, how):
    source = work / "packages/a/src"
    packages = work / ".venv/lib/python{}.{}/site-packages".format(*sys.version_info)
    write(work / ".venv/pyvenv.cfg", f"home = {os.path.dirname(os.path.realpath(sys.executable))}")
    (work / ".venv/bin").mkdir()
    (work / ".venv/bin/python").symlink_to(os.path.realpath(sys.executable))
    files = {
        "pth": {"bot.pth": str(source)},
        "finder": {"f.py": FINDER.format(f"{source}/bot/__init__.py"), "bot.pth": "import f"},
        "copy": {
            "bot.py": "SIDE = 'work'",
            "bot-1.dist-info/direct_url.json": json.dumps({"url": source.parent.as_uri()}),
        },
        "sys.path": {"f.py": f"import sys; sys.path.insert(0, {str(source)!r})"},
    }
    for name, text in ({"f.py": ""} | files.get(how, {})).items():
        write(packages / name, text)
    env = {"PYTHONPATH": str(source)} if how == "PYTHONPATH" else {}
    code = "import f, bot; print(bot.SIDE)"
    assert run(check_out(work), code, work / ".venv/bin/python", **env) == "base"


def test_an_absolute_path_in_a_command_or_a_variable_leads_to_the_checkout(work):
    code = f"import os; print(open('{work}/prompt.txt').read(), open(os.environ['P']).read())"
    assert run(check_out(work), code, P=f"{work}/prompt.txt") == "base base"


def test_reading_the_working_copys_version_of_a_changed_file_is_refused(work):
    checkout, read = check_out(work), "import os; open(os.environ['REGRESS_HOME'] + '/{}')"
    run(checkout, read.format(".gitignore"))
    checkout.require_own_files()
    run(checkout, read.format("prompt.txt"))
    with pytest.raises(LaunchError, match=r"prompt\.txt from the working copy"):
        checkout.require_own_files()


def test_nodes_workspace_links_lead_to_the_checkout(work):
    base = work.with_name("base")
    own = ["node_modules/bot", "node_modules/@team/bot", "packages/a/node_modules/bot"]
    for link in own:
        (work / link).parent.mkdir(parents=True, exist_ok=True)
        (work / link).symlink_to(work / "packages/a")
    write(work / "node_modules/openai/index.js")
    write(work / "node_modules/copied/index.js")
    write(base / "package.json", '{"dependencies": {"copied": "file:packages/a"}}')
    check_out(work)
    assert {(base / p).resolve() for p in [*own, "node_modules/copied"]} == {base / "packages/a"}
    assert (base / "node_modules/openai").resolve() == work / "node_modules/openai"


def test_it_gets_a_copy_of_ignored_data_and_none_of_what_may_be_the_change(work):
    for path in ("index/a.json", "dist/a.txt", "new.txt", "data/runs/a.json", "data/b.csv"):
        write(work / path, "ours")
    checkout = check_out(work)
    assert checkout.lent == ["data/b.csv", "index"]
    write(checkout.root / "index/a.json", "rebuilt")
    assert (work / "index/a.json").read_text() == "ours"


def test_folders_that_ignore_themselves_are_sorted_as_any_other(work):
    ours = ("app/data/runs/1/a.json", "out/1/results.json", "out/2/report.html", "c/replies.sqlite")
    others = ("env/pyvenv.cfg", "env/lib/a.txt", "own/results.json", "own/a.csv")
    for path in (*ours, ".pytest_cache/README.md", *others):
        write(work / path)
        write((work / path).with_name(".gitignore"), "*\n")
    found = WorkingCopy.survey(work, is_a_commit=False)
    assert found.data == ["own/.gitignore", "own/a.csv", "own/results.json"]
    assert (found.installed, found.withheld) == (["env"], [])


def test_it_gets_a_submodules_data(work):
    write(work / ".gitmodules")
    write(work / "corpus/a.txt")
    git(work / "corpus", "init", "--quiet", "--template=")
    git(work, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},corpus")
    (work.with_name("base") / "corpus").mkdir()
    assert check_out(work).lent == ["corpus/a.txt"]


@pytest.mark.parametrize(
    ("line", "is_refused"),
    [
        ("python -I bot.py", True),
        (".venv/bin/python3 -X utf8 -uE -m bot", True),
        ("PYTHONPATH=tools python -m bot", True),
        ("PYTHONPATH=packages/a/src python -m bot", False),
        ("PYTHONPATH=tools:$PYTHONPATH python -m bot", False),
        ("python -m bot -I", False),
    ],
)
def test_a_python_that_would_import_the_installed_working_copy_is_refused(work, line, is_refused):
    env, base = {"REGRESS_HOME": str(work), "PATH": ""}, work.with_name("base")
    write(base / "run.sh", line)
    assert check_out(work).command(["sh", "run.sh"], env) == ["sh", "run.sh"]
    write(work / ".venv/lib/python3.11/site-packages/bot.pth", f"{work}/packages/a/src")
    for words in (["sh", "run.sh"], ["env", *line.split()]):
        with pytest.raises(LaunchError, match="installed code") if is_refused else nullcontext():
            check_out(work).command(words, env)


@pytest.mark.parametrize(
    ("command", "files", "is_refused"),
    [
        ("make eval", {"Makefile": "eval:\n\t$(PYTHON) -I bot.py"}, True),
        ("make eval", {"Makefile": "export PYTHONPATH := tools"}, True),
        ("make eval", {"Makefile": "export PYTHONPATH := $(CURDIR)/packages/a/src"}, False),
        ("make eval", {"Makefile": "include a.mk", "a.mk": "PYTHONPATH = tools"}, True),
        ("sh a.sh", {"a.sh": "PYTHONPATH=packages/a/src lint\nPYTHONPATH=tools bot"}, True),
        ("just eval", {"justfile": "eval:\n  python -E bot.py"}, True),
        ("npm test", {"package.json": '{"scripts": {"test": "python -I bot.py"}}'}, True),
        ("sh a.sh", {"a.sh": 'sh "b.sh"', "b.sh": "sh a.sh; python -I bot.py"}, True),
        ("python bot.py", {"Makefile": "PYTHONPATH = tools"}, False),
    ],
)
def test_what_a_command_goes_on_to_run_is_read_too(work, command, files, is_refused):
    write(work / ".venv/lib/python3.11/site-packages/bot.pth", f"{work}/packages/a/src")
    for name, text in files.items():
        write(work.with_name("base") / name, text)
    with pytest.raises(LaunchError, match="installed code") if is_refused else nullcontext():
        check_out(work).command(command.split(), {"REGRESS_HOME": str(work), "PATH": ""})
