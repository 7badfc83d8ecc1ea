"""A comparison as HTML."""

from collections import Counter
from collections.abc import Sequence

from dashboard.address import Address
from dashboard.markup import (
    Html,
    answer,
    dotted,
    heading,
    join,
    muted,
    pill,
    prose,
    status_pill,
    table,
    tag,
    tile,
    tone_of,
    tone_of_change,
    verbatim,
)
from dashboard.outcomes import why_it_failed
from dashboard.pair import Line
from dashboard.run_panels import change
from regress.records.blame import Blame
from regress.records.case import Sample, Score
from regress.records.run import Run
from regress.records.verdict import CaseChange, ScoreShift, Shift
from regress.report import culprits, style, view
from regress.report.differences import answer_of
from regress.report.figures import ScoreRow, change_tile, other_counts, score_tiles
from regress.report.listings import Listing

MAX_DIFF_LINES, MAX_MATRIX_LABELS, MAX_MISTAKES = 400, 12, 30
UNCONFIRMED = (
    "The gate never saw this pair. It is compared here on stored samples, and no case was "
    "asked again, so some of the difference may be noise."
)
_TONES = {"broken": "bad", "fell": "bad", "fragile": "wary", "fixed": "good", "flaky": "wary"}
_SIGNS = {"same": "", "removed": "\N{MINUS SIGN}", "added": "+", "gap": ""}


def verdict_card(report: view.Report, links: Sequence[str], *, by_the_gate: bool) -> Html:
    verdict = report.verdict
    causes = ", ".join(style.cause_name(cause).lower() for cause in verdict.causes)
    return tag(
        f"div.card.verdict.{tone_of(verdict.status)}",
        tag(
            "div.row",
            status_pill(verdict.status),
            None if by_the_gate else pill("Unconfirmed", "wary"),
            muted(dotted(causes and f"Cause: {causes}", *links)),
        ),
        tag("p.lead", prose(verdict.headline)),
        None if by_the_gate else tag("p", UNCONFIRMED),
        tag("ul", *(tag("li", prose(finding.text)) for finding in report.findings)),
        tag("p.muted", prose(" ".join(report.facts()))),
    )


def figures(report: view.Report, run: Run) -> Html:
    comparison = report.verdict.comparison
    was = f", was {comparison.before}" if comparison else ""
    rate = tile("Pass rate", style.percent(run.screened.rate), f"{run.screened}{was}")
    rates = [rate] if report.has_pass_rate else []
    scores = [tile(*found) for found in score_tiles(report, run)]
    tiles, rest = (scores, rates) if report.lead_score else (rates, scores)
    if moved := change_tile(report):
        tiles.append(tile("Change", change(moved.delta, moved.measure), moved.detail))
    tiles += rest
    if comparison and report.has_pass_rate:
        tiles.append(tile("Broken cases", f"{len(comparison.broken):,}", other_counts(comparison)))
    spent = f"cost {style.money(run.spend.cost_usd)}"
    if run.unscored:
        tiles.append(tile("Not scored", f"{len(run.unscored):,}", "left out of the pass rate"))
    return tag("div.tiles", *tiles, tile("Model calls", style.amount(run.spend.calls), spent))


def prompt_diff(lines: Sequence[Line]) -> Html:
    rows = [
        tag(
            f"div.{line.kind}",
            tag("span.sign", _SIGNS[line.kind]),
            tag("span", *(tag("mark", text) if new and text else text for text, new in line.parts)),
        )
        for line in lines[:MAX_DIFF_LINES]
    ]
    rest = len(lines) - MAX_DIFF_LINES
    return tag("div.card.diff", *rows, muted(f"and {rest:,} more lines") if rest > 0 else None)


def guilty_edits(blame: Blame) -> Html:
    parts = [heading(culprits.heading(blame))]
    for edit in culprits.edits(blame):
        lines = [Line(line.kind, [(line.text, False)]) for line in edit.diff.lines]
        parts += [tag("div", prose(edit.caption)), *([prompt_diff(lines)] if lines else [])]
    return join([*parts, tag("div", prose(blame.text))])


