"""Finding the evals that a repository already has."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from regress.files.access import Files
from regress.harnesses.promptfoo import PromptfooHarness
from regress.records.errors import UsageError
from regress.store.git import Git
from regress.suite.harness import to_harness_file
from regress.suite.readers import read_suite_data

_NOT_THE_TEAMS_OWN = re.compile(
    r"node_modules|bower_components|site-packages|\.?venv.*|vendor|third_party|dist|build|"
    r"\.(tox|nox|cache|yarn|next|regress)"
)
_CONFIG_SUFFIXES = (".yaml", ".yml", ".json", ".js", ".cjs", ".mjs", ".ts", ".cts", ".mts")
_GOLDEN_SET = re.compile(
    r"(.*[/_.-])?(golden[^/]*|evals?|eval[_-]?(set|cases|data|dataset))"
    r"\.(csv|tsv|xlsx|jsonl?|ndjson)|(.*/)?(golden[^/]*\.ya?ml|evals?/.*\.(csv|tsv|jsonl))",
    re.IGNORECASE,
)


def list_own_files(git: Git, files: Files) -> list[str]:
    """Lists the files below a folder, without those that git ignores or a package brought."""
    known = git.ask("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    paths = files.under(".") if known is None else filter(None, known.split("\0"))
    return sorted(
        {path for path in paths if not any(map(_NOT_THE_TEAMS_OWN.fullmatch, path.split("/")[:-1]))}
    )


def find_promptfoo_configs(files: Files, paths: Sequence[str]) -> list[str]:
    # Only YAML is opened under any name, since a repository's JSON is often large.
    return [
        path
        for path in paths
        if (path.endswith((".yaml", ".yml")) or "promptfoo" in path.lower())
        and is_promptfoo_file(files, path)
    ]


def is_promptfoo_file(files: Files, path: str) -> bool:
    """Whether `regress run --config` would hand this file to promptfoo."""
    if not path.endswith(_CONFIG_SUFFIXES):
        return False
    try:
        text = files.text(path)
        if PurePosixPath(path).name.startswith("promptfooconfig."):
            return True
        data = read_suite_data(files, path)[0] if "prompts" in text else None
        config = to_harness_file(data, path)
    except UsageError:
        return False
    harness = config and config.harness
    return isinstance(harness, PromptfooHarness) and harness.config == path


def find_golden_sets(paths: Sequence[str]) -> list[str]:
    return [path for path in paths if _GOLDEN_SET.fullmatch(path)]
