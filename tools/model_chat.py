"""Turn a chat request into plain questions for a model that cannot write JSON.

FLAN-T5 has no braces in its vocabulary, so each field of the schema is a question of its own.
Temperature applies to enums; the rest is greedy. Fields do not see one another's answers, so a
repeated request needs no new pass of the model.
"""

import json
import math
import random
import re
from dataclasses import dataclass
from typing import Any

from local_model import LocalModel

Json = dict[str, Any]

NUMERALS = {"integer": r"[0-9]+", "number": r"[0-9]+(\.[0-9]+)?"}


@dataclass
class Chat:
    """One request, and the tokens that the model read and wrote to answer it."""

    model: LocalModel
    messages: list[Json]
    temperature: float
    prompt_tokens: int = 0
    completion_tokens: int = 0

    def reply(self, schema: Json | None) -> str:
        if schema is None:
            return self._write(self._prompt(None, "Reply to the input."))
        fields: dict[str, Json] = schema["properties"]
        options = [str(option) for field in fields.values() for option in field.get("enum", [])]
        return json.dumps({name: self._fill(name, spec, options) for name, spec in fields.items()})

    def _fill(self, name: str, spec: Json, all_options: list[str]) -> object:
        hint, kind = spec.get("description", ""), spec.get("type")
        if "enum" in spec:
            listed = "".join(f"\n- {option}" for option in spec["enum"])
            prompt = self._prompt(name, f"{hint} What is the {name}?\nOPTIONS:{listed}")
            return self._choose(prompt, spec["enum"])
        if kind == "string":
            prompt = self._prompt(name, f"{hint} Write the {name} as one full sentence.")
            # Left free, the model tends to answer an enum field's question a second time.
            taken = "".join(f"(?!{re.escape(option)}$)" for option in all_options)
            return self._write(prompt, rf"(?i){taken}[^\W\d]")
        if kind in ("integer", "number"):
            text = self._write(self._prompt(name, f"{hint} What is the {name}?"), "[0-9]", 3)
            numeral = re.match(NUMERALS[kind], text)
            assert numeral, "the first token starts with a digit"
            return int(numeral[0]) if kind == "integer" else float(numeral[0])
        raise ValueError(f"field {name!r} must be an enum, a string or a number")

    def _prompt(self, field: str | None, question: str) -> str:
        """The conversation, with `question` after each user turn and only `field` in replies."""
        parts = []
        for message in self.messages:
            content, record = message["content"], _as_record(message["content"])
            if message["role"] == "user":
                parts += [f"{key}: {text}" for key, text in (record or {"Input": content}).items()]
                parts.append(question.strip())
            elif message["role"] == "assistant" and field in record:
                parts.append(str(record[field]))
            else:
                parts.append(content)
        return "\n\n".join(parts)

    def _choose(self, prompt: str, options: list[object]) -> object:
        scores = self.model.weigh(prompt, tuple(map(str, options)))
        best = max(scores)
        if self.temperature > 0:
            weights = [math.exp((score - best) / self.temperature) for score in scores]
            [choice] = random.choices(options, weights)
        else:
            choice = options[scores.index(best)]
        self._count(prompt, str(choice))
        return choice

    def _write(self, prompt: str, opening: str = "", limit: int = 40) -> str:
        text = self.model.write(prompt, opening, limit)
        self._count(prompt, text)
        return text

    def _count(self, prompt: str, answer: str) -> None:
        self.prompt_tokens += self.model.count(prompt)
        self.completion_tokens += self.model.count(answer)


def _as_record(content: str) -> Json:
    try:
        value = json.loads(content)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}
