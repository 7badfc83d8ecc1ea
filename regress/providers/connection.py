"""Where a model is served, in which wire format, and with which key."""

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, get_args
from urllib.parse import urlsplit

from regress.records.errors import MissingKeyError, UsageError
from regress.secrets import plain_address

DEFAULT_BASE_URL = "https://api.openai.com/v1"
DEFAULT_KEY_ENV = "OPENAI_API_KEY"
ApiName = Literal["chat", "responses", "messages"]
DEFAULT_API: ApiName = "chat"


@dataclass(frozen=True)
class Connection:
    base_url: str = DEFAULT_BASE_URL
    # None sends no key: one provider's key is never sent to another unasked.
    key_env: str | None = DEFAULT_KEY_ENV
    # Only the suite's own endpoint gets the headers that the SDK finds in the environment.
    is_suites: bool = True
    api: str = DEFAULT_API

    @property
    def address(self) -> str:
        """What tells it from other endpoints. It may hold a key, so hide that before storing it."""
        return plain_address(self.base_url)

    @property
    def recorded_api(self) -> str | None:
        """The format as a run stores it. Chat is stored as None, so it is in no fingerprint."""
        return None if self.api == DEFAULT_API else self.api

    def through(self, recorded_api: str | None) -> "Connection":
        """Returns this connection with another wire format, where None means chat."""
        api = recorded_api or DEFAULT_API
        if api == self.api:
            return self
        if api not in get_args(ApiName):
            raise UsageError(
                "The run used an `api` that this release does not have. "
                "Upgrade llm-regression-detector."
            )
        return replace(self, api=api)

    def elsewhere(self, base_url: str | None, key_env: str | None) -> "Connection":
        """Returns the connection of a check that may name its own address or key."""
        if base_url and plain_address(base_url) != self.address:
            return Connection(base_url, key_env, is_suites=False)
        return Connection(self.base_url, key_env or self.key_env, api=self.api)

    def key(self, env: Mapping[str, str]) -> str | None:
        """Returns the key, or None for a local server without one. Others must have one."""
        key = env.get(self.key_env or "", "").strip()
        if not (key.isascii() and key.isprintable()):
            raise UsageError(
                f"{self.key_env} holds a character that cannot be in a key. Paste it again."
            )
        if key or is_local(urlsplit(self.base_url).hostname or ""):
            return key or None
        if self.key_env is None:
            raise MissingKeyError(
                f"{self.address} needs a key. Name its variable in `api_key_env`."
            )
        places = "in the environment or in .env"
        if self.key_env == DEFAULT_KEY_ENV:
            places += ", or give the Action its `openai_api_key` input"
        raise MissingKeyError(f"{self.address} needs a key. Set {self.key_env} {places}.")


def checked_url(url: str) -> str:
    url = url.strip()
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise ValueError(f"it is not a URL. Write it like {DEFAULT_BASE_URL}")
    if "@" in parts.netloc:
        raise ValueError("it holds a user or a password. Give that as a key or a header instead")
    return url


def is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith((".local", ".internal", ".localhost"))
