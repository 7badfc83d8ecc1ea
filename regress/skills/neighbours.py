"""The skills in the folders beside a skill, among which an agent has to choose."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress

from regress.files.access import Files
from regress.prompt.prompt_file import Source
from regress.records.errors import UsageError
from regress.records.target import SHOULD_TRIGGER, Skill
from regress.skills.evals import EvalsReader, Record
from regress.skills.folder import SkillFolder
from regress.skills.skill_file import SKILL_FILE, is_skill_file, read_listing

# Starts the id of a query that is another skill's.
BORROWED = "trigger-of-"


def find_neighbours(source: Source, own: Skill) -> dict[str, Skill]:
    """Returns each skill that an agent would be offered beside this one, by its folder."""
    files, path = source.repository(), posixpath.normpath(posixpath.dirname(source.path))
    parent, found = posixpath.normpath(posixpath.join(path, "..")), {}
    if not files.is_inside(parent):
        return {}
    for file in sorted(filter(is_skill_file, files.under(parent))):
        folder = posixpath.dirname(file) or "."
        is_beside = posixpath.normpath(posixpath.join(folder, "..")) == parent
        # A skill that cannot be read is reported by its own suite.
        with suppress(UsageError):
            if is_beside and folder != path:
                found[folder] = read_listing(files.text(posixpath.join(folder, SKILL_FILE)))
    return {f: skill for f, skill in found.items() if skill.description and skill.name != own.name}


def borrow_queries(files: Files, folder: str, skill: Skill, input_column: str) -> Iterator[Record]:
    """Yields the queries that should choose a neighbour, as ones that should not choose another."""
    with suppress(UsageError):
        for query in EvalsReader(SkillFolder.read(files, folder), input_column).queries:
            if query[SHOULD_TRIGGER]:
                id_ = f"{BORROWED}{skill.name}{query['id'].removeprefix('trigger')}"
                yield {"id": id_, input_column: query[input_column], SHOULD_TRIGGER: False}
