"""One real input becomes a must-pass case, and the prompt is asked whether it fails it today."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any

from regress.checks.checklist import Checklist
from regress.draft.case_inputs import find_needed_inputs, identify_inputs
from regress.draft.drafted_file import DraftedFile
from regress.engine.arm import Arm, ask_suite
from regress.engine.runtime import Runtime, with_session
from regress.engine.sampler import Sampler
from regress.files.parsing import parse_json
from regress.prompt.messages import is_conversation
from regress.records.base import as_text
from regress.records.case import Case, column_key
from regress.records.errors import UsageError
from regress.records.run import Origin, Run
from regress.records.words import listed
from regress.suite.suite import Suite
from regress.targets.session import Session

# One answer cannot tell a prompt that always fails a case from one that sometimes does.
TIMES_ASKED = 3


def read_inputs(text: str, suite: Suite) -> dict[str, Any]:
    """Returns the columns of the case that a failure's text stands for.

    It is the input as it is, unless it is JSON for a conversation, or for several columns.
    """
    if not text.strip():
        raise UsageError("`--from-failure` is empty. Give the input on which the prompt failed.")
    data, needed = None, find_needed_inputs(suite)
    with suppress(UsageError):
        data = parse_json(text, "")
    if len(suite.input_columns) > 1 and isinstance(data, dict):
        given = Case(id="", values=data)
        if all(given.get(name) is not None for name in needed):
            known = set(map(column_key, suite.input_columns))
            if unknown := [name for name in data if column_key(name) not in known]:
                raise UsageError(
                    f"The prompt does not read {listed(unknown)}. Take that out of the JSON."
                )
            return data
    if len(needed) != 1:
        shape = as_text(dict.fromkeys(needed or suite.input_columns, "..."))
        raise UsageError(f"The prompt reads several columns, so give them all as JSON: {shape}")
    if needed[0] == suite.target.turns:
        return {needed[0]: data if isinstance(data, list) else [text]}
    return {needed[0]: data if is_conversation(data) else text}


def find_case(suite: Suite, inputs: dict[str, Any], expect: Sequence[str]) -> Case | None:
    """Finds a must-pass case that has these inputs, and is already held to these sentences."""
    wanted = identify_inputs(Case(id="", values=inputs), suite)
    checklists = [check for check in suite.checks if isinstance(check, Checklist)]
    for case in suite.cases:
        if case.must_pass and identify_inputs(case, suite) == wanted:
            items = {item.text for check in checklists for item in check.items_of(case)}
            if items >= set(expect):
                return case
    return None


def make_record(file: DraftedFile, inputs: dict[str, Any], expect: Sequence[str]) -> dict[str, Any]:
    """Lays out the case. The same input may come again with other sentences, under another id."""
    record, taken = file.make_record(inputs, expect), {case.id for case in file.suite.cases}
    ids = (record["id"] if n == 1 else f"{record['id']}-{n}" for n in count(1))
    unused = next(id_ for id_ in ids if not (id_ in taken or file.has_had({"id": id_})))
    return record | {"id": unused, "must_pass": True}


def ask_case(suite: Suite, case_id: str, runtime: Runtime) -> Run:
    """Returns a run that holds only fresh samples of that case, and that is not to be stored."""
    # Nothing is stored, so a failed item can be shown by its text.
    config = suite.config.model_copy(update={"store_text": True})
    suite = replace(suite.with_judges(None), config=config)

    async def work(session: Session) -> Run:
        run = suite.blank_run(Origin())
        case = next(case for case in run.cases if case.id == case_id)
        arm = Arm("prompt", suite.target, ask_suite(suite, session))
        sampler = Sampler(suite, session, runtime.progress)

        async def draw(_: int) -> None:
            case.samples.append(await sampler.sample(arm, case, suite.checks, None))

        await sampler.each("Trying the prompt on the case", range(TIMES_ASKED), draw)
        run.cases, run.spend = [case], session.spend()
        return run

    return with_session(suite, runtime, work)
