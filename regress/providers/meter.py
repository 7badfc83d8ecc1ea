"""What the calls cost, and when to stop making them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from urllib.parse import urlsplit

from pydantic import Field

from regress.providers.apis.base import Usage
from regress.providers.connection import DEFAULT_BASE_URL, is_local
from regress.records.base import Settings
from regress.records.case import Sample
from regress.records.errors import BudgetSpentError, UsageError
from regress.records.run import Spend

# Models that no one can run on a machine of their own, so a local address is a gateway to them.
_HOSTED_ONLY = re.compile(r"gpt-(?!oss)[3-9]|^o\d|claude|gemini|grok-(?![12]\b)", re.IGNORECASE)
# Parts of a name that say how to reach a model, and not which it is.
_ROUTING = re.compile(r"^models/|:(nitro|floor|exacto)$")


class Price(Settings):
    input: float = Field(ge=0)
    """US dollars for a million input tokens."""
    output: float = Field(default=0, ge=0)
    """US dollars for a million output tokens."""
    cache_read: float | None = Field(default=None, ge=0)
    """The same for input that is read from the provider's prompt cache. By default, `input`."""
    cache_write: float | None = Field(default=None, ge=0)
    """The same for input that is written to that cache. By default, `input`."""

    def of(self, usage: Usage) -> float:
        read = self.input if self.cache_read is None else self.cache_read
        write = self.input if self.cache_write is None else self.cache_write
        plain = (usage.input or 0) - usage.cache_read - usage.cache_write
        given = plain * self.input + usage.cache_read * read + usage.cache_write * write
        return (given + (usage.output or 0) * self.output) / 1e6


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
        # What was read from providers' prompt caches, and what that saved after paying for writes.
        self.cached_tokens, self.saved_usd = 0, 0.0
        # The models, each with its endpoint, that have counted the tokens of a reply.
        self._counting: set[tuple[str, str]] = set()

    @property
    def cost_usd(self) -> float | None:
        return self._known_cost if self._all_priced else None

    def require_price(self, model: str, endpoint: str) -> None:
        if self._max_cost is not None and self.price(model, endpoint, Usage(1, 1)) is None:
            raise UsageError(f"`max_cost_usd` needs a price for {model!r}. Add it under `prices`.")

    def start_call(self) -> None:
        """Counts a call that is about to be made. Raises BudgetSpentError if none may be."""
        if self._max_calls is not None and self.calls >= self._max_calls:
            raise BudgetSpentError(
                f"The suite's max_calls ({self._max_calls:,}) is used up. Raise it to go further."
            )
        if self._max_cost is not None and not self._all_priced:
            raise BudgetSpentError(
                "A reply gave no token counts, so spending cannot be held to max_cost_usd. "
                "Use max_calls instead."
            )
        if self._max_cost is not None and self._known_cost >= self._max_cost:
            raise BudgetSpentError(
                f"The suite's max_cost_usd (${self._max_cost:g}) is used up. "
                "Raise it to go further."
            )
        self.calls += 1

    def charge(self, cost_usd: float | None, calls: int = 0) -> None:
        self.calls += calls
        if cost_usd is None:
            self._all_priced = False
        else:
            self._known_cost += cost_usd

    def add(self, spend: Spend) -> None:
        """Counts what another job has spent on the same run."""
        self.charge(spend.cost_usd, spend.calls)
        self.cached_tokens += spend.cached_tokens or 0
        self.saved_usd += spend.saved_usd or 0

    def charge_reply(
        self, sample: Sample, model: str, endpoint: str, usage: Usage, *, is_cache_hit: bool
    ) -> None:
        """Charges for a reply, and gives its sample the cost. A gateway's cache hit is free.

        Some servers count zero tokens in every reply, so zero means a hit only from the others.
        """
        if usage.input:
            self._counting.add((model, endpoint))
        if is_cache_hit or (sample.used_no_tokens and (model, endpoint) in self._counting):
            sample.gateway_hit, sample.cost_usd = True, 0
        else:
            sample.cost_usd = self.price(model, endpoint, usage)
            self.cached_tokens += usage.cache_read
            if sample.cost_usd is not None and (usage.cache_read or usage.cache_write):
                plain = Usage(usage.input, usage.output, service_tier=usage.service_tier)
                self.saved_usd += (self.price(model, endpoint, plain) or 0) - sample.cost_usd
        self.charge(sample.cost_usd)

    def price(self, model: str, endpoint: str, usage: Usage) -> float | None:
        """Returns a call's cost in dollars, or None if it is unknown."""
        if usage.input is None:
            return None
        if usage.cache_read or usage.cache_write or usage.cache_write_1h:
            read = min(usage.cache_read, usage.input)
            write = min(usage.cache_write, usage.input - read)
            for_an_hour = min(usage.cache_write_1h, write)
            usage = usage._replace(cache_read=read, cache_write=write, cache_write_1h=for_an_hour)
        price = self._prices.get(model)
        return price.of(usage) if price else _listed_price(model, endpoint, usage)


@lru_cache(maxsize=4096)
def _listed_price(model: str, endpoint: str, usage: Usage) -> float | None:
    import genai_prices

    if (listing := _find_listing(model, endpoint)) is None:
        return None
    provider, name = listing
    billed = genai_prices.Usage(
        input_tokens=usage.input,
        output_tokens=usage.output or 0,
        cache_read_tokens=usage.cache_read or None,
        cache_write_tokens=usage.cache_write or None,
        cache_write_1h_tokens=usage.cache_write_1h or None,
    )
    tier = {"service_tier": usage.service_tier} if usage.service_tier else None
    priced = genai_prices.calc_price(billed, name, provider_id=provider, price_context=tier)
    return float(priced.total_price)


@lru_cache
def _find_listing(model: str, endpoint: str) -> tuple[str, str] | None:
    """Finds whose prices apply, and their name for the model.

    At an unlisted address, such as a gateway, the model decides.
    """
    import genai_prices

    name = _ROUTING.sub("", model)
    # A gateway puts the maker before the name. An open model's price depends on its host instead.
    bare = name.rpartition("/")[2]
    is_hosted_only = bool(_HOSTED_ONLY.search(bare))
    if is_local(urlsplit(endpoint).hostname or "") and not is_hosted_only:
        return None
    # The list does not tell from a fine-tuned model's name that it is OpenAI's.
    maker = DEFAULT_BASE_URL if bare.startswith("ft:") else None
    choices = [(name, endpoint), (name, None), *([(bare, maker)] if is_hosted_only else [])]
    one_token = genai_prices.Usage(input_tokens=1)
    for choice, address in choices:
        with suppress(LookupError):
            found = genai_prices.calc_price(one_token, choice, provider_api_url=address)
            return found.provider.id, choice
    return None
