"""Which suite files a repository's workflows give to the Action."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import yaml

_EXPRESSION = re.compile(r"\$\{\{.*?\}\}")


def list_configs(workflows: Iterable[str], *, at_most: bool) -> list[str]:
    """Lists the paths and globs in every `config` input.

    An expression stands for any path with `at_most`, and otherwise for none.
    """
    lines: list[str] = []
    for text in workflows:
        with suppress(yaml.YAMLError):  # GitHub runs nothing from such a file either.
            for value in _find_values(yaml.load(text, yaml.BaseLoader)):
                lines += (_EXPRESSION.sub("**/*", value) if at_most else value).splitlines()
    return [posixpath.normpath(line.strip()) for line in lines if line.strip()]


def _find_values(workflow: object) -> Iterator[str]:
    jobs = _get(workflow, "jobs")
    for job in jobs.values() if isinstance(jobs, dict) else ():
        steps = _get(job, "steps")
        # A job that calls a reusable workflow has its inputs where a step would.
        for step in steps if isinstance(steps, list) else [job]:
            for group, name in (("with", "config"), ("env", "INPUT_CONFIG")):
                if isinstance(value := _get(_get(step, group), name), str):
                    yield value


def _get(mapping: object, key: str) -> object:
    return mapping.get(key) if isinstance(mapping, dict) else None
