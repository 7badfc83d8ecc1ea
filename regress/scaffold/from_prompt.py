"""What `regress init --draft` plans for a prompt alone: a suite whose cases are yet to come."""

import re

from regress.records.case import column_key
from regress.records.errors import UsageError
from regress.records.words import listed
from regress.scaffold import starter, workflows
from regress.scaffold.columns import PromptFacts, sort_inputs_first
from regress.scaffold.own_prompt import FORMAT, JINJA, PromptReader
from regress.scaffold.plan import Place, Plan

_INPUT = "input"
# A prompt that places only such names is a system prompt, which the user's message follows.
_BACKGROUND = re.compile(
    r"(\w+_)?(name|company|brand|product|date|today|time|language|locale|tone|plan|tier|role|"
    r"persona|policy|context|docs)"
)


def plan_for_prompt(
    place: Place,
    prompt: str,
    dataset: str,
    *,
    template: str | None,
    input_column: str | None,
    model: str | None,
    judge_model: str | None,
) -> Plan:
    """Plans the suite file and the workflow. `dataset` is the file that will get the cases."""
    reader = PromptReader(place.files, prompt, place.in_repository)
    own = reader.read(template, reader.list_placed(template) or reader.list_placed(FORMAT))
    if not (model or own.file.model):
        raise UsageError(
            "Name the model to test with `--model`, so that new cases can be tried on it."
        )
    input_column = input_column or _choose_input(own.facts)
    said = []
    if own.facts.placed:
        said.append(f"Each case fills in {listed(own.facts.placed, 10)} in the prompt.")
    if own.template == FORMAT and not template:
        said.append("If those braces are only text, start again with `--template none`.")
    keys = {
        "name": place.name,
        "prompt": prompt,
        "template": None if own.template == JINJA else own.template,
        "dataset": dataset,
        "input": input_column,
    }
    suite = starter.checklist_suite_file(keys, model, judge_model)
    return Plan(workflows.action_workflow, {place.config.name: suite}, [], said)


def _choose_input(prompt: PromptFacts) -> str:
    placed = sort_inputs_first(prompt.placed)
    asked = [name for name in placed if not _BACKGROUND.fullmatch(column_key(name))]
    return next(iter(asked or (placed if prompt.writes_the_turn else [])), _INPUT)
