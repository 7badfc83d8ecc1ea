"""A prompt as its file gives it, with the settings that the file suggests."""

import posixpath
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from regress.files.access import Files
from regress.prompt.placeholders import Placeholders
from regress.records.target import Prompt

# The keys that lead to a value in a file's data.
KeyPath = tuple[str | int, ...]


class Source(NamedTuple):
    """Where a prompt is, and how the suite wants it read."""

    files: Files
    path: str
    # The NAME in `FILE:NAME`, for a prompt that is a constant.
    name: str | None = None
    input_column: str | None = None
    # How the prompt places a column. None means Jinja.
    placeholders: Placeholders | None = None
    # The way from the suite's folder to the repository's, such as `../..`.
    root: str = ""

    @property
    def place(self) -> str:
        return self.files.show(self.path)

    def text(self) -> str:
        return self.files.text(self.path)

    def repository(self) -> Files:
        """Returns the files that the prompt may include or refer to.

        Outside git the prompt may lie above the suite's folder, and the boundary is then raised to
        hold it.
        """
        above = "/".join([".."] * posixpath.normpath(self.path).split("/").count(".."))
        return self.files.within(max(self.root, above, key=len))

    def as_jinja(self, text: str) -> str:
        return self.placeholders.to_jinja(text) if self.placeholders else text


@dataclass
class PromptFile:
    source: Source
    form: Literal["text", "data", "prompty", "constant", "skill"]
    prompt: Prompt
    model: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    output_schema: dict[str, Any] | None = None
    tools: list[dict[str, Any]] | None = None
    # Where the file keeps a setting, or would: `model`, `params`, `params.top_p` and so on.
    key_paths: dict[str, KeyPath] = field(default_factory=dict)
    # The path of each included file, by the name that the templates give it.
    included: dict[str, str] = field(default_factory=dict)
    # Other files that its settings come from.
    referenced: list[str] = field(default_factory=list)
    # Names that no case needs to have, each with what then becomes of it.
    optional: dict[str, str] = field(default_factory=dict)
    # What the file asks for and does not get, as sentences.
    notes: list[str] = field(default_factory=list)

    @property
    def paths(self) -> list[str]:
        folder = posixpath.dirname(self.source.path)
        offered = (posixpath.join(folder, name) for name in self.prompt.files or ())
        return [self.source.path, *self.included.values(), *self.referenced, *offered]
