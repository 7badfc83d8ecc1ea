"""An endpoint that answers after a fixed delay. Usage: python -m benchmarks.server SECONDS"""

import asyncio
import json
import sys
from typing import Any

from aiohttp import web


async def complete(request: web.Request) -> web.Response:
    body = await request.json()
    await asyncio.sleep(float(sys.argv[1]))
    first, last = body["messages"][0]["content"], body["messages"][-1]["content"]
    message: dict[str, Any] = {"role": "assistant"}
    if tools := body.get("tools"):
        grade = json.dumps({"reason": "On point.", "pass": True, "score": 1})
        call = {"name": tools[0]["function"]["name"], "arguments": grade}
        message["tool_calls"] = [{"id": "1", "type": "function", "function": call}]
    elif first.startswith("Grade an answer"):
        message["content"] = json.dumps({"reason": "On point.", "score": 5})
    elif "rubric" in first:
        message["content"] = json.dumps({"reason": "On point.", "pass": True, "score": 1})
    else:
        # Every answer differs, so that none is judged from a cache.
        message["content"] = json.dumps({"label": "yes", "summary": f"About {last}"})
    completion = {
        "id": "1",
        "object": "chat.completion",
        "created": 1,
        "model": body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {
            "prompt_tokens": len(last),
            "completion_tokens": 20,
            "total_tokens": len(last) + 20,
        },
    }
    return web.json_response(completion)


async def serve() -> None:
    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}/v1", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve())
