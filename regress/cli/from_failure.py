"""`regress draft --from-failure`."""

import sys
from argparse import Namespace
from typing import Any

from regress.api.options import RunOptions
from regress.api.project import Project, load_with_options
from regress.console import Console
from regress.draft.drafted_file import DraftedFile
from regress.draft.from_failure import ask_case, find_case, make_record, read_inputs
from regress.engine.runtime import Runtime
from regress.masking import masked
from regress.records.errors import CannotEvaluateError, RegressError, UsageError
from regress.records.run import Run
from regress.records.words import plural
from regress.report import shown_cases
from regress.secrets import MASK, Secrets

MAX_CHARACTERS = 300


def add_failure(
    arguments: Namespace,
    project: Project,
    options: RunOptions,
    env: dict[str, str],
    console: Console,
) -> int:
    expect = list(dict.fromkeys(" ".join(text.split()) for text in arguments.expect or ()))
    if arguments.from_failure is None:
        raise UsageError("`--expect` goes with `--from-failure`, which gives the input.")
    if not (expect and all(expect)):
        raise UsageError('Say what is true of a good answer, as in `--expect "It apologises."`.')
    suite = load_with_options(project, options, env, console)
    suite.add_secrets(console.secrets, env)
    file = DraftedFile(suite, project.path_in_repository)
    given = [read_inputs(_read_text(arguments.from_failure), suite), expect]
    inputs, expect = hidden = _hide_secrets(given, console.secrets)

    # The case is written before any call, so that no outage can lose it.
    known, by_hand = find_case(suite, inputs, expect), None
    if known:
        id_, lines = known.id, [f"The suite already has this case, as {known.id}."]
    else:
        record = make_record(file, inputs, expect)
        by_hand, had = file.add([record]), {case.id for case in suite.cases}
        suite = project.load(suite.overrides)
        id_ = next((case.id for case in suite.cases if case.id not in had), record["id"])
        lines = [f"Added the must-pass case {id_} to {file.place}."]
    if hidden != given:
        lines.append(f"A secret in the text was replaced with {MASK}.")
    result: dict[str, Any] = {"kept": 0 if known else 1, "path": file.place, "id": id_}
    result |= {"fails": None, "asked": 0, "passed": 0, "reasons": [], "error": None}
    result |= {"calls": 0, "cost_usd": None}
    exit_code = 0
    try:
        if by_hand:
            raise UsageError(by_hand)
        run = ask_case(suite, id_, Runtime(env, console, secrets=console.secrets))
        found, said = _describe(masked(run, console.secrets, cases=True))
        result, lines = result | found, lines + said
    except RegressError as error:
        result["error"], exit_code = console.secrets.hide(str(error)), error.exit_code
        console.say(f"error: The case is saved, but the prompt could not be tried on it. {error}")
    if arguments.json:
        console.show_json(result)
    else:
        console.show(lines)
    return exit_code


def _read_text(given: str) -> str:
    try:
        if given != "-":
            # Bytes that are not UTF-8 reach us as lone surrogates, which no file can hold.
            return given.encode().decode()
        return sys.stdin.buffer.read().decode("utf-8-sig").replace("\r\n", "\n").rstrip("\n")
    except UnicodeError:
        raise UsageError("The text for `--from-failure` is not UTF-8. Save it as that.") from None


def _hide_secrets(value: Any, secrets: Secrets) -> Any:
    match value:
        case str():
            return secrets.hide(value)
        case list():
            return [_hide_secrets(item, secrets) for item in value]
        case dict():
            return {key: _hide_secrets(item, secrets) for key, item in value.items()}
    return value


def _describe(run: Run) -> tuple[dict[str, Any], list[str]]:
    """Says how the run's one case did, as keys for `--json` and as lines."""
    passes, [shown] = run.screened, shown_cases.of_run(run, run.cases)
    if not passes.total:
        sample = run.cases[0].samples[0]
        raise CannotEvaluateError(f"No answer could be scored: {sample.detail or sample.error}")
    failed, answers = passes.total - passes.passed, plural(passes.total, "answer")
    found = {
        "fails": failed > 0,
        "asked": passes.total,
        "passed": passes.passed,
        "reasons": [{"check": why.check, "reason": why.reason} for why in shown.reasons],
        "calls": run.spend.calls,
        "cost_usd": run.spend.cost_usd,
    }
    if not failed:
        return found, [
            f"The prompt passes it today, in {passes.passed} of {answers}. A change that breaks "
            "it will fail. If you expected a failure, check that `--expect` says what went wrong."
        ]
    if passes.passed:
        how, effect = "sometimes fails", "may get a warning or fail"
    else:
        how, effect = "fails", "will fail"
    return found, [
        f"The prompt {how} it today, in {failed} of {answers}:",
        *(f"  {line}" for line in shown.in_lines(MAX_CHARACTERS)),
        f"Until the prompt is fixed, the pull request that adds the case {effect}, as will "
        "`regress run` against an earlier run. Commit the case together with the fix.",
    ]
