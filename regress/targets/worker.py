"""Calls a team's function for each line of JSON on stdin.

It runs as a script, maybe under the team's own interpreter, so it uses the standard library alone.
"""

import asyncio
import dataclasses
import importlib
import inspect
import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any


def load(reference: str) -> Any:
    location, _, name = reference.rpartition(":")
    # This checkout's code must win over an installed copy, or both sides would run the same.
    folders = [Path.cwd(), Path.cwd() / "src"]
    if location.endswith(".py"):
        folders.insert(0, Path(location).resolve().parent)
        location = Path(location).stem
    sys.path[:0] = map(str, folders)
    return getattr(importlib.import_module(location), name)


def as_json(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    for method in ("model_dump", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return str(value)


def users_traceback(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    ours = (__file__, "<frozen", os.path.dirname(asyncio.__file__), importlib.__file__)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    return "".join(report.format()).replace(f"{Path.cwd()}{os.sep}", "")


def main() -> None:
    # The function's own prints and reads must stay off the channel.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", buffering=1)
    silence = os.open(os.devnull, os.O_RDWR)
    os.dup2(silence, 0)
    os.dup2(silence, 1)
    loop = asyncio.new_event_loop()
    try:
        function = load(sys.argv[1])
    except BaseException as error:
        print(json.dumps({"error": users_traceback(error)}), file=replies)
        return
    print("{}", file=replies)
    for line in requests:
        try:
            result = function(*json.loads(line))
            if inspect.isawaitable(result):
                result = loop.run_until_complete(result)
            reply = json.dumps({"result": result}, default=as_json)
        except BaseException as error:
            reply = json.dumps({"error": users_traceback(error)})
        print(reply, file=replies)


if __name__ == "__main__":
    main()
