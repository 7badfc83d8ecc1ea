"""The settings of one call: the command's flags, or the keyword arguments of the same names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictStr,
    ValidationError,
)

from regress.records.errors import UsageError

_Positive = Annotated[int, Field(strict=True, ge=1)]


def _as_list(config: object) -> object:
    if config is None:
        return ["regress.yaml"]
    return config if isinstance(config, list | tuple) else [config]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, object]) -> Self:
        """Takes the arguments that this class knows, and raises UsageError for a bad value."""
        try:
            return cls.model_validate(arguments)
        except ValidationError as error:
            problems = [f"`{found['loc'][0]}`: {found['msg']}." for found in error.errors()]
        raise UsageError("\n".join(problems))


class RunOptions(Options):
    """The flags of `regress run`. Other commands that load a suite take some of them."""

    # Paths or globs. Only `run` and `validate` take more than one path.
    config: Annotated[list[Path], BeforeValidator(_as_list), Field(min_length=1)]
    prompt: Path | None = None
    prompt_version: StrictStr | None = None
    model: StrictStr | None = None
    judge_model: StrictStr | None = None
    baseline_run: StrictStr | None = None
    against: StrictStr | None = None
    only: StrictStr | None = None
    shard: StrictStr | None = None
    data_branch: StrictStr | None = None
    runs_dir: Path | None = None
    repeats: _Positive | None = None
    concurrency: _Positive | None = None
    no_cache: StrictBool = False
    accept: StrictBool = False
    slack: StrictBool = False
    junit: Path | None = None
    markdown: Path | None = None

    def refuse_conflicts(self, *, is_many: bool) -> None:
        for name in ("prompt", "prompt_version", "baseline_run", "only", "shard"):
            if is_many and getattr(self, name) is not None:
                raise UsageError(
                    f"--{name.replace('_', '-')} is for one suite. Leave it out, or give --config "
                    "the path of one suite file."
                )
        if self.prompt and self.prompt_version:
            raise UsageError(
                "--prompt and --prompt-version each name the prompt. Leave one of them out."
            )
        if self.against is not None and self.baseline_run:
            raise UsageError(
                "--against and --baseline-run both say what to compare with. Leave one of them out."
            )
        if self.only is not None and (self.accept or self.shard):
            flag = "--accept" if self.accept else "--shard"
            raise UsageError(
                f"{flag} is for a run of every case. Leave it out, or leave out --only."
            )


class CompareOptions(Options):
    """The arguments of `regress compare`."""

    before: StrictStr
    after: StrictStr
    slice: list[StrictStr]
    runs_dir: Path
