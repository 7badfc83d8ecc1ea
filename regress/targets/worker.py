"""Calls a team's function for each line of JSON on stdin.

It runs as a script, maybe under the team's own interpreter, so it uses the standard library alone.
"""

import dataclasses
import importlib
import inspect
import json
import os
import sys
import traceback
from functools import cache
from pathlib import Path
from typing import Any


def import_function(reference: str) -> Any:
    location, _, name = reference.rpartition(":")
    # This checkout's code must win over an installed copy, or both sides would run the same.
    folders = [Path.cwd(), Path.cwd() / "src"]
    if location.endswith(".py"):
        file = Path(location).resolve()
        root = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
        folders[:0] = [root, file.parent]
        location = ".".join(file.relative_to(root).with_suffix("").parts)
    sys.path[:0] = map(str, folders)
    return getattr(importlib.import_module(location), name)


class Stream:
    """Collects the answer of a function that streams it, up to a size limit."""

    def __init__(self, max_size: int) -> None:
        self._pieces: list[Any] = []
        self._size, self._max_size = 0, max_size

    def read(self, pieces: Any) -> Any:
        for piece in pieces:
            self._add(piece)
        return self._join()

    async def read_async(self, pieces: Any) -> Any:
        async for piece in pieces:
            self._add(piece)
        return self._join()

    def _add(self, piece: Any) -> None:
        self._pieces.append(piece)
        self._size += len(str(piece)) or 1
        if self._size > self._max_size:
            raise ValueError(f"It streamed over {self._max_size:,} characters. Make it end sooner.")

    def _join(self) -> Any:
        is_text = all(isinstance(piece, str) for piece in self._pieces)
        return "".join(self._pieces) if is_text else self._pieces


def as_json(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    for method in ("model_dump", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return str(value)


def pick_wanted(function: Any, given: int, offered: Any) -> Any:
    """Picks the offered values that the function names after its first `given` parameters.

    A parameter with a default such as `steps=3` is the function's own.
    """
    if not offered or not inspect.isfunction(function):
        return {}
    later = list(inspect.signature(function).parameters.values())[given:]
    named = (p for p in later if p.name in offered)
    return {p.name: offered[p.name] for p in named if p.default is p.empty or not p.default}


def format_user_traceback(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    asyncio_folder = str(Path(traceback.__file__).with_name("asyncio"))
    ours = (__file__, "<frozen", asyncio_folder, importlib.__file__)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    return "".join(report.format()).replace(f"{Path.cwd()}{os.sep}", "")


@cache
def event_loop() -> Any:
    # Importing asyncio takes half of this process's start, and a plain function does not need it.
    import asyncio

    return asyncio.new_event_loop()


def main() -> None:
    # Requests and replies use stdin and stdout, so the function's own reads and prints go to the
    # null device.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", buffering=1)
    silence = os.open(os.devnull, os.O_RDWR)
    os.dup2(silence, 0)
    os.dup2(silence, 1)
    max_size = int(sys.argv[2])
    try:
        function = import_function(sys.argv[1])
    except BaseException as error:
        print(json.dumps({"error": format_user_traceback(error)}), file=replies)
        return
    print("{}", file=replies)
    for line in requests:
        try:
            arguments, offered = json.loads(line)
            result = function(*arguments, **pick_wanted(function, len(arguments), offered))
            if inspect.isawaitable(result):
                result = event_loop().run_until_complete(result)
            if inspect.isasyncgen(result):
                result = event_loop().run_until_complete(Stream(max_size).read_async(result))
            elif inspect.isgenerator(result):
                result = Stream(max_size).read(result)
            reply = json.dumps({"result": result}, default=as_json)
        except BaseException as error:
            reply = json.dumps({"error": format_user_traceback(error)})
        print(reply, file=replies)


if __name__ == "__main__":
    main()
