"""The suite, prompt and cases that `regress init` writes, fitted to a team's columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import yaml

from regress.records.case import column_key
from regress.records.errors import UsageError
from regress.scaffold.columns import Column

SUITE = "regress.yaml"
_STARTER_CASES = {
    "The parcel arrived a day early.": "positive",
    "Third time it has broken this month.": "negative",
    "Oh good, another hour on hold.": "negative",
    "Not bad at all.": "positive",
    "The shop opens at nine.": "neutral",
    "It comes in blue or grey.": "neutral",
}
_PAIRWISE = """\
  - name: better
    type: pairwise  # a model compares each new answer with the old one, in both orders
    rubric: Which answer is more correct, and more helpful to the person who asked?
    mean: {warn: 0.1, fail: 0.2}  # share of cases where the old answer won, minus the new"""


class Roles(NamedTuple):
    """What a suite does with a golden set's columns."""

    inputs: Sequence[Column]
    expected: Column | None = None
    slices: Sequence[Column] = ()

    @property
    def labels(self) -> list[str]:
        return self.expected.labels if self.expected else []

    def describe(self, columns: Sequence[Column]) -> list[str]:
        """Says what becomes of every column."""
        expected = [self.expected] if self.expected else []
        used = [*self.inputs, *expected, *self.slices]
        groups = {
            "Input": self.inputs,
            "Expected": expected,
            "Slices": self.slices,
            "Unused columns": [column for column in columns if column not in used],
        }
        lines = [
            f"{role}: {', '.join(f'`{column.name}`' for column in group)}."
            for role, group in groups.items()
            if group
        ]
        compared = "a model compares each new answer with the old one"
        if not self.expected:
            lines.append(f"There are no expected answers, so {compared}.")
        elif self.expected.gaps:
            lines.append(
                f"`{self.expected.name}` is empty in {self.expected.gaps:,} of the cases. So that "
                f"those are tested too, {compared}."
            )
        return lines


def cases() -> list[dict[str, Any]]:
    return [{"input": text, "expected": label} for text, label in _STARTER_CASES.items()]


def output_fields(
    columns: Sequence[Column], roles: Roles, examples: Sequence[dict[str, Any]]
) -> dict[str, Any]:
    """Returns the JSON fields that a prompt's examples answer with, if there are any."""
    given = {column.key for column in columns if column is not roles.expected}
    answers = {
        k: v for example in examples for k, v in example.items() if column_key(k) not in given
    }
    kinds: dict[type, str] = {bool: "boolean", int: "number", float: "number", str: "string"}
    if len(answers) < 2 or not all(type(value) in kinds for value in answers.values()):
        return {}
    return {
        name: roles.labels if value in roles.labels else kinds[type(value)]
        for name, value in answers.items()
    }


def suite_file(
    keys: dict[str, Any], model: str | None, roles: Roles, output: dict[str, Any]
) -> str:
    """Writes a suite. `keys` say what is tested, and on which cases. Empty ones are left out."""
    lines = _write_head(keys, model)
    if output:
        lines.append(f"output: {format_inline_yaml(output)}  # the JSON fields to ask for")
    if roles.expected is None:
        return "\n".join([*lines, "checks:", _PAIRWISE, ""])

    lines += ["checks:  # an answer passes when every check does", *_write_check(roles.expected)]
    if labelled := [name for name, kind in output.items() if kind == roles.labels]:
        lines.append(f"    field: {format_inline_yaml(labelled[0])}")
    # A check skips a case whose cell is empty, and a case that nothing checks is refused.
    if roles.expected.gaps:
        lines.append(_PAIRWISE)
    slices = format_inline_yaml([column.name for column in roles.slices])
    lines += [
        f"slices: {slices}  # a sharp drop in one group of cases fails the run",
        "gate: {warn: 0.03, fail: 0.08}  # drops in pass rate: 0.03 is 3 points",
    ]
    return "\n".join([*lines, ""])


