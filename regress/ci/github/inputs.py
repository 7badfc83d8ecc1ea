"""The Action's inputs."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field

from regress.engine.shards import parse_shard
from regress.files.problems import validate_settings
from regress.records.base import Settings
from regress.records.errors import UsageError
from regress.records.verdict import Status
from regress.store.branch import DEFAULT_BRANCH


def _shard(text: str) -> tuple[int, int] | str:
    return text if text == "merge" else parse_shard(text)


def _pull_request(text: str) -> tuple[int, str]:
    # An author can make a second commit that starts with the same few characters.
    if not (found := re.fullmatch(r"#?([0-9]{1,9})@([0-9a-f]{40}|[0-9a-f]{64})", text.lower())):
        raise ValueError(
            "write the pull request's number, `@` and the whole SHA of its latest commit. "
            "The pull request's own job prints them"
        )
    return int(found[1]), found[2]


class Inputs(Settings):
    config: str = "regress.yaml"
    name: str | None = Field(default=None, max_length=100)
    prompt: str | None = None
    model: str | None = None
    judge_model: str | None = None
    openai_api_key: str | None = Field(default=None, repr=False)
    openai_base_url: str | None = None
    github_token: str | None = Field(default=None, repr=False)
    slack_webhook_url: str | None = Field(default=None, repr=False)
    data_branch: str = DEFAULT_BRANCH
    baseline_run: str | None = None
    fail_on: Literal["fail", "warn", "never"] = "fail"
    fail_if_not_evaluated: bool = True
    comment: bool = True
    dashboard_url: str | None = Field(default=None, pattern=r"^https?://\S+$")
    shard: Annotated[tuple[int, int] | Literal["merge"] | None, BeforeValidator(_shard)] = None
    accept: bool = False
    pull_request: Annotated[tuple[int, str] | None, BeforeValidator(_pull_request)] = None

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> Self:
        """Reads `INPUT_*`. An empty one counts as unset, as a missing secret is empty."""
        given = {name: env.get(f"INPUT_{name.upper()}", "").strip() for name in cls.model_fields}
        # A plain `run:` step has the usual variables instead.
        for name in ("openai_base_url", "github_token", "slack_webhook_url"):
            given[name] = given[name] or env.get(name.upper(), "").strip()
        return validate_settings(
            cls, {name: value for name, value in given.items() if value}, "The Action's inputs"
        )

    @property
    def configs(self) -> list[str]:
        return [line.strip() for line in self.config.splitlines() if line.strip()]

    def refuse_those_for_one_suite(self) -> None:
        for name in ("prompt", "baseline_run", "shard"):
            if getattr(self, name):
                raise UsageError(
                    f"The input `{name}` is for one suite. Leave it out, or give `config` the "
                    "path of one suite file."
                )

    @property
    def only_screens(self) -> bool:
        return isinstance(self.shard, tuple)

    def fails(self, status: Status, *, accepted: bool) -> bool:
        """Tells whether a verdict of this status fails the step."""
        if status == "not_evaluated":
            return self.fail_if_not_evaluated
        failing = {"fail": ("fail",), "warn": ("fail", "warn"), "never": ()}[self.fail_on]
        return status in failing and not (accepted or self.only_screens)
