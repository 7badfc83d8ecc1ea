"""Whether the prompt and the checks fit every case, found out before any call is paid for."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from regress.checks.base import Check
from regress.files.problems import Problems, suggest
from regress.prompt.includes import expand_includes, list_templates
from regress.prompt.messages import messages_for, prompt_columns, prompt_templates, sends_input
from regress.prompt.placeholders import NoPlaceholders
from regress.prompt.prompt_file import PromptFile
from regress.prompt.templates import (
    LITERAL_ADVICE,
    TemplateError,
    find_names_only_tested,
    forget_overruns,
)
from regress.records.base import as_text
from regress.records.case import Case, column_key
from regress.records.errors import WITHHELD
from regress.records.target import Target
from regress.records.verdict import note, quoted
from regress.records.words import listed
from regress.suite.lint.blind_spots import report_blind_spots

_SINGLE_BRACES = re.compile(r"(?<![{$])\{(\w+)\}(?!\})")


def check_columns(
    wanted: dict[str, str],
    cases: Sequence[Case],
    dataset: str,
    problems: Problems,
    file: PromptFile | None = None,
) -> None:
    """Reports the columns that the cases lack. `wanted` maps each column to what asks for it."""
    forget_overruns()
    shapes = {tuple(case.values): case for case in reversed(cases)}
    present = {column_key(name): name for shape in shapes for name in shape}
    keys = set(map(column_key, wanted))
    for column, asker in wanted.items():
        key = column_key(column)
        if key not in present:
            hint = suggest(column, present.values(), "columns")
            if file and asker == file.source.place and not file.key_paths:
                hint += f" {LITERAL_ADVICE}."
            problems.add(f"{asker} uses `{column}`, but {dataset} has no such column. {hint}")
            continue
        # A check is skipped on a case that lacks its column, so a misspelt column would silently
        # skip it.
        for shape, case in shapes.items():
            own = set(map(column_key, shape))
            if key == "expect":
                # These are the usual names of two columns: a checklist's items, and a right answer.
                own.discard("expected")
            slips = get_close_matches(key, own - keys, n=1, cutoff=0.85) if key not in own else []
            if slips and not any({key, slips[0]} <= set(map(column_key, s)) for s in shapes):
                problems.add(
                    f"{dataset}, case {case.id!r} has `{present[slips[0]]}`. Did you mean "
                    f"`{column}`?"
                )
                break


def check_prompt(
    target: Target, cases: Sequence[Case], place: str, problems: Problems, store_text: bool
) -> None:
    if target.input and not any(as_text(case.get(target.input)).strip() for case in cases):
        problems.add(f"The column `{target.input}` is empty in every case. Name another `input`.")
    used = set(map(column_key, prompt_columns(target.prompt)))
    if target.input and not sends_input(target) and column_key(target.input) not in used:
        problems.add(
            f"{place} writes the user's message itself, and leaves out `{target.input}`, the "
            f"suite's `input`. Put {{{{ {column_key(target.input)} }}}} in it."
        )
    only_tested = used & find_names_only_tested(prompt_templates(target.prompt))
    asked = {column_key(target.input)} if target.input else used
    if asked and asked <= only_tested and not (sends_input(target) or target.turns):
        name = min(asked)
        problems.add(
            f"{place} uses `{name}` only in a condition, so the model is never sent the case's "
            f"text. Put {{{{ {name} }}}} where that text belongs."
        )
    for case in cases:
        try:
            messages_for(target, case)
        except TemplateError as error:
            why = error if store_text else WITHHELD
            problems.add(
                f"{place} does not fit case {case.id!r}: {why}. Fix the prompt or that case."
            )
            return


def check_arguments(
    checks: Sequence[Check],
    cases: Sequence[Case],
    dataset: str,
    problems: Problems,
    store_text: bool,
    target: Target,
) -> None:
    unchecked = {case.id: None for case in cases}
    for check in checks:
        used = {}
        for case in cases if check.columns() else cases[:1]:
            try:
                if (arguments := check.arguments(case)) is not None:
                    unchecked.pop(case.id, None)
                    used[case.id] = arguments
            except ValueError as error:
                why = error if store_text else WITHHELD
                problems.add(f"{dataset}, case {case.id!r}, check `{check.name}`: {why}.")
                unchecked.clear()
                break
        else:
            report_blind_spots(check, used, cases, target, problems, store_text)
    if unchecked and all(check.columns() for check in checks):
        problems.add(
            f"{dataset}, case {next(iter(unchecked))!r}: every check's cell is empty, so it would "
            f"pass whatever the answer ({len(unchecked):,} like it). Fill one in, or "
            "remove the case."
        )


def find_absent_columns(
    file: PromptFile, names: Sequence[str], cases: Sequence[Case], dataset: str, problems: Problems
) -> list[str]:
    """Returns the prompt's optional `names` that no case has, and notes what becomes of each.

    It also notes `{column}` in a Jinja prompt, which would be sent as typed.
    """
    columns = {
        column_key(name): name for shape in {tuple(c.values) for c in cases} for name in shape
    }
    optional = file.optional.keys() - {file.source.input_column}
    absent = [name for name in names if name in optional and column_key(name) not in columns]
    place = file.source.place
    if absent and len(absent) == len(names):
        hint = suggest(absent[0], sorted(columns.values()), "columns")
        problems.add(f"{place} uses no column of {dataset}, only `{absent[0]}`. {hint}")
    for name in absent:
        text = f"No case has {quoted(name)}, so in {quoted(place)} it {file.optional[name]}."
        problems.notices.append(note(text))
    if not (file.source.placeholders or file.key_paths):
        whole = "\n".join(list_templates(expand_includes(file.prompt) or file.prompt))
        if fields := [m[0] for m in _SINGLE_BRACES.finditer(whole) if column_key(m[1]) in columns]:
            text = f"{quoted(place)} sends {listed(list(dict.fromkeys(fields)))} as typed."
            fix = "To fill in the case's column, give the suite `template: format`."
            problems.notices.append(note(f"{text} {fix}"))
    if isinstance(literal := file.source.placeholders, NoPlaceholders):
        whole = literal.from_jinja("\n".join(list_templates(file.prompt)), "")
        braced = re.finditer(r"\{\{? *(\w+) *\}\}?", whole)
        if fields := [m[0] for m in braced if column_key(m[1]) in columns]:
            text = f"{quoted(place)} sends {listed(list(dict.fromkeys(fields)))} as typed"
            problems.notices.append(note(f"{text}, since the suite has `template: none`."))
    return absent
