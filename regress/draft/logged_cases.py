"""Adding a log's requests to a suite that exists."""

import json
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from regress.draft.case_inputs import find_needed_inputs, identify_inputs
from regress.draft.drafted_file import write_atomically
from regress.draft.yaml_text import add_to_lists, format_inline
from regress.files.access import EditedFiles
from regress.prompt.messages import messages_for
from regress.prompt.templates import TemplateError
from regress.records.base import as_text
from regress.records.case import Case
from regress.records.errors import UsageError
from regress.records.words import listed, plural
from regress.scaffold.from_logs import LoggedRequest, choose_input, with_texts
from regress.scaffold.plan import Place
from regress.scaffold.stand_ins import StandIns
from regress.scaffold.starter import pairwise_check
from regress.suite.github_suite import is_github_suite
from regress.suite.load import load_suite
from regress.suite.suite import Suite

LOGGED_FILE = "logged.jsonl"
# The added check reads its rubric from this column, so it is skipped on the suite's other cases.
RUBRIC_COLUMN = "compare_by"
# Stands for a column, by its number, in the messages that the prompt makes.
_SLOT = re.compile("\ue000(\\d+)\ue001")


def add_requests(
    suite: Suite, place: Place, requests: Sequence[LoggedRequest], stand_ins: StandIns
) -> tuple[int, list[str]]:
    """Adds a case for each request that the suite lacks. Returns how many, and what to say."""
    if suite.harness or is_github_suite(suite.files, place.config.name):
        raise UsageError(
            f"{place.config} cannot take another file of cases. Name a new suite file with "
            "`--config`."
        )
    reader, cases, unfit = _RequestReader(suite), [], 0
    seen, taken = (
        {identify_inputs(case, suite) for case in suite.cases},
        {c.id for c in suite.cases},
    )
    for request in requests:
        # A case that someone typed may have the real values, where a logged one has stand-ins.
        real, case = reader.read(request), reader.read(with_texts(request, stand_ins.replace))
        if not (real and case):
            unfit += 1
            continue
        own = identify_inputs(case, suite)
        # An id that is taken is of a logged case that has been edited since.
        if not seen & {own, identify_inputs(real, suite)} and own[:12] not in taken:
            cases.append({"id": own[:12], **case.values})
        seen.add(own)
    if unfit == len(requests):
        raise UsageError(
            f"Nothing was added, as no request shows {listed(find_needed_inputs(suite))} where the "
            "suite's prompt places them. For a new suite from this log, name one with `--config`."
        )
    said = _write(suite, place, cases) if cases else ["The log has no new case."]
    if repeats := len(requests) - unfit - len(cases):
        said.append(f"Left out {plural(repeats, 'request')} that the suite has, or that repeat.")
    if unfit:
        said.append(f"Left out {plural(unfit, 'request')} that the suite's prompt does not make.")
    return len(cases), said


class _RequestReader:
    """Finds the columns from which the suite's prompt would make a logged request."""

    def __init__(self, suite: Suite) -> None:
        self._target, self._columns = suite.target, find_needed_inputs(suite)
        slots = {name: f"\ue000{number}\ue001" for number, name in enumerate(self._columns)}
        self._system, self._user = "", next(iter(slots.values()), "")
        if suite.target.is_prompt:
            if turns := suite.target.turns:
                self._user = slots[turns]
            with suppress(TemplateError):
                values = {name: [slot] if name == turns else slot for name, slot in slots.items()}
                messages = messages_for(suite.target, Case(id="", values=values))
                systems = (as_text(m["content"]) for m in messages if m["role"] == "system")
                self._system, self._user = "\n\n".join(systems), as_text(messages[-1]["content"])

    def read(self, request: LoggedRequest) -> Case | None:
        values: dict[str, Any] = self._match(self._system, request.system)
        if whole := _SLOT.fullmatch(self._user.strip()):
            name, own = self._columns[int(whole[1])], request.turns
            if name == self._target.turns:
                values[name] = [turn["content"] for turn in own if turn["role"] == "user"]
            elif self._target.is_prompt:
                values[name] = choose_input(own)
            else:
                values[name] = own[0]["content"] if len(own) == 1 else own
        else:
            values |= self._match(self._user, as_text(request.turns[-1]["content"]))
        return Case(id="", values=values) if values.keys() == set(self._columns) else None

    def _match(self, template: str, text: str) -> dict[str, Any]:
        """Returns what stands in `text` for each slot of `template`, or nothing if they differ."""
        start, *rest = _SLOT.split(template.strip())
        text = text.strip()
        if not (rest and text.startswith(start) and text.endswith(rest[-1])):
            return {}
        text, values = text.removeprefix(start).removesuffix(rest[-1]), {}
        for number, between in zip(rest[:-2:2], rest[1:-1:2], strict=True):
            if not between or between not in text:
                return {}
            values[self._columns[int(number)]], _, text = text.partition(between)
        return values | {self._columns[int(rest[-2])]: text}


def _is_checked(values: dict[str, Any], suite: Suite) -> bool:
    return any(check.arguments(Case(id="", values=values)) is not None for check in suite.checks)


def _write(suite: Suite, place: Place, cases: Sequence[dict[str, Any]]) -> list[str]:
    pairwise = pairwise_check()
    if not _is_checked(cases[0], suite):
        cases = [case | {RUBRIC_COLUMN: pairwise["rubric"]} for case in cases]
    stem = re.escape(place.own_name(LOGGED_FILE).removesuffix(".jsonl"))
    datasets = map(posixpath.normpath, suite.config.datasets)
    earlier = next(
        (path for path in datasets if re.fullmatch(rf"{stem}(-\d+)?\.jsonl", path)), None
    )
    name, config = earlier or place.unused_name(LOGGED_FILE), place.config.name
    before = suite.files.read(name).decode() if earlier else ""
    newline = "\r\n" if "\r\n" in before else "\n"
    # A golden set's `encoding` may apply to this file too.
    lines = (json.dumps(case, ensure_ascii=bool(suite.config.encoding)) for case in cases)
    gap = newline if before and not before.endswith("\n") else ""
    texts = {name: before + gap + newline.join(lines) + newline}
    said = [f"Added {plural(len(cases), 'case')} to {suite.files.show(name)}."]

    additions: dict[str, object] = {} if earlier else {"dataset": name}
    if not _is_checked(cases[0], suite):
        additions["checks"] = pairwise | {"rubric": f"{{{{ {RUBRIC_COLUMN} }}}}"}
        said.append(
            "A log has no expected answers, so the suite now has a pairwise check for the logged "
            "cases alone. If such a case's answer changes, a model compares it with the old one, "
            "which takes two more calls."
        )
    if additions:
        if not (edited := add_to_lists(suite.files.read(config).decode(), additions)):
            steps = (f"`{format_inline(item)}` to `{key}`" for key, item in additions.items())
            said = [
                said[0],
                f"{place.config} could not be edited safely. Add {', and '.join(steps)}.",
            ]
        else:
            texts[config] = edited
    try:
        load_suite(EditedFiles(suite.files, texts), str(place.in_repository), suite.overrides)
    except UsageError as error:
        raise UsageError(f"Nothing was added, as the suite would not be valid.\n{error}") from None
    # The cases come first, so that the suite file never names a file that is missing.
    for path, text in texts.items():
        write_atomically(suite.folder / path, text)
    return said