def checklist_suite_file(keys: dict[str, Any], model: str | None, judge: str | None) -> str:
    """Writes a suite whose cases each list what is true of a good answer."""
    lines = [
        *_write_head(keys, model),
        "checks:",
        "  - name: expect",
        "    type: checklist  # a model says which of a case's sentences are true of the answer",
        '    items: "{{ expect }}"',
    ]
    if judge:
        lines.append(f"    model: {format_inline_yaml(judge)}")
    return "\n".join([*lines, ""])


def _write_head(keys: dict[str, Any], model: str | None) -> list[str]:
    lines = [
        "# Paths are relative to this file. `regress validate` checks it without calling a model.",
        as_yaml({key: value for key, value in keys.items() if value}).rstrip(),
    ]
    role = "judges" if "target" in keys else "is tested"
    named = f"{format_inline_yaml(model)} " if model else ""
    lines.append(f"model: {named} # the model that {role}, at OPENAI_BASE_URL")
    return lines


def pairwise_check() -> dict[str, Any]:
    """Returns the settings of the check for cases that have no expected answer."""
    [settings] = yaml.safe_load(_PAIRWISE)
    return dict(settings)


def _write_check(expected: Column) -> list[str]:
    cell = f'"{_write_placeholder(expected)}"'
    if expected.holds_phrases:
        lines = ["  - type: contains  # looks for each phrase", f"    expected: {cell}"]
        # In a spreadsheet, one cell holds all of a case's phrases.
        typed = [c for c in expected.cells if isinstance(c, str) and not c.startswith("[")]
        if mark := next((mark for mark in ";|," if any(mark in text for text in typed)), None):
            lines.append(f'    separator: "{mark}"')
        if expected.holds_banned_phrases:
            lines.append("    negate: true  # fails an answer that has any of them")
        return lines
    if expected.labels:
        return ["  - type: equals  # trims and ignores case", f"    expected: {cell}"]
    return [
        "  - type: judge  # a model compares each answer with yours",
        "    rubric: correctness",
        f"    reference: {cell}",
        "    mean: {warn: 0.25, fail: 0.5}  # falls in the mean score, which is from 1 to 5",
    ]


def prompt_file(roles: Roles) -> str:
    task = "Answer briefly."
    if roles.labels:
        task = f"Reply with exactly one of these labels: {', '.join(roles.labels)}."
    literal = f"{{% raw %}}{task}{{% endraw %}}" if "{" in task else task
    prompt = {"version_id": "v1", "system_prompt": literal}
    if len(roles.inputs) > 1:
        prompt["user_prompt"] = _write_user_prompt(roles.inputs)
    return f"# Replace this with the prompt that you want to guard.\n{as_yaml(prompt)}"


def including_prompt_file(own: str, sent: Sequence[Column]) -> str:
    """Writes a prompt that sends several columns after a team's own system prompt."""
    prompt = {"system_prompt": f'{{% include "{own}" %}}', "user_prompt": _write_user_prompt(sent)}
    return f"# Lay out the user's message as your application does.\n{as_yaml(prompt)}"


def _write_user_prompt(columns: Sequence[Column]) -> str:
    def place(column: Column) -> str:
        placeholder = _write_placeholder(column)
        if any(cell is None for cell in column.cells):
            return placeholder.replace(" }}", " | default('') }}")
        return placeholder

    return "\n\n".join(f"{column.name}: {place(column)}" for column in columns)


def _write_placeholder(column: Column) -> str:
    if not column.key.isidentifier():
        raise UsageError(
            f"A template cannot name the column `{column.name}`. Rename it, with a letter first "
            "and then only letters, digits and spaces."
        )
    return f"{{{{ {column.key} }}}}"


def as_yaml(value: object) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=96)


def format_inline_yaml(value: object) -> str:
    return yaml.safe_dump(
        [value], default_flow_style=True, allow_unicode=True, width=10_000
    ).strip()[1:-1]
