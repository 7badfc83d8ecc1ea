"""Finding a case's input in the prompt, where it lets the model pass without earning it."""

from regress.records.base import as_text
from regress.records.run import Run
from regress.records.target import SHOULD_TRIGGER, Prompt
from regress.records.verdict import Finding, note
from regress.records.words import listed, plural

# Shorter inputs, such as "refund", turn up in a prompt by chance.
MIN_LEAK_CHARACTERS = 20


def leak_findings(run: Run, base: Run | None) -> list[Finding]:
    """Warns when a change puts an input in the prompt, and gives only a note after that."""
    if not (leaked := _leaked(run, run.target.prompt)):
        return []
    text = (
        f"The prompt contains the input of {plural(len(leaked), 'golden case')}, so a pass there "
        f"shows little: {listed(leaked)}."
    )
    is_new = set(leaked) - set(_leaked(run, base.target.prompt if base else None))
    return [Finding(level="warn", cause="test", text=text) if is_new else note(text)]


def _leaked(run: Run, prompt: Prompt | None) -> list[str]:
    if prompt is None:
        return []
    whole = _plain(" ".join(_strings(prompt.model_dump())))
    # A skill's description is meant to quote the requests that should trigger it.
    cases = [case for case in run.cases if not (prompt.skill and SHOULD_TRIGGER in case.values)]
    return [
        case.id
        for case in cases
        if sum(map(len, texts := [_plain(as_text(case.get(c))) for c in run.input_columns]))
        >= MIN_LEAK_CHARACTERS
        and all(text in whole for text in texts)
    ]


def _strings(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _strings(item)]
    return [as_text(value)]


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
