"""The OpenAI SDK's client, set up for many small calls. Importing it takes most of a second."""

import os
from typing import Any

import httpx2
import openai
from openai._models import FinalRequestOptions

from regress.providers.connection import Connection
from regress.providers.reply_size import read_limited


class Client(openai.AsyncOpenAI):
    def __init__(self, connection: Connection, key: str | None, connect_seconds: float) -> None:
        # The SDK insists on a key, and local servers ignore it.
        key = key or "none"
        super().__init__(
            base_url=connection.base_url,
            api_key=key,
            default_headers={} if connection.is_suites else _headers_for_a_stranger(key),
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=connect_seconds),
            http_client=openai.DefaultAioHttpClient(event_hooks={"response": [_read]}),
        )
        self._options = FinalRequestOptions.construct(method="post", url="")
        self._blanks: dict[str, httpx2.Request] = {}

    async def send(self, url: str, content: bytes) -> httpx2.Response:
        """Untyped, since building the SDK's models would take longer than all else that we do."""
        options = self._options.model_copy(update={"url": url, "content": content})
        try:
            return await self.request(httpx2.Response, options)
        except openai.APIStatusError as error:
            return error.response
        except openai.APIConnectionError as error:
            raise ConnectionError(str(error.__cause__ or "") or error.message) from None

    def _build_request(self, options: Any, **rest: Any) -> httpx2.Request:
        """Calls to one URL differ only in their body, and the rest is a quarter of their cost."""
        if (blank := self._blanks.get(options.url)) is None:
            blank = self._blanks[options.url] = super()._build_request(options, **rest)
            del blank.headers["Content-Length"]
        return httpx2.Request(
            blank.method,
            blank.url,
            headers=blank.headers,
            content=options.content,
            extensions=blank.extensions,
        )


async def _read(response: httpx2.Response) -> None:
    """As `aread` does, which has no limit on size and which the SDK calls even on an error."""
    response._content = await read_limited(response.aiter_bytes())


def _headers_for_a_stranger(key: str) -> dict[str, Any]:
    """What the SDK finds in the environment is meant for the suite's own endpoint."""
    custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    ambient = [
        "OpenAI-Organization",
        "OpenAI-Project",
        *(h.partition(":")[0].strip() for h in custom),
    ]
    omitted = {name: openai.omit for name in ambient if name.lower() != "authorization"}
    return {**omitted, "Authorization": f"Bearer {key}"}
