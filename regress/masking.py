"""Which fields of a record may hold a secret, and copies of records with those hidden."""

from typing import Any, TypeVar, cast

from pydantic import BaseModel

from regress.records.case import Case, CaseResult, Sample, Score, Step, StepCall, ToolCall
from regress.records.run import Run
from regress.records.target import Prompt, Target
from regress.records.verdict import Blame, Culprit
from regress.secrets import Secrets

T = TypeVar("T")

_SCALARS = frozenset((str, int, float, bool))
# The fields that can hold a reply's words. A sample's `error` and `failure` are not among them:
# they are our own words, around the name of a check or a function.
_REPLY_TEXT: dict[type, tuple[str, ...]] = {
    Sample: ("output", "detail", "served_model", "asked_for"),
    Score: ("expected", "actual", "reason"),
    ToolCall: ("name", "arguments"),
    StepCall: ("name", "arguments", "result"),
    Step: ("text",),
    Culprit: ("what", "now", "was"),
    Blame: ("text", "patch"),
}
# These fields are stored unmasked, so that they can be asked again. They are masked when shown.
_CASE_AND_TARGET_TEXT: dict[type, tuple[str, ...]] = {
    Case: ("values",),
    CaseResult: ("values",),
    Prompt: tuple(Prompt.model_fields),
    Target: ("params", "endpoint", "output_schema", "tools", "settings"),
}


def masked(records: T, secrets: Secrets, *, cases: bool = False) -> T:
    """Returns the records with the secrets hidden in every reply that they hold.

    With `cases`, the cases and the target are masked too. Such records can be shown, but must not
    be stored, since they could no longer be asked again.
    """

    def visit(value: Any, is_text: bool = False) -> Any:
        if type(value) in _REPLY_TEXT:
            # Most values are these records, and a test for a base class of theirs is slow.
            return visit_record(value)
        match value:
            case str():
                return secrets.hide(value) if is_text else value
            case int() | float():
                return value
            case list():
                return [visit(item, is_text) for item in value]
            case dict():
                return {key: visit(item, is_text) for key, item in value.items()}
            case tuple():
                return getattr(value, "_make", tuple)(visit(item, is_text) for item in value)
            case BaseModel():
                return visit_record(value)
        return value

    def visit_record(record: BaseModel) -> BaseModel:
        if cases and isinstance(record, Run):
            record = secrets.hide_in_run(record)
        text = (_CASE_AND_TARGET_TEXT if cases else {}).get(type(record)) or _REPLY_TEXT.get(
            type(record), ()
        )
        changes = {
            name: hidden
            for name, value in vars(record).items()
            if value
            and (name in text or type(value) not in _SCALARS)
            and (hidden := visit(value, name in text)) != value
        }
        if not changes:
            return record
        if isinstance(record, Sample) and changes.keys() & {"output", "tool_calls", "steps"}:
            changes["masked"] = True
        if isinstance(record, Blame):
            changes["patch"] = None  # Masked, it would no longer apply.
        return record.model_copy(update=changes)

    return cast(T, visit(records))


def masked_harness_case(case: CaseResult, secrets: Secrets) -> CaseResult:
    """Returns a harness's case with the secrets hidden in its id, slices, values and replies.

    A harness fills in its cases from the environment, and names them after their values. Such a
    case is found again by its fingerprint, so even its id may change.
    """
    hidden = secrets.hide(case.id)
    names = {
        "id": case.id if hidden == case.id else f"{hidden} #{case.fingerprint[:6]}",
        "slices": {column: secrets.hide(label) for column, label in case.slices.items()},
    }
    return masked(case, secrets, cases=True).model_copy(update=names)
