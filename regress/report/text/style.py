"""One palette and one way to write each kind of number, for every view."""

from textwrap import wrap

from regress.records.verdict import Status

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, VERMILION, AMBER, GREY = "#0072B2", "#D55E00", "#E69F00", "#8B949E"
# Vermilion has too little contrast with white to be the colour of text, or to lie behind it.
DARK_VERMILION = "#AD4A00"

STATUS_NAMES: dict[Status, str] = {
    "pass": "Pass",
    "warn": "Warning",
    "fail": "Regression",
    "error": "Error",
    "skipped": "Skipped",
    "not_evaluated": "Not evaluated",
}
STATUS_ICONS: dict[Status, str] = {
    "pass": "✅",
    "warn": "⚠️",
    "fail": "❌",
    "error": "🚧",
    "skipped": "⏭️",
    "not_evaluated": "⏸️",
}
STATUS_COLOURS: dict[Status, str] = dict.fromkeys(STATUS_NAMES, GREY) | {
    "pass": BLUE,
    "warn": AMBER,
    "fail": VERMILION,
}
_CAUSE_NAMES = {
    "change": "The change",
    "provider": "The provider",
    "test": "The test",
    "drift": "Slow drift",
}
UNKNOWN = "unknown"


def cause_name(cause: str) -> str:
    return _CAUSE_NAMES.get(cause) or title(cause)


def percent(rate: float | None) -> str:
    return UNKNOWN if rate is None else f"{rate:.1%}"


def signed(delta: float) -> str:
    """Writes a change in a rate as points, with its sign."""
    return with_sign(delta * 100, 1)


def with_sign(value: float, decimals: int) -> str:
    if not round(value, decimals):
        return f"{0:.{decimals}f}"
    return f"{value:+.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def score(value: float) -> str:
    """Writes one case's score."""
    return f"{round(value, 2):g}"


def money(usd: float | None) -> str:
    if usd is None:
        return UNKNOWN
    if usd == 0 or usd >= 0.1:
        return f"${usd:,.2f}"
    return f"${usd:.4f}" if usd >= 0.001 else f"${usd:.6f}" if usd >= 1e-6 else "<$0.000001"


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return UNKNOWN
    return f"{milliseconds:.0f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f} s"


def amount(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:,.0f}"


def chance(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"


def title(name: str) -> str:
    """Turns a column's or a check's name into a heading."""
    words = name.replace("_", " ").strip()
    return words[:1].upper() + words[1:]


def axis_lines(name: str) -> list[str]:
    """Wraps a run's name so that it fits under its point on a chart."""
    return wrap(clip(name, 36), 12, max_lines=3, placeholder="…")


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else "\ufffd" for c in text)


def clip(text: str, most: int) -> str:
    """Cuts text to one line of `most` characters, with no control characters left in it."""
    line = printable(" ".join(text[: most * 4].split()))
    return line if len(line) <= most and len(text) <= most * 4 else f"{line[: most - 1]}…"
