"""Telling a draft that adds nothing, before any answer to it is paid for."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from regress.edits.words import find_stems, split_words

# One other word in seven still makes the same input.
MIN_SHARED_WORDS = 0.85
# Enough for "Please remember to" before a rule, and too few for a question about it.
MAX_WORDS_BESIDE_THE_RULE = 3


def is_near_duplicate(cells: Sequence[str], others: Sequence[str], rule: str) -> bool:
    """Whether each cell has nearly the other case's words.

    A word of the rule that the other case lacks may be the very thing that tests the rule.
    """
    for cell, other in zip(cells, others, strict=True):
        matcher = SequenceMatcher(None, split_words(cell), split_words(other), autojunk=False)
        if matcher.quick_ratio() < MIN_SHARED_WORDS:
            return False
    return not (find_stems(" ".join(cells)) - find_stems(" ".join(others))) & find_stems(rule)


def repeats_rule(cells: Sequence[str], rule: str) -> bool:
    """Whether a cell says the rule again, and little else."""
    words = split_words(rule)
    for own in filter(None, map(split_words, cells)):
        blocks = SequenceMatcher(None, own, words, autojunk=False).get_matching_blocks()
        shared = sum(block.size for block in blocks)
        beside = len(own) - shared
        if shared >= MIN_SHARED_WORDS * len(words) and beside <= min(
            shared, MAX_WORDS_BESIDE_THE_RULE
        ):
            return True
    return False
