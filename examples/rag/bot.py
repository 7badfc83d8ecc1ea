"""Answers from the handbook's closest paragraph."""

import re
from pathlib import Path

from openai import OpenAI

PASSAGES = Path(__file__).with_name("handbook.md").read_text(encoding="utf-8").split("\n\n")
client = OpenAI()


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))


def answer(question: str) -> dict[str, str | None]:
    passage = max(PASSAGES, key=lambda text: len(words(text) & words(question)))
    reply = client.chat.completions.create(
        model="gpt-6-luna",
        messages=[
            {"role": "system", "content": f"Answer from this passage alone:\n{passage}"},
            {"role": "user", "content": question},
        ],
    )
    return {"answer": reply.choices[0].message.content, "passage": passage}
