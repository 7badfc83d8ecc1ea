"""Numbers and lists as they read in a sentence."""

from collections.abc import Sequence
from typing import SupportsFloat

from regress.records.verdict import quoted


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def points(fraction: SupportsFloat) -> str:
    return f"{abs(float(fraction)) * 100:.1f} points"


def listed(names: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + rest


def joined(parts: Sequence[str]) -> str:
    """Writes "a", "a and b" or "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def line_range(first: int, last: int) -> str:
    return f"line {first}" if first == last else f"lines {first}-{last}"
