"""A suite's files, on disk or as some commit had them. Paths are relative to the suite file."""

import os
import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from regress.files.parsing import parse_json, parse_yaml
from regress.records.base import fingerprint
from regress.records.errors import UsageError
from regress.store.clone import Clone
from regress.store.git import Git, GitError, Listing, hash_blob

MAX_FILE_BYTES = 500_000_000
LFS_POINTER = re.compile(rb"version https://git-lfs\S+\s+oid sha256:([0-9a-f]{64})")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class NoSuchFileError(UsageError):
    pass


class Files(ABC):
    @abstractmethod
    def read(self, path: str) -> bytes: ...

    @abstractmethod
    def show(self, path: str) -> str:
        """Returns the path as a message should name it."""

    @abstractmethod
    def under(self, folder: str) -> Iterable[str]:
        """Lists every file at or below a path."""

    def read_folder(self, folder: str, max_bytes: int) -> dict[str, bytes | None]:
        """Reads the files in a folder, by their paths from it, except hidden and ignored ones.

        The content is None for a file that is larger than `max_bytes`, and for a link.
        """
        names = (posixpath.relpath(path, folder) for path in self.under(folder))
        return {
            name: _if_within(self.read(posixpath.join(folder, name)), max_bytes)
            for name in filter(_is_visible, names)
        }

    def find_tracked(self, ending: str) -> list[str]:
        """Lists the tracked files whose paths end like this, from the top of the repository."""
        return []

    def within(self, root: str) -> "Files":
        """Returns the same files, with nothing readable outside the folder `root`."""
        return self

    def is_inside(self, path: str) -> bool:
        return True

    def open(self, path: str) -> BinaryIO:
        """Opens a file to be read a little at a time."""
        return BytesIO(self.read(path))

    def find_clone(self, folder: str) -> Clone | None:
        """Returns the repository that is checked out at exactly this folder, if there is one."""
        return None

    def text(self, path: str, encoding: str | None = None) -> str:
        advice = 'Save it as UTF-8 (in Excel, "CSV UTF-8"), or name a golden set\'s `encoding`.'
        if LFS_POINTER.match(content := self.read(path)):
            fix = "Run `git lfs pull`, or give actions/checkout `lfs: true`."
            raise UsageError(f"{self.show(path)} is only a pointer to a file in Git LFS. {fix}")
        try:
            text = content.decode(encoding or "utf-8")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            place = f"{self.show(path)}, line {line}"
            raise UsageError(f"{place}: this is not {error.encoding} text. {advice}") from None
        if "\0" in text:
            raise UsageError(f"{self.show(path)} holds NUL bytes, as UTF-16 does. {advice}")
        return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")

    def data(self, path: str) -> object:
        parse = parse_json if path.lower().endswith(".json") else parse_yaml
        return parse(self.text(path), self.show(path))

    def fingerprint(self, patterns: Iterable[str]) -> str:
        paths = self.matching(patterns)
        return fingerprint({path: sha256(self.read(path)).hexdigest() for path in paths})

    def matching(self, patterns: Iterable[str]) -> list[str]:
        found = []
        for pattern in map(posixpath.normpath, patterns):
            parts = re.split(r"(\*\*/|\*\*|\*|\?)", pattern)
            matcher = "".join(_WILDCARDS.get(part) or re.escape(part) for part in parts)
            start = posixpath.dirname(parts[0]) if parts[1:] else pattern
            paths = [p for p in self.under(start or ".") if re.fullmatch(f"{matcher}(/.*)?", p)]
            if not paths:
                raise NoSuchFileError(f"No file matches {self.show(pattern)}. Fix that path.")
            found += paths
        return sorted(set(found))


