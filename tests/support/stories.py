"""Changes that go through the whole pipeline, and the report of each."""

import csv
import json
import re
from collections import Counter
from random import Random

from regress.records.summary import summarize
from regress.store.folder import FolderStore
from tests.support.model import Model, completion, system_prompt, turns
from tests.support.project import SHARED, Project
from tests.support.runs import report_of

RIGHT = json.dumps({"answer": "Paris", "sources": ["atlas.pdf", "faq.md"]})
CHAT = [
    {"role": "user", "content": "I am going to 上海 tomorrow."},
    {"role": "assistant", "content": "How can I help?"},
    {"role": "user", "content": "Will it rain there?"},
]
WEATHER = {"name": "weather", "parameters": {"type": "object"}}
CHECKS = [
    {"name": "tool", "type": "tool_call", "tool": "{{ tool }}", "arguments": "{{ arguments }}"},
    {"name": "city", "type": "equals", "field": "answer", "expected": "{{ city }}"},
    {"name": "total", "type": "number", "extract": r"Total: (\S+)", "expected": "{{ total }}"},
    {
        "name": "polite",
        "type": "python",
        "function": "checks.py:is_polite",
        "argument": "{{ word }}",
    },
]


def _calling(city):
    function = {"name": "weather", "arguments": json.dumps({"city": city})}
    return {"content": None, "tool_calls": [{"id": "1", "type": "function", "function": function}]}


_FORECAST = {"tool": "weather", "arguments": {"city": "上海"}}
# A case's columns, its reply before, and its reply now.
AWKWARD = {
    "words": ({"question": CHAT, **_FORECAST}, _calling("上海"), "I cannot know that."),
    "arguments": (_FORECAST, _calling("上海"), _calling("北京")),
    "field": ({"city": "Paris"}, RIGHT, RIGHT.replace("Paris", "Lyon")),
    "no-field": ({"city": "Paris"}, RIGHT, '{"town": "Paris"}'),
    "not-json": ({"city": "Paris"}, RIGHT, "Sure! It is Paris."),
    "empty": ({"city": "Paris"}, RIGHT, ""),
    "extract": ({"total": 12}, "Three at 4. Total: 12", "Three at 5. Total: 15"),
    "no-match": ({"total": 12}, "Three at 4. Total: 12", "That makes a dozen."),
    "python": ({"word": "please"}, "Wait, please.", "Wait."),
    # Every third reply is wrong.
    "flaky": ({"city": "Paris"}, RIGHT, RIGHT.replace("Paris", "Nice")),
}


def last_report(folder):
    store = FolderStore(folder / "data/runs")
    *earlier, run = sorted(
        (store.load(found.run_id) for found in store.summaries(store.results)),
        key=lambda run: run.created_at,
    )
    comparison = run.verdict.comparison
    base = store.load(comparison.baseline_run_id) if comparison else None
    return report_of(base, run, list(map(summarize, earlier)))


def awkward_replies(folder, **keys):
    """Each case breaks in a way of its own."""
    asked = Counter()

    def reply(request):
        question = turns(request)[-1]["content"]
        name = found[1] if (found := re.fullmatch(r"About (.*)\?", question)) else "words"
        is_now = "Be brief." in system_prompt(request)
        asked[name] += is_now
        said = AWKWARD[name][2 if is_now and (name != "flaky" or asked[name] % 3 == 0) else 1]
        return completion(**said) if isinstance(said, dict) else completion(said)

    with Model() as model:
        model.intercept = reply
        project = Project(folder, model)
        project.write("checks.py", "def is_polite(answer, word):\n    return word in answer\n")
        project.suite(output=None, tools=[WEATHER], checks=CHECKS, repeats=3, **keys)
        project.cases([{"id": n, "question": f"About {n}?", **c[0]} for n, c in AWKWARD.items()])
        for prompt in ("", "Be brief."):
            result = project.run(prompt=prompt)
            assert result.code < 2, result.log
    return last_report(folder)


def banking(folder):
    """Two scripted models on 500 public questions. Each confuses some labels with similar ones."""
    with (SHARED / "banking77_test.csv").open(encoding="utf-8") as file:
        rows = Random(0).sample(list(csv.DictReader(file)), 500)
    right = {row["text"].strip(): row["category"] for row in rows}
    names = sorted(set(right.values()))

    def reply(request):
        text, name = turns(request)[-1]["content"].strip(), request.body["model"]
        dice, label = Random(text), right[text]
        is_wrong = dice.random() < {"large": 0.1, "small": 0.22}[name]
        is_wrong |= Random(name + text).random() < 0.04
        near = names[(names.index(label) + dice.choice([-2, -1, 1, 2])) % len(names)]
        return completion(near if is_wrong else label, model=name)

    with Model() as model:
        model.intercept = reply
        project = Project(folder, model)
        check = {"name": "intent", "type": "equals", "expected": "{{ category }}"}
        project.suite(output=None, input="text", checks=[check], gate={"confirm": False})
        project.cases(rows)
        for name in ("large", "small"):
            project.run("--model", name)
    return last_report(folder)
