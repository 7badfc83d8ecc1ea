"""What an endpoint's reply means, in all the ways that providers word it."""

import json
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any

from regress.providers.wire import Reply

IsAnswer = Callable[[dict[str, Any]], bool]


class Kind(Enum):
    TRANSIENT = auto()  # the server's trouble, worth another try
    THROTTLED = auto()
    REFUSED = auto()  # something about this request
    KEY = auto()
    QUOTA = auto()
    MODEL = auto()
    ADDRESS = auto()


@dataclass(frozen=True)
class Fault:
    kind: Kind
    summary: str
    # The provider's own words, which may quote the request. Errors repeat them by `quote`.
    message: str = ""
    body: dict[str, Any] = field(default_factory=dict)
    wait: float | None = None
    status: int | None = None

    def mentions(self, pattern: str) -> bool:
        said = f"{self.body.get('code')} {self.body.get('param')} {self.message}"
        return bool(re.search(pattern, said, re.IGNORECASE))


MAX_MESSAGE_CHARACTERS = 400
FILTERED = r"content_filter|moderation"
_BILLING = r"insufficient_quota|credit.balance|spend_limit_exceeded|billing_not_active"
_BAD_KEY = r"invalid.api.key|api key not valid|incorrect api key"
_NO_MODEL = (
    r"model_not_found|model_decommissioned|DeploymentNotFound|not a valid model|invalid model"
    r"|\bmodels?\b\S{0,80} ?\S{0,80} (is |was |has been )?"
    r"(not found|does not exist|decommissioned|deprecated|retired)"
)
_DURATION = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h|d)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


def read_reply(reply: Reply, is_answer: IsAnswer | None) -> Any | Fault:
    """The reply's JSON, or what is wrong with it. With no `is_answer`, any text will do."""
    text = reply.content.decode(errors="replace")
    if is_answer is None and 200 <= reply.status < 300:
        return text
    try:
        data = json.loads(text)
    except ValueError:
        data = None
    data = data if isinstance(data, dict) else first_item(data)
    # A gateway may put the error inside the answer that it replaces.
    errors = (part.get("error") for part in (data, *map(first_item, data.values())))
    error = next(filter(None, errors), None)
    if reply.status == 200 and not error and is_answer and is_answer(data):
        return data

    body = error if isinstance(error, dict) else {**data, "message": error or data.get("message")}
    message = " ".join(str(body.get("message") or body.get("detail") or text).split())
    if len(message) > MAX_MESSAGE_CHARACTERS:
        message = f"{message[:MAX_MESSAGE_CHARACTERS]}…"
    status, summary = reply.status, f"HTTP {reply.status}"
    if status == 200:
        # OpenRouter reports a failure in the body once it has sent the status.
        code = body.get("code")
        status = code if isinstance(code, int) and code >= 400 else 502
        summary = "HTTP 200 with an error in it" if error else "HTTP 200 with no answer in it"
    said = f"{body.get('type')} {body.get('code')} {message}"
    kind = _kind(status, said)
    if is_answer is None and status in (404, 410):
        # A team's own service may say this of one case, such as an order that it cannot find.
        kind = Kind.REFUSED
    return Fault(kind, summary, message, body, _wait(reply.headers, text), status)


def first_item(value: object) -> dict[str, Any]:
    """Empty unless `value` is a list that starts with an object."""
    return value[0] if isinstance(value, list) and value and isinstance(value[0], dict) else {}


def _kind(status: int, said: str) -> Kind:
    def says(pattern: str) -> bool:
        return bool(re.search(pattern, said, re.IGNORECASE))

    if status == 402 or says(_BILLING):
        return Kind.QUOTA
    if status == 429:
        return Kind.THROTTLED
    if status >= 500 or status in (408, 409):
        return Kind.TRANSIENT
    if says(_NO_MODEL) or (status in (404, 410) and says(r"\bmodel")):
        return Kind.MODEL
    if status in (401, 403) or says(_BAD_KEY):
        return Kind.KEY
    return Kind.ADDRESS if status in (404, 405, 410) or status < 400 else Kind.REFUSED


def seconds(duration: str) -> float | None:
    """Reads `30` and `2m59.56s`."""
    if re.fullmatch(r"\d+(\.\d+)?", duration.strip()):
        return float(duration)
    parts = _DURATION.findall(duration)
    return sum(float(amount) * _SECONDS[unit] for amount, unit in parts) if parts else None


def _wait(headers: Mapping[str, str], text: str) -> float | None:
    if (milliseconds := seconds(headers.get("retry-after-ms", ""))) is not None:
        return milliseconds / 1000
    if after := headers.get("retry-after"):
        try:
            return max(parsedate_to_datetime(after).timestamp() - time.time(), 0)
        except ValueError:
            return seconds(after)
    in_body = re.search(r'(?:"retryDelay":\s*"|(?:try again|retry) in )([\d.hms]+)', text)
    return seconds(in_body[1]) if in_body else None
