"""One model call and one judge call a case, on the openai SDK, with nothing stored."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

import openai


async def main(cases: list[dict[str, str]], concurrency: int, *, fastest: bool) -> None:
    client = openai.AsyncOpenAI(http_client=openai.DefaultAioHttpClient() if fastest else None)
    turn = asyncio.Semaphore(concurrency)

    async def ask(system: str, user: str) -> Any:
        messages: Any = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        body: Any = {
            "model": "gpt-4o-mini",
            "messages": messages,
            "response_format": {"type": "json_object"},
        }
        if fastest:
            reply: Any = await client.post("/chat/completions", body=body, cast_to=object)
            return json.loads(reply["choices"][0]["message"]["content"])
        return json.loads((await client.chat.completions.create(**body)).choices[0].message.content)

    async def passes(case: dict[str, str]) -> bool:
        async with turn:
            answer = await ask("Answer.", case["question"])
            verdict = await ask("Grade an answer.", answer["summary"])
        return bool(answer["label"] == case["expected"] and verdict["score"] >= 3)

    results = await asyncio.gather(*map(passes, cases))
    await client.close()
    print(f"{sum(results)}/{len(results)} pass")


if __name__ == "__main__":
    cases = json.loads(Path(sys.argv[1]).read_text())
    asyncio.run(main(cases, int(sys.argv[2]), fastest="aiohttp" in sys.argv))
