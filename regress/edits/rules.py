"""The rules of a prompt: its sentences, list items and examples."""

from dataclasses import dataclass, field

from regress.edits.passages import is_example_message, is_prose_file, split_passages
from regress.prompt.includes import find_used_includes
from regress.prompt.prompt_file import KeyPath
from regress.records.base import as_text
from regress.records.target import Prompt


@dataclass(frozen=True)
class Rule:
    text: str
    # The heading above it, or else the part of the prompt that holds it.
    section: str
    is_example: bool = False
    # The keys that lead to the text or the list that holds it, and its slice of that.
    path: KeyPath = field(default=(), compare=False)
    span: tuple[int, int] = field(default=(0, 0), compare=False)


def list_rules(prompt: Prompt) -> list[Rule]:
    rules = list_rules_in(prompt.system_prompt or "", "system", ("system_prompt",))
    for place, example in enumerate(prompt.few_shot_examples or ()):
        text = "\n".join(map(as_text, example.values()))
        rules.append(_build_example(text, "few_shot_examples", place, place))
    rules += list_rules_in(prompt.user_prompt or "", "user", ("user_prompt",))
    messages = prompt.messages or []
    for place, message in enumerate(messages):
        role, content = str(message.get("role")), message.get("content")
        if not is_example_message(messages, place):
            for path, said in _list_parts(("messages", place, "content"), content):
                rules += list_rules_in(as_text(said), role, path)
            continue
        text, first = as_text(content or message.get("tool_calls")), place
        # An answer is one example with the question before it.
        if role != "user" and rules and rules[-1].is_example and rules[-1].span[1] == place:
            question = rules.pop()
            text, first = f"{question.text}\n{text}", question.span[0]
        rules.append(_build_example(text, "messages", first, place))
    for name, text in find_used_includes(prompt, prompt.includes or {}).items():
        rules += list_rules_in(text, name, ("includes", name))
    return rules


def list_rules_with_files(prompt: Prompt) -> list[Rule]:
    """Lists its own rules, and then those in the files that it offers, as a skill does."""
    rules = list_rules(prompt)
    for name, text in (prompt.files or {}).items():
        rules += list_rules_in(text, name, ("files", name)) if is_prose_file(name) else []
    return rules


def list_rules_in(text: str, section: str = "", path: KeyPath = ()) -> list[Rule]:
    rules, end = [], len(text) - len(text.lstrip())
    for passage in split_passages(text):
        start = end + len(passage.gap + passage.marker)
        end = start + len(passage.text)
        # A longer heading may be an instruction, or a comment in a file of code.
        if passage.kind == "heading" and len(passage.text.split()) <= 3:
            section = passage.text.strip("*: ").casefold()
        elif passage.kind != "markup":
            words = " ".join(passage.text.split())
            rules.append(Rule(words, section, path=path, span=(start, end)))
    return rules


def _build_example(text: str, key: str, first: int, last: int) -> Rule:
    return Rule(text, "examples", is_example=True, path=(key,), span=(first, last + 1))


def _list_parts(path: KeyPath, content: object) -> list[tuple[KeyPath, object]]:
    if not isinstance(content, list):
        return [(path, content)]
    return [
        ((*path, at, "text"), part["text"])
        if isinstance(part, dict) and "text" in part
        else ((*path, at), part)
        for at, part in enumerate(content)
    ]
