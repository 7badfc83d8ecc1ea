"""Telling a file that `--config` takes from any other, without loading it."""

import re

_TOP_KEY = re.compile(r"""^(?: {0,2}")?(\w+)"?\s*:""", re.MULTILINE)


def is_suite_text(text: str) -> bool:
    keys = set(_TOP_KEY.findall(text))
    return bool(keys & {"checks", "harness"}) or is_promptfoo_config(keys)


def is_promptfoo_config(keys: set[str]) -> bool:
    return "prompts" in keys and bool(keys & {"providers", "targets"}) and "checks" not in keys
