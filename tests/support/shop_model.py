"""A model for the manual's examples, which are about a bicycle shop.

It answers with the lines of its prompt that share a topic with the question, and calls each tool
that it is offered once. It also drafts cases and judges answers.
"""

import json
import re

from tests.support.checklists import shown_items
from tests.support.drafting_model import QUESTIONS, is_drafting
from tests.support.model import Model, completion, is_judge, is_rewording, response, system_prompt
from tests.support.skills import call, is_query

TOPICS = ("repair", "refund", "delivery")
NO_ANSWER = "I do not know."


def _topics_in(text):
    return [topic for topic in TOPICS if topic in text.lower()]


def _last_word(text):
    return text.split()[-1].rstrip(".")


class ShopModel(Model):
    def respond(self, request):
        if request.path.endswith("/responses"):
            return _use_tools(request)
        if is_rewording(request):
            return super().respond(request)
        system, said = system_prompt(request), request.body["messages"][-1]["content"]
        if is_drafting(request):
            cases = [
                {"input": question.format(topic), "expect": [f"It says {_last_word(said)}"]}
                for topic in _topics_in(said)
                for question in QUESTIONS
            ]
            return completion(json.dumps({"cases": cases}))
        if is_judge(request):
            return completion(json.dumps(_judge(request, json.dumps(json.loads(said)["answer"]))))
        if is_query(request):
            return call("load_skill", name="shop") if _topics_in(said) else completion(NO_ANSWER)
        if "response_format" in request.body:
            fields = request.body["response_format"]["json_schema"]["schema"]["properties"]
            filled = {name: field.get("enum", [said])[0] for name, field in fields.items()}
            return completion(json.dumps(filled))
        if labels := re.search(r"one of these labels: (\w+)", system):
            return completion(labels[1])
        asked = set(_topics_in(said))
        lines = [line for line in system.splitlines() if asked & set(_topics_in(line))]
        return completion(" ".join(lines) or NO_ANSWER)


def _use_tools(request):
    made = sum(item.get("type") == "function_call" for item in request.body["input"])
    if made == len(request.body["tools"]):
        return response("Done.")
    name, arguments = request.body["tools"][made]["name"], json.dumps({"order": "5120"})
    return response(
        {"type": "function_call", "call_id": f"call-{made}", "name": name, "arguments": arguments}
    )


def _judge(request, answer):
    if items := shown_items(request):
        marks = [
            {"number": number, "reason": "Looked for it.", "passed": _last_word(item) in answer}
            for number, item in enumerate(items, 1)
        ]
        return {"items": marks}
    return {"reason": "Read it.", "score": 1 if NO_ANSWER in answer else 5}
