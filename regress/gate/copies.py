"""A gateway that caches sends one reply again and again. Its copies are one sample, not many."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from regress.records.case import Sample


class Copies:
    """The same text is normal at temperature 0, and some servers give many replies one id.

    So a copy has both the text and the id of an earlier reply, and no other case has that id.
    """

    def __init__(self) -> None:
        self.found = 0
        self._cases_by_id: dict[str, set[str]] = defaultdict(set)

    def see(self, case: str, samples: Iterable[Sample]) -> None:
        for sample in samples:
            if sample.reply_id:
                self._cases_by_id[sample.reply_id].add(case)

    def is_copy(self, sample: Sample, earlier: Iterable[Sample]) -> bool:
        id_, known = sample.reply_id, self._cases_by_id
        return bool(id_ and len(known) > 1 and len(known[id_]) == 1) and any(
            other.reply_id == id_ and other.output in (None, sample.output) for other in earlier
        )

    def originals(self, samples: Sequence[Sample], earlier: Sequence[Sample] = ()) -> list[Sample]:
        kept: list[Sample] = []
        for sample in samples:
            kept += [] if self.is_copy(sample, [*earlier, *kept]) else [sample]
        self.found += len(samples) - len(kept)
        return kept
