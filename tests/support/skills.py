"""A skill in a project, and a model that follows it.

Eval N asks "question N". The model reads `references/facts.md` and says the topics that it finds
there, less any that the body or that file tells it to `omit`. On a trigger query it chooses the
first skill whose description has the query's last word.
"""

import json
import re

from tests.support.checklists import items, shown_items
from tests.support.model import Model, completion, is_judge, is_rewording, system_prompt

SKILL = "skills/mail/SKILL.md"
FACTS = "# Facts\n\nMention topic a.\nMention topic b.\nMention topic c.\nBe brief.\n"
DESCRIPTION = "Use for letters, memos and notes."
BODY = "Answer in plain words.\nKeep {{ braces }} as they are.\nSign off kindly.\n"
QUERIES = [
    *({"query": f"write {w}", "should_trigger": True} for w in ("letters", "memos", "notes")),
    *({"query": f"write {w}", "should_trigger": False} for w in ("poems", "songs", "code")),
]


def skill_text(description=DESCRIPTION, body=BODY, name="mail", extra=""):
    return f"---\nname: {name}\ndescription: {description}\n{extra}---\n\n{body}"


def make_evals(count=3):
    return [{"id": n, "prompt": f"question {n}", "assertions": items("abc")} for n in range(count)]


def write_skill(project, name="mail", description=DESCRIPTION, evals=None, queries=None):
    evals = make_evals() if evals is None else evals
    project.write(f"skills/{name}/SKILL.md", skill_text(description, name=name))
    project.write(f"skills/{name}/references/facts.md", FACTS)
    if evals:
        project.write(f"skills/{name}/evals/evals.json", json.dumps({"evals": evals}))
    if queries:
        project.write(f"skills/{name}/evals/triggers.json", json.dumps(queries))


def is_query(request):
    return "<available_skills>" in system_prompt(request)


def call(name, /, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    calls = [{"id": "1", "type": "function", "function": function}]
    return completion(None, finish_reason="tool_calls", tool_calls=calls)


class SkillModel(Model):
    def respond(self, request):
        if is_rewording(request):
            return super().respond(request)
        if is_judge(request):
            answer = json.loads(request.body["messages"][-1]["content"])["answer"]
            reply = answer["last_reply"] if isinstance(answer, dict) else answer
            entries = [
                {"number": number, "reason": "Looked for it.", "passed": item[-7:] in reply}
                for number, item in enumerate(shown_items(request), 1)
            ]
            return completion(json.dumps({"items": entries}))
        system, (_, user, *later) = system_prompt(request), request.body["messages"]
        if is_query(request):
            word = user["content"].split()[-1]
            listed = re.findall(r"<name>(.*)</name>\n<description>(.*)</description>", system)
            names = [name for name, description in listed if word in description]
            return call("load_skill", name=names[0]) if names else completion("No skill fits.")
        if request.body.get("tools") and not later:
            return call("read_file", path="references/facts.md")
        facts, number = later[-1]["content"] if later else "", user["content"].split()[1]
        omitted = re.findall(r"omit (\w)((?: \d+)+)", system + facts)
        topics = set(re.findall(r"topic (\w)", facts)) - {
            t for t, n in omitted if number in n.split()
        }
        return completion(", ".join(f"topic {topic}" for topic in sorted(topics)) or "No idea.")
