"""A sample's steps as plain data, for a judge or a team's own check."""

from typing import Any

from regress.answers.json_text import json_or_none
from regress.answers.reasoning import without_reasoning
from regress.records.case import Sample, Step, StepCall


def list_steps(sample: Sample) -> list[dict[str, Any]]:
    return list(map(_describe_step, sample.transcript))


def _describe_step(step: Step) -> dict[str, Any]:
    text = step.text or ""
    return {
        "role": step.role,
        "text": without_reasoning(text) if step.role == "assistant" else text,
        "tool_calls": list(map(_describe_call, step.calls or ())),
    }


def _describe_call(call: StepCall) -> dict[str, Any]:
    arguments = json_or_none(call.arguments or "{}")
    return {
        "name": call.name,
        "arguments": arguments if isinstance(arguments, dict) else call.arguments,
        "result": call.result,
        "is_error": bool(call.is_error),
    }
