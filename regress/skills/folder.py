"""A skill's folder: which of its files a model may read, and the prompt that they make."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from regress.files.access import LFS_POINTER, Files
from regress.prompt.placeholders import NoPlaceholders
from regress.prompt.prompt_file import PromptFile, Source
from regress.records.errors import UsageError
from regress.records.target import Prompt
from regress.records.words import listed
from regress.skills.skill_file import (
    SKILL_FILE,
    read_listing,
    rewrite_skill_file,
    split_front_matter,
)

EVALS = "evals/"
# A larger file would fill most of a model's context.
MAX_FILE_BYTES = 400_000
# A skill at the top of a repository may have thousands of files. Those that are offered are all
# named in each request, and stored with each run.
MAX_FILES, MAX_CHARACTERS = 300, 3_000_000
_LICENCE = re.compile(r"(LICEN[CS]E|COPYING)(\.\w+)?", re.IGNORECASE)
_SCRIPT = re.compile(
    r"(scripts|bin)/.*|(?!references/|examples/|assets/|templates/).*\.(py|sh|[cm]?js|ts|rb|ps1)"
)


@dataclass(frozen=True)
class SkillFolder:
    files: Files
    # From the suite's folder.
    path: str
    # Each file's text, by its path in the skill. It is None for one that cannot be sent.
    texts: Mapping[str, str | None]

    @classmethod
    def read(cls, files: Files, path: str) -> "SkillFolder":
        path = posixpath.normpath(path)
        contents = files.read_folder(path, MAX_FILE_BYTES)
        names = sorted(name for name in contents if not name.endswith(".env"))
        return cls(files, path, {name: _decode(contents[name]) for name in names})

    def locate(self, name: str) -> str:
        """Turns a path in the skill into one from the suite's folder."""
        return posixpath.normpath(posixpath.join(self.path, name))

    def show(self, name: str) -> str:
        return self.files.show(self.locate(name))

    def text(self, name: str) -> str:
        """Reads a file that is needed whatever its size, or raises an error that says why not."""
        return self.texts.get(name) or self.files.text(self.locate(name))


def is_script(name: str) -> bool:
    return bool(_SCRIPT.fullmatch(name)) and not name.endswith(".md")


def read_skill(source: Source, folder: SkillFolder, withheld: Collection[str]) -> PromptFile:
    """Reads a skill as a prompt. `withheld` are the suite's own files, which hold the answers."""
    body = split_front_matter(folder.text(SKILL_FILE))[1].strip()
    names = [name for name in _list_own_files(folder) if folder.locate(name) not in withheld]
    texts = {name: text for name in names if (text := folder.texts[name]) is not None}
    offered = _keep_within_limits(texts, body)
    notes = []
    if scripts := list(filter(is_script, names)):
        notes.append(
            f"This skill has scripts ({listed(scripts, 3)}), and regress runs no scripts and no "
            "shell. The model can only read them, so what they do is not tested."
        )
    if unreadable := [name for name in names if name not in texts]:
        notes.append(
            f"Binary files, links and files over {MAX_FILE_BYTES // 1000} kB are left out, so an "
            f"edit to these is not tested: {listed(unreadable)}."
        )
    if surplus := [name for name in texts if name not in offered]:
        notes.append(
            f"The model is offered at most {MAX_FILES} files and {MAX_CHARACTERS:,} characters. "
            f"These are left out, so an edit to them is not tested: {listed(surplus)}."
        )
    prompt = Prompt(
        system_prompt=NoPlaceholders().to_jinja(body) or None,
        files=offered or None,
        skill=read_listing(folder.text(SKILL_FILE)),
    )
    return PromptFile(source._replace(placeholders=NoPlaceholders()), "skill", prompt, notes=notes)


def rewrite_skill(now: PromptFile, should_be: PromptFile) -> dict[str, str | None] | None:
    """Returns the new text of each file that has to change, with None to delete one.

    Returns None if SKILL.md cannot be made to say what it should.
    """
    path, wanted = posixpath.normpath(now.source.path), should_be.prompt
    if wanted.skill is None:
        return None
    body = NoPlaceholders().from_jinja(wanted.system_prompt or "", "").strip()
    with suppress(UsageError):
        text = rewrite_skill_file(now.source.text(), wanted.skill, body)
        if read_listing(text) == wanted.skill:
            old, new = now.prompt.files or {}, wanted.files or {}
            return {path: text} | {
                posixpath.join(posixpath.dirname(path), name): new.get(name)
                for name in old | new
                if old.get(name) != new.get(name)
            }
    return None


def _list_own_files(folder: SkillFolder) -> Iterator[str]:
    """Yields all but SKILL.md, the licence, and the evals of this skill and of any inside it."""
    skills = (n.removesuffix(SKILL_FILE) for n in folder.texts if n.endswith(f"/{SKILL_FILE}"))
    evals = tuple(f"{start}{EVALS}" for start in ("", *skills))
    for name in folder.texts:
        if not (name == SKILL_FILE or name.startswith(evals) or _LICENCE.fullmatch(name)):
            yield name


def _keep_within_limits(texts: Mapping[str, str], body: str) -> dict[str, str]:
    """Keeps the files that the instructions name first, and then other Markdown."""
    kept, room = dict[str, str](), MAX_CHARACTERS
    for name in sorted(texts, key=lambda name: (name not in body, not name.endswith(".md"))):
        if len(kept) < MAX_FILES and len(texts[name]) <= room:
            kept[name], room = texts[name], room - len(texts[name])
    return dict(sorted(kept.items()))


def _decode(content: bytes | None) -> str | None:
    if content is None or b"\0" in content or LFS_POINTER.match(content):
        return None
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        return None
