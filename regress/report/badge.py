"""A pass-rate badge, drawn here so that no badge service is asked or told."""

from regress.records.verdict import Status
from regress.report import style

LABEL = "pass rate"
# Near enough for 11px Verdana, and `textLength` fits any other font to it.
CHARACTER_WIDTH, PADDING = 6.4, 7


def render(rate: float | None, status: Status) -> bytes:
    value = style.percent(rate)
    if status in ("warn", "fail"):
        # So that colour is not the only sign.
        value += f" {style.STATUS_NAMES[status].lower()}"
    ink = "#fff" if status in ("pass", "fail") else "#1f2328"
    parts, start = [], 0
    for text, fill, colour in (
        (LABEL, "#444d56", "#fff"),
        (value, style.STATUS_COLOURS[status], ink),
    ):
        length = round((len(text) + text.count("%")) * CHARACTER_WIDTH)
        parts.append(
            f'<rect x="{start}" width="{length + 2 * PADDING}" height="20" fill="{fill}"/>'
            f'<text x="{start + PADDING}" y="14" textLength="{length}" fill="{colour}">'
            f"{text}</text>"
        )
        start += length + 2 * PADDING
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{start}" height="20" role="img">'
        f"<title>{LABEL}: {value}</title>"
        f'<clipPath id="round"><rect width="{start}" height="20" rx="3"/></clipPath>'
        '<g clip-path="url(#round)" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">'
        f"{''.join(parts)}</g></svg>\n"
    ).encode()
