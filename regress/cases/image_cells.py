"""The images in a golden set: finding their cells, reading their files, and referring to them."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple

from regress.files.access import Files, FolderFiles, NoSuchFileError
from regress.prompt.cell_types import parse_structure
from regress.prompt.images import (
    convert_image_parts,
    is_url,
    make_reference,
    media_type,
    url_in,
    with_url,
)
from regress.prompt.includes import expand_includes
from regress.prompt.messages import prompt_templates
from regress.prompt.templates import columns_in
from regress.prompt.turns import TURNS
from regress.records.base import as_text
from regress.records.case import Case, column_key
from regress.records.errors import WITHHELD, UsageError
from regress.records.target import Target
from regress.records.verdict import Finding, note, quoted

MAX_IMAGE_BYTES = 20_000_000
_ENDING = r"\.(png|jpe?g|gif|webp|bmp|tiff?|heic|avif)"
_NAME = re.compile(rf"(?i)https?://[^\s?#]+{_ENDING}([?#]\S*)?|[^\n?*<>|\"]{{1,1024}}{_ENDING}")
_DATA = re.compile(r"(data:image/[\w.+-]+);base64,[\w+/=\s%-]+")
_LONE_COLUMN = re.compile(r"\s*\{\{\s*(\w+)\s*\}\}\s*")
_ENCODED_COLUMN = re.compile(r"(data:image/[\w.+-]+;base64),\{\{\s*(\w+)\s*\}\}")
_KEPT_AS_TEXT = re.compile(r"(\w+)\s*\|\s*string\b")


class ImageFiles:
    """Reads the image files that cases name, beside the suite file or else the golden set."""

    def __init__(self, files: Files, suite_path: PurePosixPath, datasets: Sequence[str]) -> None:
        self._files, self._beside = files, sorted(set(map(posixpath.dirname, datasets)))
        if isinstance(files, FolderFiles):
            # These files leave the machine, so a local run too reads only the repository's.
            root = files.folder.joinpath(*[".."] * len(suite_path.parent.parts))
            self._files = FolderFiles(files.folder.resolve(), root)

    def exists(self, source: str) -> bool:
        path = _to_posix_path(source)
        for folder in ("", *self._beside):
            with suppress(UsageError):
                self._files.read(posixpath.join(folder, path))
                return True
        return False

    def points_here(self, source: str) -> bool:
        """Whether a path that leads to no file still seems to be meant for this repository."""
        folder = posixpath.dirname(_to_posix_path(source))
        with suppress(UsageError):
            return folder.startswith("..") or bool(folder and any(self._files.under(folder)))
        return False

    def read(self, source: str) -> bytes:
        path, content = self._find(source)
        _require_usable_image(content, self._files.show(path))
        return content

    def _find(self, source: str) -> tuple[str, bytes]:
        path = _to_posix_path(source)
        try:
            return path, self._files.read(path)
        except NoSuchFileError:
            found = {}
            for beside in (posixpath.join(folder, path) for folder in self._beside):
                with suppress(NoSuchFileError):
                    found[self._files.read(beside)] = beside
            if not found:
                raise
        if len(found) > 1:
            raise UsageError(
                f"`{path}` could be {' or '.join(map(self._files.show, found.values()))}. "
                "Give its path from the suite file's folder."
            )
        content, path = found.popitem()
        return path, content


def _to_posix_path(source: str) -> str:
    return PureWindowsPath(source.strip()).as_posix()


def _require_usable_image(content: bytes, name: str) -> None:
    if content.startswith(b"version https://git-lfs"):
        raise UsageError(
            f"{name} is only a pointer to a file in Git LFS. "
            "Run `git lfs pull`, or give actions/checkout `lfs: true`."
        )
    if len(content) > MAX_IMAGE_BYTES:
        limit = f"{MAX_IMAGE_BYTES // 1_000_000} MB"
        raise UsageError(f"{name} is over the limit of {limit} for an image. Scale it down.")
    if not media_type(content):
        raise UsageError(f"{name} is not a PNG, JPEG, GIF or WebP image. Save it as one.")


class _ImageColumns(NamedTuple):
    # The columns that the prompt places as an `image_url`. Each maps to the start of the `data:`
    # URL that it completes, or else to "".
    declared: dict[str, str]
    # Other columns, which may turn out to hold images.
    candidates: list[str]


class _CaseWithImages(Case):
    """A case whose images are replaced by references, and whose fingerprint is that of `identity`.

    A reference to a URL says nothing that the URL did not, so it must not change the fingerprint.
    """

    identity: Case

    def fingerprint_of(self, columns: Iterable[str]) -> str:
        return self.identity.fingerprint_of(columns)


class ImageCells:
    def __init__(
        self, files: ImageFiles, place: str, store_text: bool, notices: list[Finding]
    ) -> None:
        self._files, self._place = files, place
        self._store_text, self._notices = store_text, notices
        self._references: dict[str, str] = {}
        self.embedded: dict[str, str] = {}

    def replace_with_references(
        self, cases: list[Case], inputs: Sequence[str], target: Target, *, is_judged: bool
    ) -> list[Case]:
        declared, candidates = _find_image_columns(target, inputs)
        if target.is_prompt:
            cases = list(map(_convert_images, cases))
        # A team's own code opens its files itself.
        is_shown = target.is_prompt or is_judged
        found = {c for c in candidates if is_shown and self._holds_images(cases, c, target)}
        opened = set(map(column_key, inputs)) if is_shown else set()
        return [
            self._replace_images(case, declared, set(map(column_key, found)), opened)
            for case in cases
        ]

    def _holds_images(self, cases: Sequence[Case], column: str, target: Target) -> bool:
        cells = [item for case in cases for item in _list_items(case.get(column))]
        if not (named := [cell for cell in cells if self._names_an_image(cell)]):
            return False
        paths = (cell for cell in dict.fromkeys(named) if _is_path(cell))
        is_all = len(named) == len(cells)
        if (
            any(map(_DATA.fullmatch, named))
            or any(map(self._files.exists, paths))
            or (is_all and (any(map(is_url, named)) or self._files.points_here(named[0])))
        ):
            reader = "model" if target.is_prompt else "judge"
            text = f"The images in the column {quoted(column)} reach the {reader} as images."
            self._notices.append(note(text))
            return True
        if is_all and target.is_prompt:
            text = (
                f"The column {quoted(column)} names image files, but none is in the repository, "
                "so the model gets only their names. Write each path from the suite file's "
                f"folder or, if names are meant, write `{{{{ {column_key(column)} | string }}}}`."
            )
            self._notices.append(Finding(level="warn", cause="test", text=text))
        else:
            text = f"The column {quoted(column)} names some images, which are sent only as text."
            self._notices.append(note(text))
        return False

    def _names_an_image(self, cell: object) -> bool:
        if not isinstance(cell, str) or not (_DATA.fullmatch(cell) or _NAME.fullmatch(cell)):
            return False
        # A sentence can also end in a file's name, so a name with spaces counts only if the file
        # exists.
        return (
            " " not in cell or is_url(cell) or bool(_DATA.match(cell)) or self._files.exists(cell)
        )

    def _replace_images(
        self, case: Case, declared: dict[str, str], found: set[str], opened: set[str]
    ) -> Case:
        values, identity = {}, {}
        for name, cell in case.values.items():
            key = column_key(name)
            try:
                value = self._replace_inline_images(cell, opens_files=key in opened)
                if declared.get(key) and as_text(cell):
                    value = make_reference(declared[key], as_text(cell).encode())
                    self.embedded[value] = as_text(cell)
                elif key in declared and _is_path(as_text(cell)):
                    value = self._make_reference(as_text(cell))
                elif key in found:
                    value = self._replace_named_images(cell)
            except UsageError as error:
                why = error if self._store_text else f"its image cannot be sent ({WITHHELD})."
                raise type(error)(f"{self._place}, case {case.id!r}, `{name}`: {why}") from None
            values[name] = value
            is_as_sent = (
                value == cell
                or declared.get(key)
                or (
                    key not in found
                    and self._replace_inline_images(cell, opens_files=False) == value
                )
            )
            identity[name] = cell if is_as_sent else value
        if values == case.values:
            return case
        original = Case(id=case.id, values=identity)
        return _CaseWithImages(
            id=case.id, values=values, must_pass=case.must_pass, identity=original
        )

    def _replace_named_images(self, cell: Any) -> Any:
        """Replaces the images in a cell of an image column, which may list several or hold text."""
        if not any(map(self._names_an_image, items := _list_items(cell))):
            return self._replace_inline_images(cell, opens_files=True)
        named = [
            self._make_reference(item) if self._names_an_image(item) else item for item in items
        ]
        return named[0] if items == [as_text(cell).strip()] else named

    def _replace_inline_images(self, value: Any, *, opens_files: bool) -> Any:
        """Replaces `data:` URLs and `image_url` parts, which are images in any column."""
        if isinstance(value, str):
            return self._make_reference(value) if _DATA.fullmatch(value) else value
        if isinstance(value, list):
            return [self._replace_inline_images(item, opens_files=opens_files) for item in value]
        if not isinstance(value, dict):
            return value
        if opens_files and _is_path(url := url_in(value) or ""):
            return with_url(value, self._make_reference(url))
        return {
            key: self._replace_inline_images(item, opens_files=opens_files)
            for key, item in value.items()
        }

    def _make_reference(self, source: str) -> str:
        if source in self._references:
            return self._references[source]
        if data := _DATA.fullmatch(source):
            if len(source) * 3 // 4 > MAX_IMAGE_BYTES:
                limit = f"{MAX_IMAGE_BYTES // 1_000_000} MB"
                raise UsageError(f"its image is over the limit of {limit}. Scale it down.")
            reference = make_reference(data[1], source.encode())
            self.embedded[reference] = source
        else:
            content = source.encode() if is_url(source) else self._files.read(source)
            reference = make_reference(source, content)
        self._references[source] = reference
        return reference


def _convert_images(case: Case) -> Case:
    values = convert_image_parts(case.values)
    return case if values == case.values else case.model_copy(update={"values": values})


def _find_image_columns(target: Target, inputs: Sequence[str]) -> _ImageColumns:
    prompt = expand_includes(target.prompt)
    if not target.is_prompt or prompt is None:
        return _ImageColumns({}, list(inputs))
    turns = prompt.messages or []
    contents = [turn["content"] for turn in turns if isinstance(turn.get("content"), list)]
    urls = [url for parts in contents for part in parts if (url := url_in(part))]
    declared = {column_key(m[1]): "" for url in urls if (m := _LONE_COLUMN.fullmatch(url))}
    declared |= {column_key(m[2]): m[1] for url in urls if (m := _ENCODED_COLUMN.fullmatch(url))}
    # Only a user's turn can hold an image.
    system = None if (prompt.system_prompt or "").startswith(TURNS) else prompt.system_prompt
    others = [system, urls, [turn for turn in turns if turn.get("role") != "user"]]
    texts = [*columns_in(others), *_KEPT_AS_TEXT.findall(" ".join(prompt_templates(prompt)))]
    text_keys = set(map(column_key, texts))
    return _ImageColumns(declared, [c for c in inputs if column_key(c) not in text_keys])


def _list_items(cell: Any) -> list[Any]:
    """Returns the items that a cell lists, or else the cell alone, without any blank ones."""
    if isinstance(cell, str) and cell.startswith(('["', "['")):
        cell = parse_structure(cell) or cell
    items = cell if isinstance(cell, list) else [cell]
    return [i.strip() if isinstance(i, str) else i for i in items if as_text(i).strip()]


def _is_path(source: str) -> bool:
    has_scheme = re.match(r"(?i)[a-z][a-z0-9+.-]+:", source.strip())
    return bool(source.strip()) and not has_scheme
