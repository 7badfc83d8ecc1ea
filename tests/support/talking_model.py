"""A scripted agent behind all three wire formats, which refuses a turn that was altered.

`script(system, said, results)` is given the system prompt, the user's messages, and the results of
the calls since the last of those. It returns text, or a list of calls as (name, arguments).
"""

import json
from itertools import count

from tests.support.model import completion, error, message, response, turns

PAUSE = object()


def text_of(content):
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


class TalkingModel:
    def __init__(self, model, script):
        self.script, self._given, self._numbers = script, [], count()
        model.intercept = self._respond

    def _respond(self, request):
        system, said, results, waiting = "", [], [], []
        sent = turns(request)
        if text_of(sent[0]["content"]).startswith("Grade an answer"):
            return completion(json.dumps({"reason": "Fine.", "score": 5}))
        at = 0
        while at < len(sent):
            turn = sent[at]
            at += 1
            if answers := _read_results(turn):
                if [id_ for id_, _ in answers] != waiting[: len(answers)]:
                    return error(400, "A result has the wrong id.")
                waiting, results = waiting[len(answers) :], results + [r for _, r in answers]
            elif waiting:
                return error(400, "A call has no result.")
            elif turn.get("role") == "system":
                system = text_of(turn["content"])
            elif turn.get("role") == "user":
                said, results = [*said, text_of(turn["content"])], []
            else:
                same = (g for g in self._given if sent[at - 1 : at - 1 + len(g[0])] == g[0])
                if not (found := next(same, None)):
                    return error(400, "The assistant's turn was altered.")
                at, waiting = at - 1 + len(found[0]), found[1]
        if waiting:
            return error(400, "A call has no result.")
        return self._reply(request.path.rpartition("/")[2], self.script(system, said, results))

    def _reply(self, path, wanted):
        mark = f"opaque-{next(self._numbers)}"
        text = wanted if isinstance(wanted, str) else None
        calls = {f"{mark}.{n}": c for n, c in enumerate(wanted)} if isinstance(wanted, list) else {}
        if path == "messages":
            blocks = [
                {"type": "thinking", "thinking": "", "signature": mark},
                *filter(None, [text]),
            ]
            blocks += [
                {"type": "tool_use", "id": id_, "name": name, "input": given}
                for id_, (name, given) in calls.items()
            ]
            ending = "pause_turn" if wanted is PAUSE else "tool_use" if calls else "end_turn"
            reply = message(*blocks, stop_reason=ending)
            items = [{"role": "assistant", "content": reply.body["content"]}]
        else:
            functions = {
                id_: {"name": name, "arguments": a if isinstance(a, str) else json.dumps(a)}
                for id_, (name, a) in calls.items()
            }
            if path == "responses":
                made = [
                    {"type": "function_call", "id": f"fc{id_}", "call_id": id_, **function}
                    for id_, function in functions.items()
                ]
                reasoning = {"type": "reasoning", "id": mark, "encrypted_content": mark}
                reply = response(reasoning, *filter(None, [text]), *made)
                items = reply.body["output"]
            else:
                made = [
                    {"id": id_, "type": "function", "function": f, "extra_content": {"sig": mark}}
                    for id_, f in functions.items()
                ]
                extra = {"tool_calls": made} if made else {}
                reply = completion(text, reasoning_content=mark, **extra)
                items = [reply.body["choices"][0]["message"]]
        self._given.append((items, list(calls)))
        return reply


def _read_results(turn):
    if turn.get("role") == "tool":
        return [(turn["tool_call_id"], turn["content"])]
    if turn.get("type") == "function_call_output":
        return [(turn["call_id"], turn["output"])]
    blocks = turn["content"] if isinstance(turn.get("content"), list) else []
    return [(b["tool_use_id"], b["content"]) for b in blocks if b.get("type") == "tool_result"]


def _tool(name):
    order = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
    return {"name": name, "description": f"Does {name}.", "parameters": order}


LOOK_UP, REFUND = ("order_status", {"order": "A1"}), ("refund", {"order": "A1"})
AGENT = {
    "input": None,
    "output": None,
    "turns": "messages",
    "tools": [_tool("order_status"), _tool("refund")],
    "tool_results": {"order_status": "{{ order }}", "refund": "refunded"},
    "checks": [{"name": "says", "type": "contains", "expected": "refunded"}],
}


def agent_cases(number, **columns):
    return [
        {"id": f"c{n}", "messages": [f"hello {n}", "refund A1"], "order": {"n": n}} | columns
        for n in range(number)
    ]


def support_agent(system, said, results):
    """Greets, looks the order up, and then refunds it. Told to be "hasty", it does not look."""
    if "refund" not in said[-1]:
        return "Which order?"
    plan = [REFUND] if "hasty" in system else [LOOK_UP, REFUND]
    return [plan[len(results)]] if len(results) < len(plan) else f"Done: {results[-1]}"
