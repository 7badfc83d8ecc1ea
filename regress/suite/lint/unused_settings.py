"""Keys and flags that have no effect on this suite. They are said, so that nobody relies on one."""

from collections.abc import Iterator, Mapping

from regress.checks.base import ModelCheck
from regress.checks.judging import Judging
from regress.records.case import column_key
from regress.records.verdict import Finding, note, quoted
from regress.suite.config import SuiteFile
from regress.suite.suite import Suite
from regress.targets.custom import HttpTarget
from regress.targets.observe.redirect import find_unobserved_clients


def note_unused_settings(suite: Suite) -> list[Finding]:
    """Notes each key and flag that has no effect on this suite.

    These are not warnings, since a suite that ran before must not turn red.
    """
    parts = _describe_unused_flags, _describe_unused_target_keys, _describe_unused_file_keys
    return [note(text) for describe in parts for text in describe(suite)]


def note_unobserved_clients(suite: Suite, env: Mapping[str, str]) -> list[Finding]:
    return [
        note(
            f"{clients.maker}'s clients have a key or an address of their own, so any calls "
            "through them were not observed."
        )
        for clients in (
            find_unobserved_clients(env, suite.connection) if suite.target.is_observed else ()
        )
    ]


def _describe_unused_flags(suite: Suite) -> Iterator[str]:
    flags, target = suite.overrides, f"the {suite.target.kind} target"
    if flags.model and not suite.target.takes_a_model:
        advice = ""
        if _has_default_judge(suite):
            advice += " It only names the judge, if the baseline has none."
        if suite.target.is_code:
            advice += " With `observe: true` on the target it would be."
        yield (
            f"`--model` (the Action's `model`) does not reach {target}, so "
            f"{quoted(flags.model)} was not tested.{advice}"
        )
    if flags.prompt and not suite.target.is_prompt:
        yield (
            f"`--prompt` (the Action's `prompt`) does not reach {target}, so "
            f"{quoted(flags.prompt)} was not tested, unless the target reads that file itself."
        )
    if flags.judge_model and not any(isinstance(check, Judging) for check in suite.checks):
        yield "`--judge-model` (the Action's `judge_model`) has no effect, as no check is a judge."


def _describe_unused_target_keys(suite: Suite) -> Iterator[str]:
    config, target = suite.config, suite.target
    if target.is_prompt:
        return
    model_checks = [check for check in suite.checks if isinstance(check, ModelCheck)]
    at_suite_endpoint = [c for c in model_checks if c.connection(suite.connection).is_suites]
    calls_a_model = target.takes_a_model or bool(model_checks)
    uses_the_endpoint = target.takes_a_model or bool(at_suite_endpoint)
    reaches = {
        "model": _has_default_judge(suite),
        "params": False,
        "tools": False,
        "tool_results": False,
        "turns": False,
        "max_steps": False,
        "base_url": uses_the_endpoint,
        "api": uses_the_endpoint,
        # The Action hands its key to a team's own code under this name.
        "api_key_env": uses_the_endpoint or target.is_code,
        "rate_limit": calls_a_model or target.is_service,
        "prices": calls_a_model,
        "max_calls": calls_a_model or not target.is_recorded,
        "max_cost_usd": calls_a_model,
        "repeats": calls_a_model or not target.is_recorded,
        "gate.cost_rise": target.takes_a_model,
        "gate.latency_rise": not target.is_recorded,
    }
    if keys := [f"`{key}`" for key, does in reaches.items() if not does and _is_set(config, key)]:
        have = "has" if len(keys) == 1 else "have"
        yield f"The suite's {', '.join(keys)} {have} no effect on the {target.kind} target."
    if config.prompt and not suite.overrides.prompt:
        yield (
            f"The suite's `prompt` is not sent to the {target.kind} target. An edit to it only "
            "counts as a change."
        )
    placed = config.target.columns() if isinstance(config.target, HttpTarget) else []
    if placed and config.input and column_key(config.input) not in map(column_key, placed):
        yield f"The target's `body` leaves out {quoted(config.input)}, the suite's `input`."


def _describe_unused_file_keys(suite: Suite) -> Iterator[str]:
    config, file = suite.config, suite.prompt_file
    are_workbooks = [path.lower().endswith(".xlsx") for path in config.datasets]
    if config.sheet and not any(are_workbooks):
        yield "The suite's `sheet` has no effect, as the golden set is no workbook."
    if config.encoding and any(are_workbooks[:1]):
        yield "The suite's `encoding` has no effect on a workbook."
    uses_template = (
        file and not file.key_paths and (suite.target.is_prompt or config.template == "none")
    )
    if _is_set(config, "template") and not uses_template:
        why = "that prompt's format has its own" if file and file.key_paths else "no prompt is sent"
        yield f"The suite's `template` has no effect, as {why}."


def _has_default_judge(suite: Suite) -> bool:
    return any(isinstance(check, Judging) and check.model is None for check in suite.checks)


def _is_set(config: SuiteFile, key: str) -> bool:
    """Whether a dotted key is set to something other than its default."""
    part, _, name = key.rpartition(".")
    settings = getattr(config, part) if part else config
    return name in settings.model_dump(include={name}, exclude_defaults=True)
