"""Which rules of an old prompt a new one no longer has in any wording.

A loss that comes from a deleted rule is never excused, so a rule in doubt counts as deleted.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from regress.edits.passages import MARKUP, TERM
from regress.edits.rules import Rule, list_rules, list_rules_in, list_rules_with_files
from regress.edits.split import align_items
from regress.edits.vetting import has_negation
from regress.edits.words import find_stems, split_words
from regress.records.target import Prompt

# The share of their words that two rules need in common to be one rule, wherever they stand.
SAME_RULE = 0.6
# The share of a rule's words that must turn up in others for it to be merged into them, or split.
CARRIED_OVER = 2 / 3
# A rule with this many words has been replaced, and not reworded, if none of them is left.
FEWEST_TO_TELL = 3
# How many sentences in a row one rule may be split into.
MAX_PARTS = 3
# Matching tries each lost rule against each new one, and this many pairs take about a second.
MAX_PAIRS = 100_000


class RuleChanges(NamedTuple):
    added: list[str]
    deleted: list[str]
    # The old rules that are still there, in other words.
    edited: list[str]
    # Too much differs to tell what was reworded, so all of it counts as added and deleted.
    is_rewrite: bool = False


def deleted_rules(old: Prompt, new: Prompt) -> list[str]:
    return _Matching(list_rules(old), list_rules(new)).find_deleted()


def deleted_rules_in(old_text: str, new_text: str) -> list[str]:
    return _Matching(list_rules_in(old_text), list_rules_in(new_text)).find_deleted()


def compare_rules(old: Prompt, new: Prompt) -> RuleChanges:
    """Compares two prompts, with the files that they offer."""
    before, after = list_rules_with_files(old), list_rules_with_files(new)
    gone, come = _find_missing(before, after), _find_missing(after, before)
    if len(gone) * len(come) > MAX_PAIRS:
        return RuleChanges(added=come, deleted=gone, edited=[], is_rewrite=True)
    matching = _Matching(before, after)
    deleted = set(matching.find_deleted())
    # A rewording may match in one direction only, as when it gains a "not" or is split in two.
    added = set(_Matching(after, before).find_deleted()) & matching.find_unmatched()
    return RuleChanges(
        added=[text for text in come if text in added],
        deleted=[text for text in gone if text in deleted],
        edited=[text for text in gone if text not in deleted],
    )


def _find_missing(rules: Sequence[Rule], others: Sequence[Rule]) -> list[str]:
    """Finds the rules that `others` do not have word for word."""
    kept = set(map(_words_of, others))
    return list(dict.fromkeys(rule.text for rule in rules if _words_of(rule) not in kept))


def find_closest(text: str, rules: Sequence[str]) -> str | None:
    """Finds the rule that `text` is, or is an earlier wording of."""
    stems, words = find_stems(text), split_words(text)
    likeness, _, closest = max(
        ((_likeness(stems, find_stems(rule)), split_words(rule) == words, rule) for rule in rules),
        default=(0, False, None),
    )
    return closest if likeness >= SAME_RULE else None


class _Matching:
    """Finds what each old rule became, going from the surest evidence to the weakest."""

    def __init__(self, old: list[Rule], new: list[Rule]) -> None:
        self._old, self._new = old, new
        self._old_stems = [find_stems(rule.text) for rule in old]
        self._new_stems = [find_stems(rule.text) for rule in new]
        # The places of the old rules that are not found yet.
        self._missing = set(range(len(old)))
        # For the place of a new rule, the place of the old rule that it came from.
        self._origins: dict[int, int] = {}

    def find_deleted(self) -> list[str]:
        self._match_same_words()
        self._match_reworded()
        self._match_merged_and_split()
        self._match_replaced_in_place()
        return list(dict.fromkeys(self._old[i].text for i in sorted(self._missing)))

    def find_unmatched(self) -> set[str]:
        """Finds the new rules in which `find_deleted` saw no old one."""
        return {rule.text for j, rule in enumerate(self._new) if j not in self._origins}

    def _match(self, i: int, j: int) -> None:
        self._missing.discard(i)
        self._origins.setdefault(j, i)

    def _match_same_words(self) -> None:
        places = defaultdict(list)
        for j, rule in enumerate(self._new):
            places[_words_of(rule)].append(j)
        for i, rule in enumerate(self._old):
            # Each copy of a repeated line needs its own, since it may belong to what is above it.
            if same := places[_words_of(rule)]:
                self._match(i, same.pop(0))

    def _match_reworded(self) -> None:
        unmatched = [j for j in range(len(self._new)) if j not in self._origins]
        pairs = [
            (-likeness, i, j)
            for i in self._missing
            for j in unmatched
            if (likeness := _likeness(self._old_stems[i], self._new_stems[j])) >= SAME_RULE
        ]
        for _, i, j in sorted(pairs):
            if i in self._missing and j not in self._origins and self._may_become(i, j):
                self._match(i, j)

    def _match_merged_and_split(self) -> None:
        # Words that a new rule has from its own origin are no sign of another rule.
        inherited = {j: self._old_stems[i] for j, i in self._origins.items()}
        edited = [j for j, stems in enumerate(self._new_stems) if stems != inherited.get(j)]
        spans = [
            edited[start : start + length]
            for length in range(1, MAX_PARTS + 1)
            for start in range(len(edited) - length + 1)
            if edited[start + length - 1] == edited[start] + length - 1
        ]
        for i in sorted(self._missing):
            for span in spans:
                own = self._old_stems[i].difference(*(inherited.get(j, ()) for j in span))
                lost = own.difference(*(self._new_stems[j] for j in span))
                is_carried_over = own and 1 - len(lost) / len(own) >= CARRIED_OVER
                if is_carried_over and self._keeps_its_negation(i, span):
                    for j in span:
                        self._match(i, j)
                        inherited.setdefault(j, self._old_stems[i])
                    break

    def _match_replaced_in_place(self) -> None:
        kept = {i: i for i in self._origins.values()}
        added = _group_by_neighbours(len(self._new), self._origins)
        sections = {rule.section for rule in self._new}
        for neighbours, places in _group_by_neighbours(len(self._old), kept).items():
            before, after = [i for i in places if i in self._missing], added.get(neighbours, [])
            texts = [self._old[i].text for i in before], [self._new[j].text for j in after]
            for left, right in align_items(*texts):
                if left is None or right is None:
                    continue
                i, j = before[left], after[right]
                old, new = self._old[i], self._new[j]
                is_in_place = old.section == new.section or old.section not in sections
                # Another example in an example's place is not the same one in other words.
                stems = self._old_stems[i]
                is_related = len(stems) < FEWEST_TO_TELL or stems & self._new_stems[j]
                if is_in_place and is_related and not old.is_example and self._may_become(i, j):
                    self._match(i, j)

    def _may_become(self, i: int, j: int) -> bool:
        """Whether the two are of one kind, and the name that the old one defines is still there."""
        old, new = self._old[i], self._new[j]
        term = TERM.match(old.text)
        keeps_its_term = not term or find_stems(term[0]) <= self._new_stems[j]
        return (
            old.is_example == new.is_example and keeps_its_term and self._keeps_its_negation(i, [j])
        )

    def _keeps_its_negation(self, i: int, places: list[int]) -> bool:
        """A rule that forbids something is gone if what stands for it forbids nothing."""
        now = " ".join(self._new[j].text for j in places)
        return has_negation(now) or not has_negation(self._old[i].text)


def _words_of(rule: Rule) -> tuple[str, ...]:
    return tuple(split_words(MARKUP.sub(" ", rule.text)))


def _likeness(one: frozenset[str], other: frozenset[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def _group_by_neighbours(count: int, matched: dict[int, int]) -> dict[tuple[int, int], list[int]]:
    """Groups the unmatched places by the matched rules on each side of them. An end is -1."""
    groups: dict[tuple[int, int], list[int]] = {}
    previous, waiting = -1, []
    for place in range(count):
        if place not in matched:
            waiting.append(place)
            continue
        groups.setdefault((previous, matched[place]), []).extend(waiting)
        previous, waiting = matched[place], []
    return groups | {(previous, -1): waiting}
