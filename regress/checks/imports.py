"""The repository's own files that some Python code imports, directly or through one another."""

import ast
import posixpath
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import PurePosixPath

from regress.files.access import Files
from regress.records.errors import UsageError

# Where a project keeps a package, from the folder of the code or from any folder above it.
_LAYOUTS = (".", "src", "lib", "libs", "{}/src", "packages/{}", "packages/{}/src", "libs/{}/src")


def fingerprint_code(files: Files, patterns: Sequence[str], depth: int) -> str:
    """Hashes the files that match the patterns, and all that they import."""
    return files.fingerprint(find_imported_files(files, files.matching(patterns), depth))


def find_imported_files(files: Files, paths: Sequence[str], depth: int) -> list[str]:
    """Returns these files and all that they import, without running any.

    `depth` is how many folders below the top of the repository the suite file is.
    """

    @cache
    def exists(path: str) -> bool:
        try:
            return not path.startswith("../" * (depth + 1)) and path in files.under(path)
        except UsageError:
            return False

    found = list(paths)
    roots = dict.fromkeys(posixpath.normpath("../" * up) for up in range(depth + 1))
    for path in found:
        if not path.endswith(".py"):
            continue
        try:
            tree = ast.parse(files.read(path))
        except (SyntaxError, ValueError):
            # Importing it will report that.
            continue
        folders = [str(folder) for folder in PurePosixPath(path).parents]
        roots |= dict.fromkeys([*folders, *_list_added_folders(tree, folders)])
        # Importing a module runs the `__init__.py` of each package around it.
        stems = list(folders)
        for level, name in _list_imports(tree):
            parts = name.split(".")
            starts = [posixpath.join(folders[0], *[".."] * (level - 1))]
            if not level and parts[0] not in sys.stdlib_module_names:
                starts = [f"{root}/{sub.format(parts[0])}" for root in roots for sub in _LAYOUTS]
            stems += [posixpath.join(s, *parts[: n + 1]) for s in starts for n in range(len(parts))]
        names = (f"{stem}{end}" for stem in stems for end in (".py", "/__init__.py"))
        candidates = dict.fromkeys(map(posixpath.normpath, names))
        found += [name for name in candidates if name not in found and exists(name)]
    return found


def _list_imports(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """Yields each name that may be a module, with the number of dots before it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield node.level, ".".join(filter(None, [node.module, alias.name]))
        elif isinstance(node, ast.Call) and _is_call_of(node, "import_module", "__import__"):
            for name in _list_strings(node)[:1]:
                yield len(name) - len(name.lstrip(".")), name.lstrip(".")


def _list_added_folders(tree: ast.AST, folders: Sequence[str]) -> Iterator[str]:
    """Yields the folders that the code may mean where it adds to `sys.path`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and _is_call_of(node, "path.insert", "path.append"):
            added = "/".join(_list_strings(node))
            yield from (posixpath.normpath(f"{folder}/{added}") for folder in folders)


def _is_call_of(node: ast.Call, *names: str) -> bool:
    return ast.unparse(node.func).endswith(names)


def _list_strings(node: ast.AST) -> list[str]:
    constants = [part for part in ast.walk(node) if isinstance(part, ast.Constant)]
    constants.sort(key=lambda part: (part.lineno, part.col_offset))
    return [part.value for part in constants if isinstance(part.value, str)]
