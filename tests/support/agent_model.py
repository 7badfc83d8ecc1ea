"""A scripted model that uses a tool, in all three wire formats, streamed or not.

Offered tools, it calls `look_up` with the question's number, and then says "yes". The model
"forgetful" never calls it. Each reply to question N counts 100 + N tokens in and 20 out.
"""

import json
import re

from tests.support.model import completion, error, message, response
from tests.support.server import Response, Server

EMBEDDING_TOKENS = 7


class AgentModel(Server):
    def __init__(self):
        super().__init__()
        self.base_url = f"{self.url}/v1"

    def models_at(self, *paths):
        return {r.body["model"] for r in self.requests if r.path.endswith(paths)}

    def respond(self, request):
        path = request.path.removeprefix("/v1")
        if path == "/embeddings":
            usage = dict.fromkeys(("prompt_tokens", "total_tokens"), EMBEDDING_TOKENS)
            return Response(200, {"data": [{"index": 0, "embedding": [1.0]}], "usage": usage})
        if path not in FORMATS:
            return Response(200, {"data": []}) if path == "/models" else error(404, "No such path")
        body, text = request.body, request.content.decode()
        number = int(re.search(r"question (\d+)", text)[1])
        calls = body.get("tools") and "call_1" not in text and body["model"] != "forgetful"
        whole, events = FORMATS[path]
        reply = whole({"number": number} if calls else None, 100 + number)
        reply |= {"id": f"reply_{id(request)}", "model": f"{body['model']}-0601"}
        if not body.get("stream"):
            return Response(200, reply)
        if whole is chat and not body.get("stream_options", {}).get("include_usage"):
            del reply["usage"]
        return Response(200, stream(events(reply)), {"Content-Type": "text/event-stream"})


def stream(events, newline="\n"):
    def lines(event):
        if event == "[DONE]":
            return ["data: [DONE]"]
        name = [f"event: {event['type']}"] if "type" in event else []
        return [*name, f"data: {json.dumps(event, ensure_ascii=False)}"]

    return "".join(newline.join([*lines(event), "", ""]) for event in events).encode()


def pieces(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def chat(arguments, tokens, text="yes"):
    function = {"name": "look_up", "arguments": json.dumps(arguments)}
    calls = [{"id": "call_1", "type": "function", "function": function}]
    reply = completion(None, finish_reason="tool_calls", tool_calls=calls)
    usage = {"prompt_tokens": tokens, "completion_tokens": 20, "total_tokens": tokens + 20}
    return (reply if arguments else completion(text)).body | {"usage": usage}


def chat_events(reply, size=2):
    (choice,) = reply["choices"]
    deltas = [{"role": "assistant"}]
    deltas += [{"content": piece} for piece in pieces(choice["message"]["content"] or "", size)]
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        functions = [{"arguments": piece} for piece in pieces(call["function"]["arguments"], size)]
        parts = [call | {"function": call["function"] | {"arguments": ""}}]
        parts += [{"function": function} for function in functions]
        deltas += [{"tool_calls": [part | {"index": index}]} for part in parts]
    head = {"id": reply.get("id"), "model": reply["model"], "object": "chat.completion.chunk"}
    for delta in [*deltas, {}]:
        ending = None if delta else choice["finish_reason"]
        yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": ending}]}
    if "usage" in reply:
        yield head | {"choices": [], "usage": reply["usage"]}
    yield "[DONE]"


def responses(arguments, tokens, text="yes"):
    call = {"type": "function_call", "call_id": "call_1", "name": "look_up"}
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {"type": "message", "role": "assistant", "content": [part]}
    item = call | {"arguments": json.dumps(arguments)} if arguments else item
    usage = {
        "input_tokens": tokens,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": 20,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": tokens + 20,
    }
    rest = {"object": "response", "created_at": 1, "tools": [], "tool_choice": "auto"}
    item |= {"id": "item_1", "status": "completed"}
    return response(item, usage=usage, parallel_tool_calls=True, **rest).body


def responses_events(reply, size=2):
    (item,) = reply["output"]
    begun = reply | {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    at, is_call = {"output_index": 0, "item_id": item["id"]}, "arguments" in item
    empty = {"arguments": ""} if is_call else {"content": []}
    yield {"type": "response.output_item.added", "item": item | empty, **at}
    kind = "function_call_arguments" if is_call else "output_text"
    for piece in pieces(item["arguments"] if is_call else item["content"][0]["text"], size):
        yield {"type": f"response.{kind}.delta", "delta": piece, "content_index": 0, **at}
    yield {"type": "response.output_item.done", "item": item, **at}
    yield {"type": "response.completed", "response": reply}


def messages(arguments, tokens, text="yes"):
    call = {"type": "tool_use", "id": "call_1", "name": "look_up", "input": arguments}
    reply = message(call, stop_reason="tool_use") if arguments else message(text)
    return reply.body | {
        "role": "assistant",
        "usage": {"input_tokens": tokens, "output_tokens": 20},
    }


def messages_events(reply, size=2):
    (block,) = reply["content"]
    begun = {"content": [], "stop_reason": None, "usage": reply["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": reply | begun}
    is_call = "input" in block
    empty = {"input": {}} if is_call else {"text": ""}
    yield {"type": "content_block_start", "index": 0, "content_block": block | empty}
    kind, key = ("input_json_delta", "partial_json") if is_call else ("text_delta", "text")
    for piece in pieces(json.dumps(block["input"]) if is_call else block["text"], size):
        yield {"type": "content_block_delta", "index": 0, "delta": {"type": kind, key: piece}}
    yield {"type": "content_block_stop", "index": 0}
    ending = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 20}}
    yield {"type": "message_stop"}


FORMATS = {
    "/chat/completions": (chat, chat_events),
    "/responses": (responses, responses_events),
    "/messages": (messages, messages_events),
}
