"""A model that follows the rules of its prompt, drafts cases for them, and judges the answers.

A rule reads "Mention TOPIC.", and an answer lists the topics that its prompt and its input share.
"""

import json
import re

from tests.support.checklists import shown_items
from tests.support.model import Model, is_judge, is_rewording, reply_to, system_prompt, turns

QUESTIONS = ("Can you tell me about {}?", "My neighbour had trouble with {} last week.")


def is_drafting(request):
    return system_prompt(request).startswith("You write test cases")


def make_draft(topic, question=QUESTIONS[0], columns=("input",)):
    return dict.fromkeys(columns, question.format(topic)) | {"expect": [f"It has {topic}"]}


class DraftingModel(Model):
    def __init__(self):
        super().__init__()
        # By topic: the reply to give in place of the usual drafts.
        self.drafts = {}
        # By topic: whether an answer has it, given whether the prompt asks for it.
        self.habits = {}

    def respond(self, request):
        said = turns(request)[-1]["content"]
        if is_rewording(request):
            return super().respond(request)
        if is_drafting(request):
            return reply_to(request, self._draft(request, said.split()[-1].rstrip(".")))
        if is_judge(request):
            shown = json.loads(said)["answer"]
            answer = (shown["last_reply"] if isinstance(shown, dict) else shown).split()
            marks = [
                {"number": number, "reason": "", "passed": item.split()[-1] in answer}
                for number, item in enumerate(shown_items(request), 1)
            ]
            return reply_to(request, json.dumps({"items": marks}))
        whole = " ".join(turn["content"] for turn in turns(request))
        asked = re.findall(r"(?:about|with) (\w+)", said)
        told = re.findall(r"Mention\W+(\w+)", whole)
        topics = [t for t in asked if self.habits.get(t, bool)(t in told)]
        return reply_to(request, " ".join(["Well:", *topics]))

    def _draft(self, request, topic):
        schema = request.body["response_format"]["json_schema"]["schema"]
        columns = schema["properties"]["cases"]["items"]["required"][:-1]
        reply = self.drafts.get(topic, [make_draft(topic, text, columns) for text in QUESTIONS])
        return reply if isinstance(reply, str) else json.dumps({"cases": reply})
