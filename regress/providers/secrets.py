"""Keeping keys out of everything that is printed or stored."""

import json
import re
from collections.abc import Mapping
from urllib.parse import urlsplit

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|WEBHOOK_URL|CUSTOM_HEADERS)$", re.IGNORECASE)
# Local servers take a word such as "ollama" as their key, and hiding it would garble their output.
MIN_SECRET_LENGTH = 8


class Secrets:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._forms: list[str] = []
        self.add_from(env)

    def add_from(self, env: Mapping[str, str]) -> None:
        for name, value in env.items():
            if _SECRET_NAME.search(name):
                self.add(value)

    def add(self, value: str) -> None:
        value = value.strip()
        forms = {value, json.dumps(value)[1:-1]}
        if value.startswith(("http://", "https://")):
            # A webhook's secret is its path, which HTTP clients quote on its own.
            forms.add("/" + value.split("/", 3)[-1])
        known = {*self._forms, *(form for form in forms if len(form) >= MIN_SECRET_LENGTH)}
        self._forms = sorted(known, key=len, reverse=True)

    def hide(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, "***")
        return text


def public_address(url: str) -> str:
    """Without the parts that can carry a credential."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
