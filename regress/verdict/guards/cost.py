"""Whether an answer has become dearer, on the cases that both sides answered."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal, NamedTuple, Self

from regress.gate.pairing import Pairing
from regress.records.case import Sample
from regress.records.verdict import Finding, note, rise_of

# What an answer would cost at today's prices with nothing read from a provider's cache.
ListPrice = Callable[[Sample], float | None]
# A rise that goes away without this many cases may be only a few long answers.
FEW_CASES = 5


class Side(NamedTuple):
    """One side's samples by case id."""

    samples: Mapping[str, Sequence[Sample]]
    model: str | None
    list_price: ListPrice = lambda _: None

    @property
    def models(self) -> set[str | None]:
        """The models that its settings or its code asked for. It is empty if none is known."""
        asked = {name for s in self.every_sample for name in s.asked_for or ()}
        return {self.model, *asked} - {None}

    @property
    def every_sample(self) -> list[Sample]:
        return [sample for samples in self.samples.values() for sample in samples]


@dataclass(frozen=True)
class Costs:
    old: Side
    new: Side
    unit: Literal["listed", "billed", "tokens"]

    @classmethod
    def of(cls, old: Side, new: Side) -> Self | None:
        """Chooses the best unit that both sides have. Returns None if there is none."""
        choices = [cls(old, new, "listed"), cls(old, new, "billed")]
        if old.models == new.models:
            choices.append(cls(old, new, "tokens"))
        return next((costs for costs in choices if costs._by_case()), None)

    def has_risen(self, limit: float) -> bool:
        rise = self.rise()
        return rise > 0 and rise >= limit

    def rise(self) -> float:
        rise = _rise(list(self._by_case().values()))
        if self.unit != "billed" or not self.old.models or self.old.models != self.new.models:
            return rise
        # With the same models, a bill that rises faster than the tokens has only lost its cache.
        inputs = self._pairs(lambda _, sample: sample.input_tokens)
        outputs = self._pairs(lambda _, sample: sample.output_tokens)
        rises = [_rise(list(pairs.values())) for pairs in (inputs, outputs) if pairs]
        return min(rise, max(rises, default=rise))

    def find_long_answers(self, limit: float) -> list[str]:
        """Finds the few cases on whose answers the rise rests, if it does rest on a few."""
        if self.unit != "billed" and self._with_no_longer_answers().has_risen(limit):
            return []
        by_case = self._by_case()
        worst_first = sorted(by_case, key=lambda id_: by_case[id_][0] - by_case[id_][1])
        for count in range(1, FEW_CASES + 1):
            rise = _rise([by_case[id_] for id_ in worst_first[count:]])
            if rise <= 0 or rise < limit:
                return worst_first[:count]
        return []

    def with_fresh(
        self, old: Mapping[str, list[Sample]], new: Mapping[str, list[Sample]]
    ) -> "Costs":
        """Takes the old side's dearest answer to each of these cases, and the new side's cheapest.

        A rise that is left is then not down to the length of any one answer.
        """

        def pick(side: Side, fresh: Mapping[str, list[Sample]], index: int) -> Side:
            samples = dict(side.samples)
            for id_, more in fresh.items():
                known = [s for s in (*samples[id_], *more) if self._cost(side, s) is not None]
                samples[id_] = [sorted(known, key=lambda s: self._cost(side, s) or 0)[index]]
            return side._replace(samples=samples)

        return replace(self, old=pick(self.old, old, -1), new=pick(self.new, new, 0))

    def warning(self, limit: float) -> Finding:
        text = f"The cost of an answer rose {self.rise():.0%}"
        if self.unit == "tokens":
            text += ", counted in tokens as no price is known"
        text += f", and the limit is {limit:.0%}."
        return Finding(level="warn", cause="change", text=text, loss=rise_of("cost", self.rise()))

    def _with_no_longer_answers(self) -> "Costs":
        def shortened(id_: str, sample: Sample) -> Sample:
            lengths = [s.output_tokens or 0 for s in (sample, *self.old.samples[id_])]
            return sample.model_copy(update={"output_tokens": min(lengths)})

        if any(sample.calls for sample in self.new.every_sample):
            # An application's input also varies by chance, with the number of its calls.
            return replace(self, new=self.old)
        samples = {id_: [shortened(id_, s) for s in each] for id_, each in self.new.samples.items()}
        return replace(self, new=self.new._replace(samples=samples))

    def _cost(self, side: Side, sample: Sample) -> float | None:
        if self.unit == "listed":
            return side.list_price(sample)
        if sample.calls == 0:
            return 0
        # A reply from a gateway's or a harness's cache is reported as free.
        if self.unit == "billed":
            return sample.cost_usd or None
        return sample.input_tokens + (sample.output_tokens or 0) if sample.input_tokens else None

    def _by_case(self) -> dict[str, tuple[float, float]]:
        pairs = self._pairs(self._cost)
        return pairs if any(old for old, _ in pairs.values()) else {}

    def _pairs(
        self, measure: Callable[[Side, Sample], float | None]
    ) -> dict[str, tuple[float, float]]:
        """Each case's mean on the old side and the new, where both are known."""

        def means(side: Side) -> dict[str, float]:
            known = {
                id_: [value for s in samples if (value := measure(side, s)) is not None]
                for id_, samples in side.samples.items()
            }
            return {id_: fmean(values) for id_, values in known.items() if values}

        old, new = means(self.old), means(self.new)
        return {id_: (old[id_], new[id_]) for id_ in new if id_ in old}


def sides_of(pairing: Pairing, old_model: str | None, new_model: str | None) -> tuple[Side, Side]:
    old = {case.id: samples for case, samples in zip(pairing.new, pairing.old, strict=True)}
    return Side(old, old_model), Side({case.id: case.samples for case in pairing.new}, new_model)


def note_unpriced(old: Side, new: Side) -> list[Finding]:
    """Says so if the model changed, since tokens then tell nothing about the cost."""
    has_tokens = all(any(s.input_tokens for s in side.every_sample) for side in (old, new))
    text = (
        "The cost of an answer was not compared, as the model changed and the two are not both "
        "priced. Add them under `prices`."
    )
    return [note(text)] if has_tokens and old.models != new.models else []


def _rise(pairs: Sequence[tuple[float, float]]) -> float:
    before, after = sum(old for old, _ in pairs), sum(new for _, new in pairs)
    return round(after / before - 1, 9) if before else 0
