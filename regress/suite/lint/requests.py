"""Whether a target would be sent something other than was meant."""

import re
from collections.abc import Iterator, Sequence

from regress.cases.conversations import check_conversations
from regress.prompt.cell_types import convert_cells
from regress.prompt.images import is_reference, url_in
from regress.prompt.messages import is_conversation, messages_for, prompt_templates
from regress.prompt.templates import columns_in
from regress.records.base import as_text
from regress.records.case import Case, column_key
from regress.records.errors import UsageError
from regress.records.target import Target
from regress.records.verdict import Finding, note, quoted
from regress.records.words import listed, plural

# What a spreadsheet or a script leaves where a value was lost.
LOST = re.compile(r"#(N/A|REF!|NAME\?|VALUE!|DIV/0!|NUM!|ERROR!)|\[object Object\]|nan|NaN|<NA>")
_OTHER_PLACEHOLDER = re.compile(
    r"\$\{(\w+)\}|\$(\w+)|%\((\w+)\)s|\[\[\s*(\w+)\s*\]\]|<<\s*(\w+)\s*>>"
)


def check_requests(
    cases: Sequence[Case], columns: Sequence[str], target: Target, dataset: str
) -> list[Finding]:
    """Reports where a request would differ from what was meant.

    Raises UsageError if no case would be asked anything.
    """
    if target.is_recorded:
        return []
    findings = list(_report_blank_inputs(cases, columns, dataset))
    if target.is_prompt:
        findings += check_conversations(cases, target)
        findings += _report_converted_cells(cases, target)
        findings += _report_unfilled_placeholders(cases, target)
        findings += _report_unattached_images(cases[0], target)
    return findings


def _report_blank_inputs(
    cases: Sequence[Case], columns: Sequence[str], dataset: str
) -> Iterator[Finding]:
    # A column that no case has is one that the prompt has a default for.
    columns = [c for c in columns if any(case.get(c, ...) is not ... for case in cases)]
    empty = [c for c in columns if all(_is_blank(case.get(c)) for case in cases)]
    names = ", ".join(f"`{column}`" for column in empty)
    if empty and empty == columns:
        raise UsageError(
            f"{dataset}: the target reads only {names}, and no case has anything there. "
            "Fill it in, or have the target read another column."
        )
    if empty:
        yield note(f"The target reads {names}, and no case has anything there.")
    if blank := [c.id for c in cases if columns and all(_is_blank(c.get(n)) for n in columns)]:
        yield note(f"The input of {plural(len(blank), 'case')} is empty: {listed(blank, 3)}.")
    for column in columns:
        if lost := [c.id for c in cases if LOST.fullmatch(as_text(c.get(column)))]:
            yield note(
                f"In {plural(len(lost), 'case')} ({listed(lost, 3)}), `{column}` holds a sign of "
                "a missing value, such as #N/A, which is sent as it stands."
            )


def _is_blank(value: object) -> bool:
    if is_conversation(value) and isinstance(value, list):
        return all(
            turn.keys() <= {"role", "content"} and _is_blank(turn.get("content")) for turn in value
        )
    return not as_text(value).strip(" \t\r\n\u00a0\u200b\u3000\ufeff") or value in ([], {})


def _report_converted_cells(cases: Sequence[Case], target: Target) -> Iterator[Finding]:
    templates, kinds = prompt_templates(target.prompt), {}
    for case in cases:
        for name, value in convert_cells(templates, case).values.items():
            if value is not case.values[name]:
                is_structure = isinstance(value, list | dict)
                kind = "true or false" if isinstance(value, str | bool) else "a number"
                kinds[name] = "a list or an object" if is_structure else kind
    for name, kind in kinds.items():
        yield note(f"The prompt uses {quoted(name)} as {kind}, so that column is read that way.")


def _report_unfilled_placeholders(cases: Sequence[Case], target: Target) -> Iterator[Finding]:
    """Reports placeholders that name a column, and that nothing fills."""
    templates = prompt_templates(target.prompt)
    columns = {column_key(name) for shape in {tuple(c.values) for c in cases} for name in shape}
    unused = columns - set(map(column_key, columns_in(templates))) - {"id"}
    examples = (target.prompt and target.prompt.few_shot_examples) or []
    found = _OTHER_PLACEHOLDER.finditer(" ".join(templates))
    for typed, key in {m[0]: column_key(m[m.lastindex or 0]) for m in found}.items():
        if key in unused:
            yield Finding(
                level="warn" if key == column_key(target.input or "") else "note",
                cause="test",
                text=f"The prompt's `{typed}` is sent as it stands. "
                f"To put the column there, write `{{{{ {key} }}}}`.",
            )
    settings = {"`params`": target.params, "`tools`": target.tools, "a few-shot example": examples}
    for place, value in settings.items():
        named = re.findall(r"\{\{\s*(\w+)\s*\}\}", as_text(value))
        if key := next((key for key in map(column_key, named) if key in columns), ""):
            yield note(f"`{{{{ {key} }}}}` in {place} is sent as it stands, and is not filled in.")


def _report_unattached_images(case: Case, target: Target) -> Iterator[Finding]:
    """Reports image paths in the prompt itself, since only a golden set's image files are read."""
    contents = [turn.get("content") for turn in messages_for(target, case)]
    urls = [url_in(part) for parts in contents if isinstance(parts, list) for part in parts]
    if any(url and ":" not in url and not is_reference(url) for url in urls):
        raise UsageError(
            f"{target.prompt_path} gives an `image_url` a path that it holds or builds itself. "
            'Put the whole path in a column and write "{{ column }}", or give a URL.'
        )
    examples = (target.prompt and target.prompt.few_shot_examples) or []
    shown = [Case(id="", values=example) for example in examples]
    for name, value in case.values.items():
        if is_reference(value) and any(example.get(name) for example in shown):
            text = (
                f"The few-shot examples' {quoted(name)} is sent as text, and not as an image. "
                "Write them as `messages`, with `image_url` parts that hold URLs."
            )
            yield Finding(level="warn", cause="test", text=text)
