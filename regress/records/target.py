"""The thing under test, recorded fully enough to be asked again."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from regress.records.base import Record, Settings, as_text, fingerprint
from regress.records.gate import MeanLimits

# A judge's score from which an answer passes, unless its check says otherwise.
PASS_SCORE = 3
# The best score that a judge gives.
TOP_SCORE = 5
# The model calls that one turn of a conversation may take, unless the suite says otherwise.
MAX_STEPS = 8
# The tool through which a model reads its prompt's `files`.
READ_FILE = "read_file"
# The column that makes a skill's case a trigger query.
SHOULD_TRIGGER = "should_trigger"


class WrittenPrompt(Settings):
    """The keys of a prompt file in YAML or JSON."""

    version_id: str | None = None
    description: str | None = None
    system_prompt: str | None = None
    few_shot_examples: list[dict[str, Any]] | None = None
    user_prompt: str | None = None
    messages: list[dict[str, Any]] | None = None

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        parts = self.system_prompt or self.user_prompt or self.few_shot_examples
        if self.messages and parts:
            raise ValueError("give either `messages`, or `system_prompt` and its companions")
        # A change may leave a skill with no instructions, and that has to be tested.
        if not (self.messages or parts or getattr(self, "skill", None)):
            raise ValueError("the prompt is empty. Add `system_prompt` or `messages`")
        return self


class Skill(Settings):
    """What an agent is told of a skill before it chooses one."""

    name: str
    description: str
    when_to_use: str = Field(default="", exclude_if=lambda text: not text)

    @property
    def summary(self) -> str:
        return f"{self.description} {self.when_to_use}".strip()


class Prompt(WrittenPrompt):
    """Its texts are Jinja, whatever they were written in, so every release fills them alike."""

    # The text of each included file, by the name that the templates give it.
    includes: dict[str, str] | None = None
    # What a name stands for in a case that has no such column.
    defaults: dict[str, Any] | None = None
    # The text of each file that the model may read with a tool, by its path. None is a template.
    files: dict[str, str] | None = None
    # Only a skill has it. It is sent with trigger queries, and the rest of the prompt is not.
    skill: Skill | None = None

    @property
    def fingerprint(self) -> str:
        """A hash of the prompt, without the labels that never reach the model."""
        parts = self.model_dump(exclude={"version_id", "description"})
        return fingerprint({key: value for key, value in parts.items() if value})


class Target(Record):
    kind: Literal["model", "python", "command", "http", "recorded", "harness"] | str
    prompt: Prompt | None = None
    prompt_path: str | None = None
    input: str | None = None
    model: str | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    endpoint: str | None = None
    # The wire format. None is chat completions.
    api: str | None = None
    output_schema: dict[str, Any] | None = None
    tools: list[dict[str, Any]] | None = None
    # The column of the user's messages.
    turns: str | None = None
    # Whether calls of its tools are answered. The results are in the cases.
    answers_tools: bool | None = None
    max_steps: int | None = None
    # For other kinds than a model: what is called, and a fingerprint of what stands behind it.
    settings: dict[str, Any] = Field(default_factory=dict)
    sources: str | None = None
    # True when it may depend on more than is recorded here, and so never counts as unchanged.
    opaque: bool = False

    @property
    def fingerprint(self) -> str:
        parts = self.model_dump(exclude={"prompt", "prompt_path", "opaque"}, exclude_none=True)
        # Keys are sorted for hashing, but the order of fields changes what a model writes.
        order = list((self.output_schema or {}).get("properties", {}))
        return fingerprint([parts, order, self.prompt and self.prompt.fingerprint])

    @property
    def label(self) -> str:
        name = (self.prompt and self.prompt.version_id) or self.prompt_path
        return name or self.settings.get("type") or self.kind

    @property
    def is_prompt(self) -> bool:
        """It is a prompt that we send to a model ourselves."""
        return self.kind == "model"

    @property
    def skill(self) -> Skill | None:
        return self.prompt.skill if self.prompt else None

    @property
    def is_conversation(self) -> bool:
        """One sample may take several calls of its model."""
        return bool(self.turns or self.answers_tools or (self.prompt and self.prompt.files))

    @property
    def offered_tools(self) -> list[dict[str, Any]] | None:
        """The suite's tools, and the one that reads the prompt's files if it has any."""
        if not (self.prompt and self.prompt.files):
            return self.tools
        paths = "\n".join(sorted(self.prompt.files))
        function = {
            "name": READ_FILE,
            "description": f"Returns the text of one of these files:\n{paths}",
            "parameters": {
                "type": "object",
                "properties": {"path": {"type": "string"}},
                "required": ["path"],
            },
        }
        return [*(self.tools or ()), {"type": "function", "function": function}]

    @property
    def tool_schemas(self) -> dict[str, Any]:
        """The schema of each offered tool's arguments, by the tool's name."""
        functions = [tool["function"] for tool in self.offered_tools or ()]
        return {
            as_text(f.get("name")): f.get("parameters") or f.get("input_schema")
            for f in functions
            if isinstance(f, dict)
        }

    @property
    def is_code(self) -> bool:
        """It is a function or a command, which we call once for each case."""
        return self.kind in ("python", "command")

    @property
    def is_service(self) -> bool:
        """It is reached over HTTP, and so answers only as it is deployed now."""
        return self.kind == "http"

    @property
    def is_recorded(self) -> bool:
        """Its outputs are a column of the golden set, so it cannot be asked anything."""
        return self.kind == "recorded"

    @property
    def runs_from_a_checkout(self) -> bool:
        """An earlier version of it is asked by running that commit's files."""
        return self.is_code or self.is_harness

    @property
    def takes_a_model(self) -> bool:
        """The suite's model, endpoint and key are used for its calls."""
        return self.is_prompt or self.is_observed

    @property
    def is_harness(self) -> bool:
        """Another tool holds its cases and checks, so it can be asked only on its own."""
        return self.kind == "harness"

    @property
    def is_observed(self) -> bool:
        """It is code, and its own model calls go through the proxy."""
        return bool(self.settings.get("observe"))

    def replaces(self, asked_for: str) -> bool:
        """Whether its `model` answers an observed call in place of the one that the code names."""
        return bool(self.model) and self.settings.get("main_model", asked_for) == asked_for

    def lacks(self, field: str) -> bool:
        """Whether its output schema leaves this dotted path out."""
        part: Any = self.output_schema
        for step in field.split("."):
            if not isinstance(part, dict) or "properties" not in part:
                return False
            part = part["properties"].get(step)
            if part is None:
                return True
        return False

    def same_as(self, other: "Target") -> bool:
        return not (self.opaque or other.opaque) and self.fingerprint == other.fingerprint


class CheckRecord(Record):
    name: str
    type: str
    settings: dict[str, Any] = Field(default_factory=dict)
    fingerprint: str = ""
    # The fingerprints that earlier releases, which scored it differently, gave the same check.
    # They are oldest first, and are not stored.
    earlier_fingerprints: list[str] = Field(default_factory=list, exclude=True)
    # How far its mean may fall. That does not change a score, so the fingerprint leaves it out.
    mean: MeanLimits | None = None
    # The same as shares of the base's mean, where the suite sets none. With both, the lower holds.
    relative_mean: MeanLimits | None = None

    @property
    def is_harness(self) -> bool:
        """Whether it stands for a harness's own checks, whose names only the samples have."""
        return self.type == "harness"

    @property
    def is_preference(self) -> bool:
        """It compares two answers, and neither passes nor fails one."""
        return self.type == "pairwise"
