"""`regress validate`."""

import json
from argparse import Namespace

from regress.api.options import RunOptions
from regress.api.running import OpenSuite, open_suites
from regress.checks.checklist import Checklist
from regress.checks.pairwise import Pairwise
from regress.console import Console
from regress.engine.estimate import (
    ASSUMED_OUTPUT_TOKENS,
    count_checked_cases,
    describe_cost,
    estimate_pass,
)
from regress.gate.budgets import CAP
from regress.harnesses.base import Harness
from regress.providers.apis import APIS
from regress.providers.apis.base import MODES
from regress.records.base import as_text
from regress.records.drafted import MODEL_DRAFTED, is_drafted
from regress.records.errors import MissingKeyError
from regress.records.run import Origin
from regress.records.words import listed, plural
from regress.suite.harness import find_harness_sources
from regress.suite.suite import Suite
from regress.targets.custom import PythonTarget, require_function
from regress.targets.model import request_for
from regress.verdict.guards.leaks import leak_findings


def main(arguments: Namespace, env: dict[str, str], console: Console) -> int:
    options = RunOptions.from_arguments(vars(arguments))
    batch, opened = open_suites(options, env, console)
    described = batch.each(opened, lambda _, one: _describe(one, console, is_brief=batch.is_many))
    if not batch.is_many and batch.errors:
        raise next(iter(batch.errors.values()))
    console.show([line for lines in described.values() for line in lines])
    console.show([batch.reports[config].verdict.headline for config in sorted(batch.without_tests)])
    for config, error in batch.errors.items():
        console.say(f"error: {config}: {error}")
    return min((error.exit_code for error in batch.errors.values()), default=0)


def _describe(opened: OpenSuite, console: Console, *, is_brief: bool) -> list[str]:
    """Says what a run of the suite would do. Unless `is_brief`, it shows the first request too."""
    suite, env = opened.suite.with_judges(None), opened.env
    suite.add_secrets(console.secrets, env)
    if suite.harness:
        return _describe_harness(suite, suite.harness)
    if isinstance(suite.config.target, PythonTarget):
        require_function(suite.config.target.function, suite.files)
    suite.require_known_prices()
    lines = [
        f"{_refer_to(suite)} is valid: {plural(len(suite.cases), 'case')}, "
        f"{plural(len(suite.checks), 'check')}."
    ]
    if drafted := [case.id for case in suite.cases if is_drafted(case)]:
        verb = "is" if len(drafted) == 1 else "are"
        lines.append(f"  {plural(len(drafted), 'case')} {verb} {MODEL_DRAFTED}: {listed(drafted)}.")
    for name, cases in count_checked_cases(suite).items():
        if skipped := len(suite.cases) - cases:
            lines.append(
                f"  The check {name} is skipped for {plural(skipped, 'case')} with an empty cell."
            )
    for check in suite.checks:
        if isinstance(check, Checklist):
            items = [item.written for case in suite.cases for item in check.items_of(case)]
            lines.append(
                f"  The checklist {check.name} has {plural(len(items), 'item')} on its cases, "
                f"{len(set(items)):,} of them different."
            )
    has_marks = suite.config.slices or any(case.must_pass for case in suite.cases)
    if has_marks and all(isinstance(check, Pairwise) for check in suite.checks):
        lines.append(
            "  A pairwise check compares answers, and fails no single case. So `must_pass`, "
            "`slices` and `gate` catch only replies that are cut off, refused or malformed. Add "
            "another check to make them count."
        )
    findings = [*suite.notices, *leak_findings(suite.blank_run(Origin()), None)]
    lines += [f"  {finding.text}" for finding in findings]
    connections = [suite.connection] if suite.target.is_observed else []
    for connection in dict.fromkeys(connections + [used for used, _ in suite.models()]):
        try:
            connection.key(env)
        except MissingKeyError as error:
            lines.append(f"  Before a run: {error}")

    calls, cost = estimate_pass(suite)
    repeats = suite.config.repeats
    assumed = "" if cost is None else f", if each answer is {ASSUMED_OUTPUT_TOKENS} tokens long"
    estimate = (
        f"A run makes {plural(calls * repeats, 'call')}; "
        f"{describe_cost(cost and cost * repeats, suite)}{assumed}."
    )
    if is_brief:
        return [*lines, f"  {estimate}"]

    first = suite.cases[0]
    if suite.target.is_prompt:
        api = APIS[suite.connection.api]
        body = api.body(
            suite.model or "",
            request_for(suite.target, first),
            MODES[0],
            api.cap_names(suite.connection.address)[0],
        )
        address = console.secrets.hide_in_address(suite.connection.address)
        lines += ["", f"The first request, for case {first.id}, to {address}:"]
        lines.append(console.secrets.hide(json.dumps(body, indent=2, ensure_ascii=False)))
    else:
        given = console.secrets.hide(as_text({c: first.get(c) for c in suite.input_columns}))
        lines += ["", f"The first case for the {suite.target.kind} target: {given}"]

    lines += ["", estimate]
    if suite.target.is_observed:
        lines.append("That counts one call a case. The target's code may make more.")
    if suite.target.is_conversation:
        lines.append("That counts one call a case. Each further turn or round of tools is another.")
    if suite.config.gate.confirm:
        lines.append(
            "If the results drop, regress retests before it fails. That takes about 5 times as "
            f"many calls as asking each case once, and at most {2 * CAP} times as many."
        )
    return lines


def _refer_to(suite: Suite) -> str:
    is_unnamed = suite.name == "default" and not suite.config.name
    return "The suite" if is_unnamed else f"The suite {suite.name}"


def _describe_harness(suite: Suite, harness: Harness) -> list[str]:
    sources, is_complete = find_harness_sources(harness, suite.files)
    paths = listed(suite.files.matching(sources), 20)
    return [
        f"{_refer_to(suite)} is valid. Its {harness.type} harness was not launched, "
        "so its cases are not yet known.",
        f"  It is skipped unless one of these changes: {paths}."
        if is_complete
        else "  It runs on every change, as it may depend on any file. To skip unrelated changes, "
        "list its files under `depends_on`.",
    ]
