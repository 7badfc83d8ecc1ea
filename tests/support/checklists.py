"""A model whose answers cover some topics, and a judge that ticks off the topics it finds.

`omit a 0 1` in a prompt leaves topic a out of the answers to cases 0 and 1, and `blur a 0` does so
one time in five.
"""

import json
import re

from tests.support.model import Model, case_number, is_judge, reply_to, system_prompt, turns

TOPICS = "abcdefgh"
CHECKLIST = {"name": "expect", "type": "checklist", "items": "{{ expect }}"}


def items(topics):
    return [f"covers topic {topic}" for topic in topics]


def make_cases(count, topics="abcd"):
    return [
        {"id": f"c{n}", "question": f"question {n}", "expect": items(topics)} for n in range(count)
    ]


def omit(topics, *cases, word="omit"):
    return "\n".join(f"{word} {topic} {' '.join(map(str, cases))}." for topic in topics)


def shown_items(request):
    return re.findall(r"^\d+\. (.*)", system_prompt(request), re.MULTILINE)


class ChecklistModel(Model):
    def __init__(self):
        super().__init__()
        # Makes the judge's reply from its right entries.
        self.write_verdict = lambda entries: json.dumps({"items": entries})

    def respond(self, request):
        if is_judge(request):
            return reply_to(request, self.write_verdict(self._grade(request)))
        if (case := case_number(request)) is None:
            return super().respond(request)

        def told(order):
            lists = re.findall(rf"{order}((?: \d+)+)", system_prompt(request))
            return str(case) in " ".join(lists).split()

        covered = [
            f"topic {topic}"
            for topic in TOPICS
            if not (told(f"omit {topic}") or (told(f"blur {topic}") and self._coin.random() < 0.2))
        ]
        return reply_to(request, ", ".join(covered))

    def _grade(self, request):
        answer, entries = json.loads(turns(request)[-1]["content"])["answer"], []
        for number, item in enumerate(shown_items(request), 1):
            topic = re.search(r"topic \w|$", item)[0]
            reason = f"It has {'the' if topic in answer else 'no'} {topic}."
            entries.append({"number": number, "reason": reason, "passed": topic in answer})
        return entries
