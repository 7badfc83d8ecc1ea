"""Serve a real local model on loopback as an OpenAI-compatible /v1/chat/completions."""

import argparse
import contextlib
import json
import time
import uuid
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from local_model import LocalModel, load
from model_chat import Chat, Json

MODELS = Path(__file__).resolve().parent.parent / ".live" / "models"


def complete(model: LocalModel, request: Json) -> Json:
    chat = Chat(model, request["messages"], float(request.get("temperature") or 0))
    wanted = request.get("response_format") or {"type": "text"}
    content = chat.reply(None if wanted["type"] == "text" else wanted["json_schema"]["schema"])
    message = {"role": "assistant", "content": content}
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model.name,
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {
            "prompt_tokens": chat.prompt_tokens,
            "completion_tokens": chat.completion_tokens,
            "total_tokens": chat.prompt_tokens + chat.completion_tokens,
        },
    }


class Handler(BaseHTTPRequestHandler):
    def __init__(self, model: LocalModel, *args: Any) -> None:
        self.model = model
        super().__init__(*args)

    def do_POST(self) -> None:
        if self.path != "/v1/chat/completions":
            self._refuse(HTTPStatus.NOT_FOUND, "Only /v1/chat/completions is served.")
            return
        try:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            completion = complete(self.model, request)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            self._refuse(HTTPStatus.BAD_REQUEST, f"Unsupported request: {error!r}")
        else:
            self._send(HTTPStatus.OK, completion)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """A recording makes thousands of calls, which would bury its own output."""

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._send(status, {"error": {"message": message, "type": "invalid_request_error"}})

    def _send(self, status: HTTPStatus, payload: Json) -> None:
        body = json.dumps(payload).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # the default, 5, drops connections at the usual concurrency of 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8089, help="0 picks a free one")
    parser.add_argument("--model", default="google/flan-t5-large", help="a FLAN-T5 model")
    args = parser.parse_args()
    model = load(args.model, MODELS)
    with Server(("127.0.0.1", args.port), partial(Handler, model)) as server:
        print(f"Serving {model.name} at http://127.0.0.1:{server.server_port}/v1", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()


if __name__ == "__main__":
    main()
