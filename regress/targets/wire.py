"""One request and its reply, with no retry and no opinion."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlsplit

from pydantic_core import to_json

from regress.targets.connection import Connection

CONNECT_SECONDS = 10


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content: bytes
    # Set by a replay, whose own timing means nothing.
    latency_ms: float | None = None


class Wire(Protocol):
    async def post(self, path: str, body: Any) -> Reply:
        """Raises ConnectionError when no reply came."""

    async def close(self) -> None: ...


class OpenAIWire:
    def __init__(self, connection: Connection, key: str | None) -> None:
        import httpx2
        import openai

        self._base, self._response_type = urlsplit(connection.base_url), httpx2.Response
        # The SDK insists on a key, and local servers ignore it.
        key = key or "none"
        headers: dict[str, Any] = {}
        if not connection.is_suites:
            custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
            ambient = [
                "OpenAI-Organization",
                "OpenAI-Project",
                *(h.partition(":")[0].strip() for h in custom),
            ]
            headers = {name: openai.omit for name in ambient if name.lower() != "authorization"}
            headers["Authorization"] = f"Bearer {key}"
        self._client = openai.AsyncOpenAI(
            base_url=connection.base_url,
            api_key=key,
            default_headers=headers,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            http_client=openai.DefaultAioHttpClient(),
        )

    async def post(self, path: str, body: Any) -> Reply:
        import openai

        # The SDK is slow to join a URL, and would put the path after a query such as api-version.
        url = self._base._replace(path=self._base.path.rstrip("/") + path).geturl()
        try:
            # Untyped: building the SDK's models would take longer than all else that we do.
            response = await self._client.post(
                url, content=to_json(body), cast_to=self._response_type
            )
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError as error:
            raise ConnectionError(str(error.__cause__ or "") or error.message) from None
        return Reply(response.status_code, response.headers, response.content)

    async def close(self) -> None:
        await self._client.close()


class PlainWire:
    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        import aiohttp

        self._url = url
        self._session = aiohttp.ClientSession(
            headers=headers,
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            connector=aiohttp.TCPConnector(limit=0),
        )

    async def post(self, path: str, body: Any) -> Reply:
        import aiohttp

        try:
            async with self._session.post(self._url + path, json=body) as response:
                return Reply(response.status, response.headers, await response.read())
        except aiohttp.ClientError as error:
            raise ConnectionError(str(error)) from None

    async def close(self) -> None:
        await self._session.close()
