"""What `regress init` plans for a repository of skills: a workflow, and nothing else."""

import posixpath
import shlex
from collections.abc import Sequence
from functools import partial

from regress.records.words import listed, plural
from regress.scaffold import workflows
from regress.scaffold.plan import Plan
from regress.skills.evals import EVALS_FILE
from regress.skills.skill_file import SKILL_FILE, is_skill_file


def find_skills_glob(paths: Sequence[str]) -> str | None:
    """Returns a glob for the skills among these files, or None if no skill has evals."""
    parents = {posixpath.dirname(folder) if folder else None for folder in _list_tested(paths)}
    if len(parents) != 1:
        return f"**/{SKILL_FILE}" if parents else None
    [parent] = parents
    return SKILL_FILE if parent is None else posixpath.join(parent, "*", SKILL_FILE)


def plan_for_skills(config: str, skills: Sequence[str], paths: Sequence[str], model: str) -> Plan:
    """`skills` are the files that `config` matches. An empty `model` is left to fill in."""
    tested = set(_list_tested(paths))
    untested = [folder for folder in map(posixpath.dirname, skills) if folder not in tested]
    said = [f"Found {plural(len(skills), 'skill')}. A skill needs no suite file."]
    if untested:
        said.append(f"These have no {EVALS_FILE}, and will not be tested: {listed(untested, 10)}.")
    flags = f"--config {shlex.quote(config)} --model {shlex.quote(model or 'MODEL')}"
    steps = [
        *([] if model else ["Name your model in the workflow, after `model:`."]),
        f"Run `regress validate {flags}`, then `regress run {flags}` with OPENAI_API_KEY set.",
        "Add OPENAI_API_KEY to the repository's secrets, and commit the workflow.",
    ]
    return Plan(partial(workflows.action_workflow, model=model), {}, steps, said)


def _list_tested(paths: Sequence[str]) -> list[str]:
    folders, known = map(posixpath.dirname, filter(is_skill_file, paths)), set(paths)
    return [folder for folder in folders if posixpath.join(folder, EVALS_FILE) in known]