def scores_table(scores: Sequence[ScoreRow]) -> Html:
    rows = [[s.measure.title, s.before, s.after, change(s.delta, s.measure)] for s in scores]
    return table(["", "Before", "Now", "Change"], rows, numbers=[1, 2, 3])


def shifts_table(shifts: Sequence[Shift]) -> Html:
    def name(shift: Shift) -> Html:
        if shift.column is None:
            return join([muted("Check: "), style.title(shift.name)])
        return join([muted(f"{style.title(shift.column)}: "), style.clipped(shift.name, 60)])

    def track(shift: Shift) -> Html:
        before, after = shift.before.rate or 0, shift.after.rate or 0
        return tag(
            f"div.track.{tone_of_change(shift.delta)}",
            tag("i", style=f"left:{min(before, after):.1%};width:{abs(shift.delta):.1%}"),
            tag("b", style=f"left:{before:.1%}"),
            tag("u", style=f"left:{after:.1%}"),
        )

    rows = [[name(s), track(s), str(s.before), str(s.after), change(s.delta)] for s in shifts]
    return table(["", "○ before ◆ now", "Before", "Now", "Points"], rows, numbers=[2, 3, 4])


def confusion_matrix(
    now: Counter[tuple[str, str]], before: Counter[tuple[str, str]] | None
) -> Html:
    labels = sorted({expected for expected, _ in now})
    if len(labels) > MAX_MATRIX_LABELS:
        mistakes = [[a, b, f"{times:,}"] for (a, b), times in now.most_common() if a != b]
        return table(["Expected", "Mistaken for", "Times"], mistakes[:MAX_MISTAKES], numbers=[2])
    answers = list(dict.fromkeys([*labels, *(answer for _, answer in now + (before or Counter()))]))
    most = max(now.values())

    def cell(expected: str, answer: str) -> Html:
        times = now[expected, answer]
        was = times if before is None else before[expected, answer]
        return tag(
            f"div.cell.{'good' if expected == answer else 'bad'}",
            f"{times:,}" if times or was else muted("·"),
            tag("small", f" ({was:,})") if was != times else None,
            style=f"--share:{0.12 + 0.4 * times / most if times else 0:.0%}",
        )

    rows = [[label, *(cell(label, answer) for answer in answers)] for label in labels]
    return tag("div.matrix", table(["Expected ↓ Answered →", *answers], rows))


def case_card(
    report: view.Report, run: Run, listing: Listing, found: CaseChange, at: Address
) -> Html:
    case = report.cases.get(found.id)
    if listing.score:
        sides = _scored_sides(found, listing.score)
    else:
        sides = [_side("Before", found.before, run), _side("Now", found.after, run)]
    return tag(
        f"div.card.case.{_TONES[listing.kind]}",
        tag(
            "div.row",
            tag("b", at.on("cases", case=found.id).link(found.id)),
            pill("Must pass", "wary") if case and case.must_pass else None,
            *(pill(style.clipped(value, 40)) for value in (case.slices.values() if case else ())),
            muted(dotted(listing.record_of(found), None if found.confirmed else "not asked again")),
        ),
        verbatim(run.input_of(case)) if case else None,
        tag("div.sides", *sides),
    )


def _side(name: str, sample: Sample, run: Run) -> Html:
    word, tone = ("passed", "good") if sample.passed else ("failed", "bad")
    word = word if sample.scored else "not scored"
    return _answer_box(name, word, tone, sample, why_it_failed(sample, run))


def _scored_sides(found: CaseChange, shift: ScoreShift) -> list[Html]:
    def grade(score: Score | None) -> str:
        value = score.value if score else None
        return "not scored" if value is None else f"scored {style.score(value)}"

    old, new = (side.scores.get(shift.name) for side in (found.before, found.after))
    before, after = (
        ("preferred", "not preferred") if shift.is_preference else (grade(old), grade(new))
    )
    return [
        _answer_box("Before", before, "good", found.before, None),
        _answer_box("Now", after, "bad", found.after, new.reason if new else None),
    ]


def _answer_box(name: str, result: str, tone: str, sample: Sample, why: str | None) -> Html:
    return tag(
        "div.side",
        tag("div", muted(f"{name}: "), tag(f"span.delta.{tone}", result)),
        answer(answer_of(sample)),
        tag("div.why", verbatim(why)) if why else None,
    )
