"""A trial as HTML: a page of its own with no script, and the same cards for the dashboard."""

from html import escape

from regress.records.trial import Candidate, Entry, LostCase, Trial
from regress.report.text import answer, style
from regress.trial.views import chart, text

# Of one candidate's lost cases, those after this many are only named.
MAX_LOST_SHOWN, MAX_TEXT = 100, 1500
STYLE = f"""
.trial {{ --line: light-dark(#d8dee4, #30363d); --muted: light-dark(#59636e, #9aa4af);
  --card: light-dark(#fff, #161b22); --red: light-dark({style.VERMILION}, #f0843c);
  display: grid; gap: 12px }}
.trial .within {{ --tone: light-dark({style.BLUE}, #56b4e9) }}
.trial .worse {{ --tone: var(--red) }} .trial .warned {{ --tone: light-dark(#9a6a00, #f0b93f) }}
.trial .open {{ --tone: var(--muted) }} .trial .base {{ --tone: light-dark(#1f2328, #e6edf3) }}
.trial section {{ background: var(--card); border: 1px solid var(--line); border-radius: 8px;
  padding: 14px 18px; min-width: 0; overflow-wrap: anywhere }}
.trial section:first-child {{ border-left: 5px solid var(--tone) }}
.trial h1 {{ font-size: 21px; line-height: 1.3; font-weight: 600; margin: 4px 0 0; padding: 0 }}
.trial h2 {{ font-size: 16px; font-weight: 600; margin: 0; padding: 0 }}
.trial p {{ margin: 2px 0 }} .trial ul {{ margin: 8px 0 0; padding-left: 20px }}
.trial code {{ font: .9em ui-monospace, monospace }}
.trial .muted, .trial th, .trial figcaption {{ color: var(--muted); font-weight: 400 }}
.trial .scroll {{ overflow-x: auto; margin-bottom: 8px }}
.trial table {{ border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }}
.trial th {{ font-size: 13px; overflow-wrap: normal }}
.trial td {{ border-top: 1px solid var(--line); white-space: nowrap }}
.trial :is(td, th) {{ padding: 7px 8px; text-align: right }}
.trial :is(td, th):is(:first-child, :last-child) {{ text-align: left }}
.trial td:first-child {{ white-space: normal; min-width: 11em }}
.trial td:last-child {{ color: var(--tone); font-weight: 600; white-space: normal; min-width: 9em }}
.trial .marker {{ display: inline-block; width: 20px; border-radius: 50%; text-align: center;
  font: 600 12px/20px system-ui, sans-serif; background: var(--tone); color: var(--card) }}
.trial .panels {{ display: grid; gap: 8px 24px;
  grid-template-columns: repeat(auto-fit, minmax(min(380px, 100%), 1fr)) }}
.trial figure {{ margin: 22px 16px 0 42px }}
.trial figcaption {{ margin-top: 30px; text-align: center; font-size: 13px }}
.trial .plot {{ position: relative; height: 250px; font-size: 12px; color: var(--muted);
  white-space: nowrap }}
.trial .plot *:not(.marker) {{ position: absolute }}
.trial .rule, .trial .limit {{ left: 0; right: 0; border-top: 1px solid var(--line) }}
.trial .zero {{ border-color: var(--muted) }}
.trial .rule span {{ right: calc(100% + 14px); top: -10px }}
.trial .limit {{ bottom: 0; border-top: 1.5px dashed var(--red); color: var(--red);
  background: color-mix(in srgb, var(--red) 7%, transparent) }}
.trial .limit span {{ right: 14px }}
.trial .x {{ top: calc(100% + 12px); translate: -50% }}
.trial .point {{ top: 0; bottom: 0 }} .trial .point span {{ translate: -50% 50% }}
.trial .point i {{ width: 3px; left: -1.5px; background: var(--tone) }}
.trial .point small {{ left: 22px; color: var(--tone); font-size: 14px }}
.trial summary {{ cursor: pointer; font-weight: 600 }}
.trial .lost {{ border-top: 1px solid var(--line); margin-top: 10px; padding-top: 8px }}
.trial dl {{ display: grid; gap: 4px 24px; margin: 4px 0 0;
  grid-template-columns: repeat(auto-fit, minmax(min(240px, 100%), 1fr)) }}
.trial dt {{ color: var(--muted); font-size: 13px; font-weight: 400 }}
.trial dd {{ margin: 0; white-space: pre-wrap }}
@media (max-width: 700px) {{
  .trial h1 {{ font-size: 18px }} .trial thead {{ display: none }}
  .trial tr {{ display: grid; padding: 8px 0; border-bottom: 1px solid var(--line) }}
  .trial tr td {{ border: 0; padding: 1px 0; white-space: normal }}
  .trial td + td {{ display: flex; justify-content: space-between; gap: 12px }}
  .trial td + td::before {{ content: attr(data-name); color: var(--muted); font-weight: 400 }}
  .trial td:first-child {{ font-weight: 600 }} .trial td.nothing {{ display: none }}
}}
"""
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Trial · {suite}</title>
<style>
:root {{ color-scheme: light dark }}
body {{ margin: 0 auto; max-width: 1200px; padding: 28px 16px; font: 15px/1.5 system-ui, sans-serif;
  color: light-dark(#1f2328, #e6edf3); background: light-dark(#f6f8fa, #0d1117) }}
{style}</style></head><body>{cards}</body></html>
"""


def render(trial: Trial) -> bytes:
    page = _PAGE.format(suite=escape(trial.suite), style=STYLE, cards=draw_cards(trial))
    return page.encode(errors="replace")


def draw_cards(trial: Trial) -> str:
    about = f"Trial of {trial.suite} · {trial.created_at:%Y-%m-%d %H:%M} UTC"
    remarks = "".join(f"<li>{_draw_prose(remark)}</li>" for remark in text.list_remarks(trial))
    plots = chart.render(trial)
    lost = "".join(_draw_lost_cases(c, trial) for c in trial.candidates if c.lost)
    advice, *reasons = text.list_headline_sentences(trial)
    return (
        f'<div class="trial"><section class="{"within" if trial.choice else "open"}">'
        f'<p class="muted">{escape(about)} · {escape(text.describe_spend(trial))}</p>'
        f"<h1>{_draw_prose(advice)}</h1><p>{_draw_prose(' '.join(reasons))}</p>"
        f"{f'<ul>{remarks}</ul>' if remarks else ''}</section>"
        f'<section><div class="scroll">{_draw_table(trial)}</div>'
        f'<p class="muted">{_draw_prose(text.describe_method(trial))}</p></section>'
        f"{f'<section>{plots}</section>' if plots else ''}{lost}</div>"
    )


def _draw_table(trial: Trial) -> str:
    header, rows = text.build_table(trial)
    entries: list[Entry] = [trial.base, *trial.candidates]
    body = ""
    for number, (entry, (name, *cells)) in enumerate(zip(entries, rows, strict=True)):
        body += f'<tr class="{chart.tone_of(entry)}">'
        body += f"<td>{chart.draw_marker(number, entry)} {escape(name)}</td>"
        for title, cell in zip(header[1:], cells, strict=True):
            kind = ' class="nothing"' if cell == text.NOTHING else ""
            body += f'<td data-name="{escape(title)}"{kind}>{escape(cell)}</td>'
        body += "</tr>"
    titles = "".join(f"<th>{escape(title)}</th>" for title in header)
    return f"<table><thead><tr>{titles}</tr></thead><tbody>{body}</tbody></table>"


def _draw_lost_cases(candidate: Candidate, trial: Trial) -> str:
    lost = candidate.lost or []
    body = "".join(map(_draw_lost_case, lost[:MAX_LOST_SHOWN]))
    if rest := ", ".join(map(text.name_case, lost[MAX_LOST_SHOWN:])):
        body += f'<p class="lost">The others are {escape(rest)}.</p>'
    title = _draw_prose(text.introduce_lost_cases(candidate, trial))
    # Those of a candidate that may still be chosen are the ones to read.
    state = " open" if candidate.verdict == "pass" else ""
    return f"<section><details{state}><summary>{title}</summary>{body}</details></section>"


def _draw_lost_case(lost: LostCase) -> str:
    shown, values = {}, lost.case.values
    if values:
        shown["Input"] = answer.of_value(
            next(iter(values.values())) if len(values) == 1 else values
        )
    shown["The base's answer"] = answer.of_sample(lost.before)
    shown["The candidate's answer"] = answer.of_sample(lost.after)
    cells = "".join(
        f"<div><dt>{title}</dt><dd>{escape(said.line(MAX_TEXT))}</dd></div>"
        for title, said in shown.items()
    )
    why = _draw_prose(text.explain_loss(lost, MAX_TEXT))
    name = escape(text.name_case(lost))
    return f'<div class="lost"><p><b>{name}</b> {why}</p><dl>{cells}</dl></div>'


def _draw_prose(sentence: str) -> str:
    parts = enumerate(map(escape, sentence.split("`")))
    return "".join(f"<code>{part}</code>" if index % 2 else part for index, part in parts)
