"""Trigger queries: a model is shown each skill's name and description, and may choose one."""

import posixpath
from collections.abc import Iterable, Sequence

from regress.answers.json_text import json_or_none
from regress.answers.written_calls import find_written_calls, plain_tool_name
from regress.prompt.messages import messages_for
from regress.providers.apis.base import Request
from regress.records.base import as_text
from regress.records.case import Case, ToolCall
from regress.records.target import SHOULD_TRIGGER, Skill, Target
from regress.skills.skill_file import SKILL_FILE

TOOL = "load_skill"
INSTRUCTIONS = (
    "You are an assistant with the skills that are listed below. If a skill's description fits "
    f"the user's request, call `{TOOL}` with its name before you do anything else. If none fits, "
    "answer briefly without calling it."
)


def is_query(target: Target, case: Case) -> bool:
    return target.skill is not None and isinstance(case.values.get(SHOULD_TRIGGER), bool)


def build_query_request(target: Target, case: Case, others: Sequence[Skill]) -> Request:
    """Offers the target's skill among the `others`. None of its instructions or files is sent."""
    assert target.skill
    by_name = {skill.name: skill for skill in (*others, target.skill)}
    listing = "".join(
        f"<skill>\n<name>{name}</name>\n<description>{skill.summary}</description>\n</skill>\n"
        for name, skill in sorted(by_name.items())
    )
    system = f"{INSTRUCTIONS}\n\n<available_skills>\n{listing}</available_skills>"
    function = {
        "name": TOOL,
        "description": "Loads a skill's instructions.",
        "parameters": {
            "type": "object",
            "properties": {"name": {"type": "string", "enum": sorted(by_name)}},
            "required": ["name"],
        },
    }
    user = messages_for(target.model_copy(update={"prompt": None}), case)
    params = {key: value for key, value in target.params.items() if key != "tool_choice"}
    tools = [{"type": "function", "function": function}]
    return Request([{"role": "system", "content": system}, *user], params, None, tools)


def find_chosen_skill(text: str, calls: Sequence[ToolCall], name: str) -> str | None:
    """Returns the skill that a reply's first call loads, if any. `name` is the one under test.

    A reply with no call may write one in its text, or be nothing but the name.
    """
    if not (calls := calls or find_written_calls(text, {TOOL, name})):
        return name if name in _list_names(text) else None
    first = calls[0]
    names = [*_list_names(first.arguments), plain_tool_name(first.name)]
    return name if name in names else names[0]


def _list_names(text: str) -> list[str]:
    """Lists what a JSON object's values, or a whole text, would name if they were skills."""
    data = json_or_none(text)
    values: Iterable[object] = data.values() if isinstance(data, dict) else [text]
    paths = (as_text(value).strip("\"'`*./ \n").removesuffix(f"/{SKILL_FILE}") for value in values)
    return [path if " " in path else posixpath.basename(path) for path in paths]
