"""One model at one endpoint, and what it learns from refusals."""

import re
from collections.abc import Callable
from typing import Any

from regress.providers.apis.base import CAP_NAMES, MODES, Api, Request
from regress.providers.apis.chat import CHAT
from regress.providers.endpoint import Answered, Endpoint, RefusedError
from regress.providers.faults import FILTERED, Fault
from regress.providers.meter import Meter
from regress.providers.output import encodable
from regress.records.case import Sample
from regress.records.errors import CannotEvaluateError, CrashError, UsageError

_FORMAT = (
    r"response.?format|json.?schema|json.?object|json mode|structured.output|response.?schema"
    r"|response.?mime|invalid schema|guided|grammar"
)
_OVERFLOW = (
    r"context.(length|window|size)|prompt is too long|too many tokens|maximum number of tokens"
)
_FAILED_GENERATIONS = {
    "json_validate_failed": "the reply is not valid JSON",
    "tool_use_failed": "the tool call is malformed",
}
_UNWANTED = r"unsupported|not supported|unknown|unrecognized|not permitted|instead"


class Model:
    """What it learns from a refusal holds for the rest of the run."""

    def __init__(self, endpoint: Endpoint, api: Api, name: str, meter: Meter) -> None:
        self.endpoint, self.name, self._api, self._meter = endpoint, name, api, meter
        self.mode, self.has_answered = MODES[0], False
        self._cap_names = api.cap_names(endpoint.address)

    def cache_key(self, request: Request) -> list[object]:
        key = [self.endpoint.address, self.name, vars(request)]
        return key if self._api is CHAT else [*key, self._api.name]

    async def ask(self, request: Request) -> Sample:
        self._meter.start_call()
        api = self._api
        while True:
            mode, cap_name = self.mode, self._cap_names[0]
            body = api.body(self.name, request, mode, cap_name)
            try:
                return self._read(await self.endpoint.post(api.path, body, api.is_answer), body)
            except RefusedError as refusal:
                fault = refusal.fault
                if failed := _model_failure(fault, self.endpoint.quote):
                    return failed
                if request.schema is not None and mode != MODES[-1] and fault.mentions(_FORMAT):
                    self.mode = max(self.mode, MODES[MODES.index(mode) + 1], key=MODES.index)
                elif not (cap_name in body and self._renames_the_cap(fault, cap_name)):
                    self._raise_if_about_a_param(fault, request, cap_name)
                    raise

    def _renames_the_cap(self, fault: Fault, refused: str) -> bool:
        if not (fault.mentions(refused) and fault.mentions(_UNWANTED)):
            return False
        self._cap_names = [name for name in self._cap_names if name != refused] or [refused]
        return self._cap_names[0] != refused

    def _raise_if_about_a_param(self, fault: Fault, request: Request, cap_name: str) -> None:
        for name in [*request.params, *(["tools"] if request.tools else [])]:
            sent_as = cap_name if name in CAP_NAMES else name
            if fault.mentions(rf"\b{re.escape(sent_as)}\b"):
                raise UsageError(
                    f"The model {self.name!r} refuses `{name}` "
                    f"({self.endpoint.quote(fault.message)}). "
                    "Change it or take it out of the suite file."
                )

    def _read(self, answered: Answered, body: dict[str, Any]) -> Sample:
        self.has_answered = True
        sample, cached = self._api.read(answered.data, body), self._api.usage(answered.data)[2]
        sample.latency_ms = answered.latency_ms
        sample.cost_usd = self._meter.price(
            self.name, self.endpoint.address, sample.input_tokens, sample.output_tokens or 0, cached
        )
        self._meter.charge(sample.cost_usd)
        return sample


def _model_failure(fault: Fault, quote: Callable[[str], str]) -> Sample | None:
    """Some refusals are really about what the model did with this case."""
    for code, failure in _FAILED_GENERATIONS.items():
        if fault.mentions(code):
            return Sample(output=encodable(fault.body.get("failed_generation")), failure=failure)
    if fault.mentions(FILTERED):
        return Sample(output="", failure="the provider's content filter refused the request")
    if fault.mentions("rate_limit_exceeded"):
        raise CannotEvaluateError(
            "One request is larger than the endpoint's limit for a minute "
            f"({quote(fault.message)}). "
            "Lower `max_tokens`, shorten the prompt, or raise the limit."
        )
    if fault.mentions(_OVERFLOW):
        raise CrashError("the prompt does not fit the model's context", fault.message)
    return None
