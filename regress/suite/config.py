"""The suite file, `regress.yaml`: its keys, and how to recognise one."""

import json
import re
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from regress.providers.apis import APIS
from regress.providers.connection import DEFAULT_API, DEFAULT_KEY_ENV, ApiName, checked_url
from regress.providers.meter import Price
from regress.providers.pacing import RateLimit
from regress.records.base import Settings
from regress.records.gate import Gate
from regress.records.target import MAX_STEPS
from regress.targets.custom import AnyTarget

_TYPES = ("string", "number", "integer", "boolean")
_TOP_KEY = re.compile(r"""^(?: {0,2}")?(\w+)"?\s*:""", re.MULTILINE)
# Many a .prompt.yml has an empty list, and is only a prompt.
_GITHUB_CASES = re.compile(r"^testData:(?:\s|#.*\n)*(?:-|\[\s*\{)", re.MULTILINE)


def _check_params(params: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
    api = APIS[info.data.get("api", DEFAULT_API)]
    if taken := next((name for name in api.reserved if name in params), None):
        raise ValueError(f"`{taken}` is set by regress itself. Take it out")
    return params


def _check_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding. Try cp1252 or utf-16") from None
    return name


def short_form(schema: dict[str, Any]) -> object:
    """Turns a JSON Schema back into the short form that is written under `output`."""
    if "properties" in schema:
        return {name: short_form(part) for name, part in schema["properties"].items()}
    return (
        f"{short_form(schema['items'])}[]"
        if "items" in schema
        else schema.get("enum", schema.get("type"))
    )


def output_schema(fields: object, path: str = "") -> dict[str, Any]:
    """Turns the short form under `output` into a strict JSON Schema."""
    if isinstance(fields, dict) and fields:
        properties = {name: output_schema(kind, f"{path}{name}.") for name, kind in fields.items()}
        return {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }
    if isinstance(fields, list) and fields:
        for kind, name in ((str, "string"), (int, "integer"), (bool, "boolean")):
            if all(type(label) is kind for label in fields):
                return {"type": name, "enum": fields}
    if isinstance(fields, str) and fields.endswith("[]"):
        return {"type": "array", "items": output_schema(fields[:-2], path)}
    if fields in _TYPES:
        return {"type": fields}
    raise ValueError(
        f"`{path.rstrip('.') or 'output'}` must be {', '.join(_TYPES)}, a list such as `string[]`, "
        "labels of one kind such as `[yes, no]`, or more fields"
    )


def _check_output(fields: dict[str, Any]) -> dict[str, Any]:
    output_schema(fields)
    return fields


class SuiteFile(Settings):
    name: str | None = Field(default=None, pattern=r"^\w[\w. -]*$", max_length=100)
    """The name that its runs are stored under. By default, it comes from this file's path."""
    dataset: str | list[str]
    """The golden set: a file in JSON, JSONL, YAML, CSV, TSV or xlsx, or a list of such files."""
    encoding: Annotated[str, AfterValidator(_check_encoding)] | None = None
    """The golden set's encoding, if it is not UTF-8. In a list, for files of the first's kind."""
    sheet: str | None = None
    """The workbook's sheet, if more than one could be the golden set."""
    prompt: str | None = None
    """A prompt file: text, YAML, JSON, .prompty or .prompt.yml; or `FILE:NAME`, a constant."""
    template: Literal["jinja", "format", "none"] = "jinja"
    """How the prompt places a column: `{{ name }}`, `{name}` as in `str.format`, or not at all."""
    input: str | None = None
    """The column sent as the user message when the prompt has no user template."""
    target: AnyTarget | None = None
    """What to test instead of a prompt: a function, a command, a service or recorded outputs."""
    model: str | None = None
    """The model that answers, and by default the one that judges."""
    base_url: Annotated[str, AfterValidator(checked_url)] | None = None
    """The endpoint, up to its /v1. By default, OPENAI_BASE_URL, else OpenAI."""
    api: ApiName = DEFAULT_API
    """The API to call: chat completions, OpenAI's Responses or Anthropic's Messages."""
    api_key_env: str = Field(default=DEFAULT_KEY_ENV, pattern=r"^[A-Z_][A-Z0-9_]*$")
    """The name of the variable that holds the key."""
    params: Annotated[dict[str, Any], AfterValidator(_check_params)] = Field(default_factory=dict)
    """Temperature and the like. Sent only if given."""
    output: Annotated[dict[str, Any], AfterValidator(_check_output)] | None = None
    """The JSON fields to ask for. Leave it out for plain text."""
    output_schema: str | None = None
    """A file with a JSON Schema, in place of `output`."""
    tools: list[dict[str, Any]] | str | None = None
    """Tools that the model may call, or a file that lists them."""
    tool_results: dict[str, Any] | None = None
    """What each tool gives back: text or JSON with templates, or `{function: "file.py:name"}`."""
    turns: str | None = None
    """The column of the user's messages. Each is sent after the model's reply to the one before."""
    max_steps: int = Field(default=MAX_STEPS, ge=1, le=100)
    """The most model calls in one turn. A model that has not replied by then fails the case."""
    checks: list[dict[str, Any]] = Field(min_length=1)
    """What to test in each answer. An answer passes when every check does."""
    slices: list[str] = Field(default_factory=list)
    """Columns whose values group the cases."""
    gate: Gate = Field(default_factory=Gate)
    """When to warn and when to fail."""
    repeats: int = Field(default=1, ge=1, le=100)
    """How many times each case is asked, before any retest."""
    concurrency: int = Field(default=10, ge=1, le=1000)
    """Requests at a time."""
    timeout: float = Field(default=60, gt=0)
    """Seconds to wait for one answer. With `service_tier: flex`, a model has 900 by default."""
    rate_limit: RateLimit = Field(default_factory=RateLimit)
    """The most to send in a minute, for an endpoint that sends no rate-limit headers."""
    prompt_cache: bool = True
    """False sends no markers that ask the provider to cache the prompt's shared start."""
    prices: dict[str, Price] = Field(default_factory=dict)
    """Each model's price, where the built-in price list lacks it or is wrong for you."""
    max_calls: int | None = Field(default=None, ge=1)
    """Stop after this many calls."""
    max_cost_usd: float | None = Field(default=None, gt=0)
    """Stop after spending this much."""
    store_text: bool = True
    """False keeps case text and outputs out of stored runs, comments and Slack."""

    @model_validator(mode="before")
    @classmethod
    def _blank_means_unset(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}
        return data | ({"slices": [data["slices"]]} if isinstance(data.get("slices"), str) else {})

    @model_validator(mode="after")
    def _has_one_output(self) -> Self:
        if self.output and self.output_schema:
            raise ValueError("give `output` or `output_schema`, not both")
        return self

    @model_validator(mode="after")
    def _has_cases(self) -> Self:
        if self.dataset == []:
            raise ValueError("`dataset` is an empty list. Name at least one file of cases")
        return self

    @property
    def datasets(self) -> list[str]:
        """The files of the golden set, each once."""
        paths = self.dataset if isinstance(self.dataset, list) else [self.dataset]
        return list({PurePosixPath(path): path for path in paths if path is not None}.values())

    def encoding_of(self, path: str) -> str | None:
        """A spreadsheet's export may need `encoding`, while a YAML file beside it is UTF-8."""
        kinds = [PurePosixPath(file).suffix.lower() for file in (path, *self.datasets)]
        return self.encoding if path in self.datasets and kinds[0] == kinds[1] else None


def is_suite_text(text: str) -> bool:
    """Whether a file's text looks like one that `--config` takes, without loading it."""
    keys = set(_TOP_KEY.findall(text))
    if text.lstrip().startswith("{"):
        # JSON is YAML too, and its keys need not start a line.
        with suppress(ValueError, RecursionError):
            keys = set(json.loads(text))
    if {"messages", "evaluators"} <= keys and _GITHUB_CASES.search(text) and "string:" in text:
        return True
    return bool(keys & {"checks", "harness"}) or is_promptfoo_config(keys)


def is_promptfoo_config(keys: set[str]) -> bool:
    return "prompts" in keys and bool(keys & {"providers", "targets"}) and "checks" not in keys
