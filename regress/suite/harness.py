"""A suite whose cases and checks another tool holds."""

from contextlib import suppress
from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic import Field

from regress.checks.base import Context, Graded, MeanSetting
from regress.files.access import Files, NoSuchFileError
from regress.files.problems import Problems, validate_settings
from regress.harnesses.base import Harness, Sources
from regress.harnesses.command import CommandHarness
from regress.harnesses.promptfoo import PromptfooHarness, find_config_files
from regress.harnesses.pytest import PytestHarness
from regress.harnesses.results.rows import CHECK
from regress.providers.connection import DEFAULT_BASE_URL, Connection
from regress.records.case import Score
from regress.records.errors import SampleError, UsageError
from regress.records.run import Overrides
from regress.records.target import Target
from regress.suite.config import SuiteFile
from regress.suite.suite import Suite

KEYS = (
    "harness",
    "name",
    "gate",
    "mean",
    "slices",
    "repeats",
    "timeout",
    "max_calls",
    "store_text",
)


class HarnessCheck(Graded):
    """Stands in a run's list of checks for all of a harness's own, which each sample names.

    Its `type` is no `Literal`, so a suite file cannot name it.
    """

    # The other tool does the scoring, which a release of ours does not change.
    revision = 2

    type: str = "harness"
    name: str = CHECK

    async def score(self, answer: Any, arguments: dict[str, Any], context: Context) -> Score:
        """Is reached only by a sample that the harness did not score."""
        raise SampleError("the harness gave no result")


class HarnessFile(SuiteFile):
    harness: Annotated[
        PromptfooHarness | PytestHarness | CommandHarness, Field(discriminator="type")
    ]
    """Another tool that holds the cases and the checks, and runs them."""
    dataset: str = ""
    checks: list[dict[str, Any]] = Field(default_factory=list)
    timeout: float = Field(default=1800, gt=0)
    """Seconds to wait for one launch."""
    mean: MeanSetting = None
    """How far the mean of each of a harness's scores may fall. False sets no limit."""


def to_harness_file(data: object, place: str) -> HarnessFile | None:
    """Validates the keys of a suite that names a harness, or returns None for any other."""
    keys = {str(key) for key in data if data[key] is not None} if isinstance(data, dict) else set()
    if "harness" not in keys:
        return None
    config = validate_settings(HarnessFile, data, place)
    if others := sorted(keys - set(KEYS)):
        raise UsageError(
            f"{place}: `{'`, `'.join(others)}` cannot go with `harness`, which holds "
            "the cases, the model and the checks itself. Set that in the harness's own files."
        )
    return config


def load_harness_suite(
    config: HarnessFile, files: Files, path: PurePosixPath, name: str, overrides: Overrides
) -> Suite:
    harness, problems = config.harness, Problems()
    for flag in ("prompt", "model", "judge_model"):
        if getattr(overrides, flag):
            problems.add(
                f"The {flag.replace('_', ' ')} that was given has no effect on the {harness.type} "
                "harness. Leave it out, and edit the harness's own files."
            )
    problems.raise_any()
    sources, is_complete = find_harness_sources(harness, files)
    settings = harness.model_dump(exclude={"depends_on"}, exclude_defaults=True)
    return Suite(
        name=name,
        files=files,
        config=config,
        overrides=overrides,
        connection=Connection(overrides.base_url or DEFAULT_BASE_URL, config.api_key_env),
        model=None,
        target=Target(
            kind="harness",
            settings=settings,
            sources=files.fingerprint(sources),
            opaque=not is_complete,
        ),
        checks=[HarnessCheck(mean=config.mean)],
        check_sources={},
        cases=[],
        columns=[],
        input_columns=[],
        harness=harness,
        depth=len(path.parent.parts),
    )


def find_harness_sources(harness: Harness, files: Files) -> Sources:
    found, is_complete = list(harness.depends_on), False
    if isinstance(harness, PromptfooHarness):
        named, is_complete = find_config_files(files, harness.config)
        found += named
    elif isinstance(harness, PytestHarness) and found:
        for path in (argument.partition("::")[0] for argument in harness.args):
            with suppress(NoSuchFileError):
                found += files.matching([path])
    return Sources(found, is_complete or bool(harness.depends_on))