class FolderFiles(Files):
    """Files on disk. With a `boundary`, nothing outside it is read, by `..` or by a link."""

    def __init__(self, folder: Path, boundary: Path | None = None) -> None:
        self.folder, self._boundary = folder, boundary and boundary.resolve()

    def show(self, path: str) -> str:
        full = os.path.abspath(self.folder / path)
        relative = os.path.relpath(full, self._boundary or Path.cwd())
        return full if relative.startswith("..") and not self._boundary else relative

    def read(self, path: str) -> bytes:
        with self.open(path) as file:
            return file.read()

    def open(self, path: str) -> BinaryIO:
        file = self._resolve_inside(path)
        try:
            if file.is_dir() and any(file.iterdir()):
                raise NoSuchFileError(f"{self.show(path)} is a folder. Name a file in it.")
            if not file.is_file():
                siblings = [other.name for other in file.parent.glob("*") if other.is_file()]
                near = get_close_matches(file.name, set(siblings) - {file.name}, n=1)
                hint = f"Did you mean {near[0]}?" if near else "Create it, or fix the path."
                if not any(next(p for p in file.parents if p.is_dir()).iterdir()):
                    hint += (
                        " If it is in a submodule, run `git submodule update --init`, or give "
                        "actions/checkout `submodules: true`."
                    )
                raise NoSuchFileError(f"There is no file {self.show(path)}. {hint}")
            if file.stat().st_size > MAX_FILE_BYTES:
                limit = f"{MAX_FILE_BYTES // 1_000_000} MB"
                raise UsageError(f"{self.show(path)} is over the limit of {limit}. Split it.")
            return file.open("rb")
        except OSError as error:
            raise UsageError(f"Could not read {self.show(path)}: {error.strerror}.") from error

    def under(self, folder: str) -> Iterator[str]:
        if self._resolve_inside(folder).is_file():
            yield folder
        for parent, subfolders, names in os.walk(self.folder / folder):
            subfolders[:] = [name for name in subfolders if not _is_ignored_folder(name)]
            for name in names:
                yield Path(os.path.relpath(Path(parent, name), self.folder)).as_posix()

    def read_folder(self, folder: str, max_bytes: int) -> dict[str, bytes | None]:
        root, contents = self._resolve_inside(folder), dict[str, bytes | None]()
        # An editor's backup holds the text from before the edit, and so could hide a loss.
        backups = (f"--exclude={pattern}" for pattern in ("*.bak", "*.orig", "*~"))
        known = self._list_files(root, "--cached", "--others", "--exclude-standard", *backups)
        for name in filter(_is_visible, known or _walk_outside_git(root)):
            file = os.path.join(root, name)
            if os.path.realpath(file) != file:
                contents[name] = None
            elif os.path.isfile(file):
                with self.open(posixpath.join(folder, name)) as opened:
                    contents[name] = _if_within(opened.read(max_bytes + 1), max_bytes)
        return contents

    def find_tracked(self, ending: str) -> list[str]:
        return self._list_files(self.folder, "--full-name", "--", f":(top,glob)**/{ending}")

    def _list_files(self, folder: Path, *options: str) -> list[str]:
        """Runs `git ls-files`. Outside a repository it finds nothing."""
        git = Git(folder, {"safe.directory": str(self._boundary)} if self._boundary else None)
        return list(filter(None, (git.ask("ls-files", "-z", *options) or "").split("\0")))

    def find_clone(self, folder: str) -> Clone | None:
        root = self._resolve_inside(folder)
        # In the container we are root, and git distrusts a folder that another user owns.
        return Clone(root, {"safe.directory": str(root)}) if (root / ".git").exists() else None

    def within(self, root: str) -> Files:
        return self if self._boundary else FolderFiles(self.folder, self.folder / root)

    def is_inside(self, path: str) -> bool:
        try:
            return bool(self._resolve_inside(path))
        except UsageError:
            return False

    def _resolve_inside(self, path: str) -> Path:
        file = Path(os.path.realpath(self.folder / path))
        # A checkout's .git folder holds credentials, so it counts as outside.
        if self._boundary and not (
            file.is_relative_to(self._boundary)
            and ".git" not in file.relative_to(self._boundary).parts
        ):
            raise UsageError(
                f"{self.show(path)} leads outside the workspace. Keep it in the repository."
            )
        return file


