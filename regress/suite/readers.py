"""The kinds of file that `--config` takes. Each is read as the keys of a suite file."""

from collections.abc import Callable
from typing import NamedTuple

from regress.files.access import Files
from regress.records.verdict import Finding
from regress.skills.skill_file import is_skill_file
from regress.suite.config import is_promptfoo_config
from regress.suite.github_suite import is_github_suite, read_github_suite
from regress.suite.skill import read_skill_suite

# A suite's keys, and a note for whatever its file asks for and does not get.
SuiteData = tuple[object, list[Finding]]


class Reader(NamedTuple):
    recognises: Callable[[Files, str], bool]
    read: Callable[[Files, str], SuiteData]


def read_suite_data(files: Files, name: str) -> SuiteData:
    return next(reader for reader in READERS if reader.recognises(files, name)).read(files, name)


def _is_promptfoo_config(files: Files, name: str) -> bool:
    # promptfoo's config may be code, and is promptfoo's to refuse.
    if name.startswith("promptfooconfig."):
        return True
    data = files.data(name)
    keys = {str(key) for key in data if data[key] is not None} if isinstance(data, dict) else set()
    return is_promptfoo_config(keys)


# The first that recognises a file reads it.
READERS = (
    Reader(lambda _, name: is_skill_file(name), read_skill_suite),
    Reader(is_github_suite, read_github_suite),
    Reader(
        _is_promptfoo_config,
        lambda _, name: ({"harness": {"type": "promptfoo", "config": name}}, []),
    ),
    Reader(lambda *_: True, lambda files, name: (files.data(name), [])),
)
