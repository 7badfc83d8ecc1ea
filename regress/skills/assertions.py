"""An eval's assertions, in the forms that people write them, as plain sentences."""

from collections.abc import Iterable, Mapping
from typing import Any

from regress.records.base import as_text

_SENTENCE_KEYS = (
    "text", "assertion", "expectation", "criterion", "criteria", "description", "check",
    "statement", "rubric", "question",
)  # fmt: skip
_VALUE_KEYS = ("value", "values", "pattern", "expected", "substring", "needle", "keywords")
_PHRASES = {
    "contains": "contains contain includes contains_all must_contain must_include string_match",
    "contains, in any case,": "icontains",
    "contains at least one of": "contains_any",
    "does not contain": "not_contains not_contain does_not_contain excludes contains_none "
    "must_not_contain must_not_include must_avoid",
    "matches the regular expression": "regex matches matches_regex",
    "does not match the regular expression": "not_regex regex_not not_matches",
    "is exactly": "equals exact exact_match",
    "starts with": "starts_with",
    "ends with": "ends_with",
}
# What each type of assertion says of the answer.
TYPES = {kind: phrase for phrase, kinds in _PHRASES.items() for kind in kinds.split()}
_JUDGED_TYPES = ("", "llm", "llm_rubric", "llm_judge", "judge", "rubric", "semantic")
# Under a type such as `contains`, a `text` with fewer words than this is the text to look for.
_MIN_SENTENCE_WORDS = 4


def first_key(record: Mapping[str, Any], keys: Iterable[str]) -> str | None:
    """Returns the first of the keys that has a value."""
    return next((key for key in keys if record.get(key) not in (None, "", [], {})), None)


def list_assertions(value: Any) -> list[Any]:
    """Lists the assertions in a list, a lone one, or an object that has them by name or by type."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or first_key(value, (*_SENTENCE_KEYS, "type")):
        return [value]
    assertions = []
    for key, part in value.items():
        # The key over a list, such as `forbidden`, may turn its meaning round, so it is kept.
        is_whole = key not in TYPES and not isinstance(part, list)
        assertions.append(part if is_whole else {key: part})
    return assertions


def to_sentences(assertion: Any) -> list[str]:
    """Returns what an assertion says must be true, or nothing if it cannot be understood."""
    if isinstance(assertion, str):
        return [assertion] if assertion.strip() else []
    if not isinstance(assertion, dict) or assertion.get("negate"):
        return []
    if len(assertion) == 1 and (kind := first_key(assertion, TYPES)):
        return _describe_typed(kind, assertion[kind])
    kinds = (as_text(assertion.get(key)).lower().replace("-", "_") for key in ("type", "kind"))
    kind = next(filter(None, kinds), "")
    texts = [assertion[key] for key in _SENTENCE_KEYS if isinstance(assertion.get(key), str)]
    if not kind and (kind := next((text for text in texts if text in TYPES), "")):
        texts.remove(kind)
    text = next(filter(str.strip, texts), "")
    value = assertion.get(first_key(assertion, _VALUE_KEYS))
    if kind in TYPES and value is not None:
        return _describe_typed(kind, value, text)
    if kind in TYPES and text.isascii() and 0 < len(text.split()) < _MIN_SENTENCE_WORDS:
        return _describe_typed(kind, text)
    if not text and kind in _JUDGED_TYPES:
        return to_sentences(value if kind else None) or to_sentences(_long_name(assertion))
    return to_sentences(text)


def _long_name(assertion: dict[str, Any]) -> str:
    name = as_text(assertion.get("name"))
    return name if " " in name else ""


def _describe_typed(kind: str, value: Any, label: str = "") -> list[str]:
    values = [f'"{as_text(each)}"' for each in (value if isinstance(value, list) else [value])]
    if kind == "contains_any":
        values = [", ".join(values)]
    claims = [f"answer {TYPES[kind]} {each}" for each in values]
    return [f"{label} (the {claim})" if label else f"The {claim}" for claim in claims]