class CommitFiles(Files):
    """Files as a commit has them.

    For a file in Git LFS a commit holds only a pointer, so the file is read from `working_copy` if
    it is unchanged there. A file in a submodule is read from that submodule's clone there.
    """

    def __init__(self, git: Git, commit: str, folder: str, working_copy: Files) -> None:
        self._git, self._commit, self._folder = git, commit, folder
        self._working_copy = working_copy

    def show(self, path: str) -> str:
        return f"{self._from_root(path)} at {self._commit[:7]}"

    def read(self, path: str) -> bytes:
        inside = self._from_root(path)
        content = self._read_if_unchanged(inside)
        if content is None and self._may_hold(inside):
            content = self._git.blobs([f"{self._commit}:{inside}"])[0]
        if content is None and (submodule := self._find_submodule(inside)):
            folder, clone, commit = submodule
            content = clone.blobs([f"{commit}:{posixpath.relpath(inside, folder)}"])[0]
        if content is None:
            raise NoSuchFileError(f"There is no file {self.show(path)}.")
        if pointer := LFS_POINTER.match(content):
            content = self._working_copy.read(path)
            if sha256(content).hexdigest() != pointer[1].decode():
                raise UsageError(f"{self.show(path)} is in Git LFS, and has been edited since.")
        return content

    def under(self, folder: str) -> list[str]:
        start = self._from_root(folder)
        near = (
            [path for path in self._tree if path.startswith(start)] if start != "." else self._tree
        )
        paths = [path for path in near if path not in self._submodules]
        for below_it in (f for f in self._submodules if _holds(start, f) or _holds(f, start)):
            # One that is not checked out adds no files to the working copy either.
            if self._working_copy.find_clone(posixpath.relpath(below_it, self._folder)):
                _, clone, commit = self._open_submodule(below_it)
                paths += [f"{below_it}/{path}" for path in clone.tree(commit)]
        inside = [path for path in paths if _holds(start, path)]
        below = {p: posixpath.relpath(p, start).split("/")[:-1] for p in inside}
        kept = [path for path in inside if not any(map(_is_ignored_folder, below[path]))]
        differing = (p for p in kept if p in self._tree and self._read_if_unchanged(p) is None)
        self._git.download(self._tree[path] for path in differing)
        return [posixpath.relpath(path, self._folder) for path in kept]

    def read_folder(self, folder: str, max_bytes: int) -> dict[str, bytes | None]:
        """Takes each file that is unchanged from the working copy, and the rest in one batch."""
        start = self._from_root(folder)
        if any(_holds(submodule, start) for submodule in self._submodules):
            return super().read_folder(folder, max_bytes)
        prefix, links = "" if start == "." else f"{start}/", self._listing.links
        contents: dict[str, bytes | None] = {}
        changed = {}
        for path, object_name in self._tree.items():
            name = path.removeprefix(prefix)
            if not path.startswith(prefix) or path in self._submodules or not _is_visible(name):
                continue
            contents[name] = None
            if path not in links:
                contents[name] = self._read_if_unchanged(path)
                if contents[name] is None:
                    changed[name] = object_name
        if changed:
            # The remote lacks what a local merge made. Git fetches what is still missing below.
            with suppress(GitError):
                self._git.download(changed.values())
            contents |= zip(changed, self._git.blobs(list(changed.values())), strict=True)
        for name, content in contents.items():
            if content and LFS_POINTER.match(content):
                with suppress(UsageError):
                    contents[name] = self.read(posixpath.join(folder, name))
        return {name: _if_within(content, max_bytes) for name, content in contents.items()}

    def find_tracked(self, ending: str) -> list[str]:
        return [path for path in self._tree if f"/{path}".endswith(f"/{ending}")]

    def _read_if_unchanged(self, path: str) -> bytes | None:
        """Returns the working copy's file if it is the commit's, which saves asking git for it."""
        if (name := self._tree.get(path)) is None or path in self._listing.links:
            return None
        try:
            content = self._working_copy.read(posixpath.relpath(path, self._folder))
        except UsageError:
            return None
        return content if hash_blob(content, like=name) == name else None

    def _may_hold(self, path: str) -> bool:
        """Whether the commit has that file, or a link that may lead to it."""
        return path in self._tree or any(_holds(link, path) for link in self._listing.links)

    def _find_submodule(self, path: str) -> tuple[str, Clone, str] | None:
        folders = (folder for folder in self._submodules if _holds(folder, path))
        return next(map(self._open_submodule, folders), None)

    def _open_submodule(self, folder: str) -> tuple[str, Clone, str]:
        """Returns a submodule's folder, its clone, and the commit that it was pinned to."""
        commit = self._submodules[folder]
        clone = self._working_copy.find_clone(posixpath.relpath(folder, self._folder))
        if not (clone and clone.commit_of(commit)):
            raise UsageError(
                f"The submodule {folder} was at {commit[:7]}, which this checkout of it lacks. "
                "Fetch that commit there, or give actions/checkout `submodules: true` and "
                "`fetch-depth: 0`."
            )
        return folder, clone, commit

    @property
    def _listing(self) -> Listing:
        return self._git.listing(self._commit)

    @property
    def _submodules(self) -> dict[str, str]:
        return self._listing.submodules

    @property
    def _tree(self) -> dict[str, str]:
        return self._listing.files

    def _from_root(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self._folder, path))


class EditedFiles(Files):
    """A view of other files, in which some have new texts."""

    def __init__(self, files: Files, texts: Mapping[str, str]) -> None:
        self._files, self._texts = files, texts

    def show(self, path: str) -> str:
        return self._files.show(path)

    def read(self, path: str) -> bytes:
        text = self._texts.get(posixpath.normpath(path))
        return self._files.read(path) if text is None else text.encode()

    def under(self, folder: str) -> Iterable[str]:
        return self._files.under(folder)

    def read_folder(self, folder: str, max_bytes: int) -> dict[str, bytes | None]:
        contents = self._files.read_folder(folder, max_bytes)
        edited = {posixpath.relpath(path, folder): text for path, text in self._texts.items()}
        # A path outside the folder starts with `..`, and so is not visible.
        return contents | {name: edited[name].encode() for name in filter(_is_visible, edited)}

    def within(self, root: str) -> Files:
        return EditedFiles(self._files.within(root), self._texts)

    def is_inside(self, path: str) -> bool:
        return self._files.is_inside(path)


def _holds(folder: str, path: str) -> bool:
    return folder in (".", path) or path.startswith(f"{folder}/")


def _if_within(content: bytes | None, max_bytes: int) -> bytes | None:
    return content if content is not None and len(content) <= max_bytes else None


def _is_visible(path: str) -> bool:
    return bool(path) and not any(map(_is_ignored_folder, path.split("/")))


def _walk_outside_git(root: Path) -> Iterator[str]:
    """Lists a folder's files, except where a .gitignore ignores everything, as in our own runs."""
    for parent, subfolders, names in os.walk(root):
        ignores_all = ".gitignore" in names and Path(parent, ".gitignore").read_bytes() == b"*\n"
        subfolders[:] = [] if ignores_all else filter(_is_visible, subfolders)
        if not ignores_all:
            yield from (Path(parent, name).relative_to(root).as_posix() for name in names)


def _is_ignored_folder(folder: str) -> bool:
    return folder.startswith(".") or folder in ("__pycache__", "node_modules")
