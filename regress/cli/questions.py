"""What `regress init` asks at a terminal. Anywhere else it stops, and names the flag to give."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from textwrap import shorten
from typing import TypeVar

from regress.console import Console
from regress.records.errors import UsageError
from regress.scaffold.columns import NO_COLUMN, Column, Doubt, find_column, find_expected

T = TypeVar("T")

_EXAMPLE_LENGTH = 60
_NAME_THE_COLUMNS = (
    "Name the column to send with `--input`, and repeat that flag for several. Name the column of "
    f"right answers with `--expected`, or give `--expected {NO_COLUMN}`."
)


class Questions:
    def __init__(self, console: Console, env: Mapping[str, str]) -> None:
        self._console = console
        streams = (sys.stdin, sys.stderr)
        self._can_ask = all(stream and stream.isatty() for stream in streams) and not env.get("CI")

    def ask_for_config(self, configs: Sequence[str]) -> str:
        def read(answer: str) -> str:
            if (path := _name_for(answer, configs)) not in configs:
                raise UsageError(f"{answer} is not one of them.")
            return path

        return self._ask(
            ["There are several promptfoo configs:", *_number(configs)],
            "Which one should regress run? Type its number.",
            "Name one with `--config`, and run `regress init` again for each other.",
            read,
        )

    def ask_for_inputs(self, doubt: Doubt, columns: Sequence[Column]) -> list[Column]:
        names = [column.name for column in columns]

        def read(answer: str) -> list[Column]:
            parts = [answer] if answer in names else answer.split(",")
            return [find_column(columns, _name_for(part.strip(), names)) for part in parts]

        question = "Which is the input? Type a name or a number, or several with commas."
        return self._ask(self._describe(doubt, columns), question, _NAME_THE_COLUMNS, read)

    def ask_for_expected(self, doubt: Doubt, columns: Sequence[Column]) -> Column | None:
        names = [column.name for column in columns]
        return self._ask(
            self._describe(doubt, columns),
            f"Which holds the right answers? Type a name, a number or `{NO_COLUMN}`.",
            _NAME_THE_COLUMNS,
            lambda answer: find_expected(columns, _name_for(answer, names)),
        )

    def _ask(self, lines: list[str], question: str, advice: str, read: Callable[[str], T]) -> T:
        if not self._can_ask:
            raise UsageError("\n".join([*lines, advice]))
        self._console.say("\n".join([*lines, question]))
        with suppress(KeyboardInterrupt):
            while line := sys.stdin.readline():
                try:
                    if line.strip():
                        return read(line.strip())
                except UsageError as error:
                    self._console.say(str(error))
                self._console.say(question)
        raise UsageError(f"Nothing was written. {advice}")

    def _describe(self, doubt: Doubt, columns: Sequence[Column]) -> list[str]:
        def show_example(column: Column) -> str:
            if not column.texts:
                return "(always empty)"
            # Secrets are hidden first, since one that is cut short may not be recognised.
            return shorten(self._console.secrets.hide(column.texts[0]), _EXAMPLE_LENGTH)

        shown = [f"{column.name}: {show_example(column)}" for column in columns]
        return [f"{doubt.reason} The golden set's columns are:", *_number(shown)]


def _number(options: Sequence[str]) -> list[str]:
    return [f"  {number}. {option}" for number, option in enumerate(options, 1)]


def _name_for(answer: str, names: Sequence[str]) -> str:
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    return answer if answer in names else numbered.get(answer, answer)
