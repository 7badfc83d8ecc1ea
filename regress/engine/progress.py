"""How the engine reports its progress."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol


class Progress(Protocol):
    def say(self, message: str) -> None: ...

    def stage(
        self, title: str, total: int, unit: str = "sample"
    ) -> AbstractContextManager[Callable[[], None]]:
        """Yields a function to call as each of `total` steps ends."""
