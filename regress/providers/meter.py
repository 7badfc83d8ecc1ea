"""What the calls cost, and when to stop making them."""

from collections.abc import Mapping
from functools import lru_cache

from pydantic import Field

from regress.records.base import Settings
from regress.records.errors import BudgetSpentError


class Price(Settings):
    input: float = Field(ge=0)
    """US dollars for a million input tokens."""
    output: float = Field(default=0, ge=0)
    """US dollars for a million output tokens."""


class Meter:
    def __init__(
        self,
        prices: Mapping[str, Price],
        max_calls: int | None = None,
        max_cost_usd: float | None = None,
    ) -> None:
        self._prices, self._max_calls, self._max_cost = prices, max_calls, max_cost_usd
        self.calls = 0
        self._known_cost = 0.0
        self._all_priced = True

    @property
    def cost_usd(self) -> float | None:
        return self._known_cost if self._all_priced else None

    def start_call(self) -> None:
        if self._max_calls is not None and self.calls >= self._max_calls:
            raise BudgetSpentError(f"The suite's max_calls ({self._max_calls:,}) is used up.")
        if self._max_cost is not None and not self._all_priced:
            raise BudgetSpentError("A reply gave no token counts, so max_cost_usd cannot be kept.")
        if self._max_cost is not None and self._known_cost >= self._max_cost:
            raise BudgetSpentError(f"The suite's max_cost_usd (${self._max_cost:g}) is used up.")
        self.calls += 1

    def charge(self, cost_usd: float | None, calls: int = 0) -> None:
        self.calls += calls
        self._all_priced &= cost_usd is not None
        self._known_cost += cost_usd or 0

    def price(
        self, model: str, endpoint: str, tokens_in: int | None, tokens_out: int, cached_in: int = 0
    ) -> float | None:
        if tokens_in is None:
            return None
        if price := self._prices.get(model):
            return (tokens_in * price.input + tokens_out * price.output) / 1e6
        return _listed_price(model, endpoint, tokens_in, tokens_out, min(cached_in, tokens_in))


@lru_cache(maxsize=4096)
def _listed_price(model: str, endpoint: str, tokens_in: int, out: int, cached: int) -> float | None:
    from genai_prices import Usage, calc_price

    if (provider := _provider(model, endpoint)) is None:
        return None
    usage = Usage(input_tokens=tokens_in, output_tokens=out, cache_read_tokens=cached or None)
    return float(calc_price(usage, model, provider_id=provider).total_price)


@lru_cache
def _provider(model: str, endpoint: str) -> str | None:
    """Behind an address that the price list does not know, such as a gateway, the name decides."""
    from genai_prices import Usage, calc_price

    for address in (endpoint, None):
        try:
            return calc_price(Usage(input_tokens=1), model, provider_api_url=address).provider.id
        except LookupError:
            continue
    return None
