"""Chat completions."""

from typing import Any
from urllib.parse import urlsplit

from regress.providers.apis.base import CAP_NAMES, Api, Completion, Request
from regress.providers.faults import first_item
from regress.providers.output import encodable, without_thinking
from regress.records.base import fingerprint
from regress.records.case import Sample, ToolCall

# These refuse or have deprecated `max_tokens`. Elsewhere it is the name that is never ignored.
_NEW_CAP_HOSTS = ("api.openai.com", ".azure.com", "api.groq.com")
_CUT_OFF = {
    "length": "the reply was cut off at the token cap",
    "content_filter": "the reply was filtered",
}


class ChatCompletions(Api):
    path = "/chat/completions"
    reserved = ("model", "messages", "response_format", "tools", "stream", "n")

    def cap_names(self, address: str) -> list[str]:
        host = urlsplit(address).hostname or ""
        return list(CAP_NAMES[::-1] if host.endswith(_NEW_CAP_HOSTS) else CAP_NAMES)

    def body(self, model: str, request: Request, mode: str, cap_name: str) -> dict[str, Any]:
        body: dict[str, Any] = {"model": model, "messages": request.messages_for(mode)}
        body |= {
            cap_name if k in CAP_NAMES else k: v for k, v in request.params.items() if v is not None
        }
        if request.tools:
            body["tools"] = request.tools
        if request.schema is not None and mode != "instructions":
            strict = {"name": "answer", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": mode} | ({mode: strict} if "schema" in mode else {})
        return body

    def is_answer(self, reply: dict[str, Any]) -> bool:
        """Empty text is an answer. So is none at all, if the model was stopped or only reasoned."""
        choice = first_item(reply.get("choices"))
        message, ending = choice.get("message"), choice.get("finish_reason")
        if not isinstance(message, dict) or ending == "error":
            return False
        others = (value for key, value in message.items() if key != "role")
        return ending not in ("stop", None) or message.get("content") is not None or any(others)

    def read(self, reply: dict[str, Any]) -> Completion:
        choice, usage = reply["choices"][0], reply.get("usage") or {}
        message = choice["message"]
        content, refusal = message.get("content"), message.get("refusal")
        if isinstance(content, list):
            content = "".join(part.get("text") or "" for part in content if isinstance(part, dict))
        functions = [call.get("function") or {} for call in message.get("tool_calls") or ()]
        sample = Sample(
            output=without_thinking(encodable(refusal or content)),
            tool_calls=[
                ToolCall(name=encodable(f.get("name")), arguments=encodable(f.get("arguments")))
                for f in functions
            ]
            or None,
            failure="the model refused" if refusal else _CUT_OFF.get(choice.get("finish_reason")),
            # No request has no tokens, so a zero means that they were not counted.
            input_tokens=usage.get("prompt_tokens") or None,
            output_tokens=usage.get("completion_tokens"),
            served_model=encodable(reply.get("model")) or None,
            reply_id=fingerprint(reply["id"])[:8] if reply.get("id") else None,
        )
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
        return Completion(sample, cached or 0)


CHAT = ChatCompletions()
