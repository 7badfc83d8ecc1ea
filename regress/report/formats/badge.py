"""A badge with the pass rate or a score, drawn here so that no badge service is asked or told."""

from regress.records.state import State
from regress.report.measures import PASS_RATE, lead_measure
from regress.report.text import style

OUTAGE = "latest run could not be evaluated"
# The width is about that of 11px Verdana. `textLength` stretches any other font to match.
CHARACTER_WIDTH, PADDING = 6.4, 7
LIGHT, DARK = "#fff", "#1f2328"


def render(state: State) -> bytes:
    values = []
    measure = lead_measure(state.known) if state.known else PASS_RATE
    if known := state.known:
        value = measure.show(measure.of(known))
        if known.status in ("warn", "fail"):
            # Not everyone can tell the colours apart, so the status is written out too.
            value += f" {style.STATUS_NAMES[known.status].lower()}"
        if state.outage:
            value += f" on {known.created_at:%Y-%m-%d}"
        ink = LIGHT if known.status in ("pass", "fail") else DARK
        fill = (
            style.DARK_VERMILION if known.status == "fail" else style.STATUS_COLOURS[known.status]
        )
        values.append((value, fill, ink))
    if state.outage:
        values.append((OUTAGE, style.STATUS_COLOURS["error"], DARK))
    title = f"{measure.name}: {'; '.join(text for text, _, _ in values)}"
    parts, start = [], 0
    for text, fill, colour in ((measure.name, "#444d56", LIGHT), *values):
        length = round((len(text) + text.count("%")) * CHARACTER_WIDTH)
        parts.append(
            f'<rect x="{start}" width="{length + 2 * PADDING}" height="20" fill="{fill}"/>'
            f'<text x="{start + PADDING}" y="14" textLength="{length}" fill="{colour}">'
            f"{text}</text>"
        )
        start += length + 2 * PADDING
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{start}" height="20" role="img">'
        f"<title>{title}</title>"
        f'<clipPath id="round"><rect width="{start}" height="20" rx="3"/></clipPath>'
        '<g clip-path="url(#round)" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">'
        f"{''.join(parts)}</g></svg>\n"
    ).encode()
