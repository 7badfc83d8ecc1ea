"""The panels of the Compare page: two runs' verdict, figures, edits, labels and changed cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from dashboard import run_words
from dashboard.address import Address
from dashboard.evidence import Side, draw_case_marks, draw_sides
from dashboard.markup import (
    Html,
    dotted,
    fold,
    heading,
    join,
    muted,
    note,
    pill,
    prose,
    table,
    tag,
    tile,
)
from dashboard.outcomes import pick_sample
from dashboard.run_panels import draw_change
from regress.records.case import CaseResult, Sample
from regress.records.run import Run
from regress.records.summary import Summary, summarize
from regress.records.verdict import Blame, CaseChange, Culprit, ScoreShift
from regress.records.words import plural
from regress.report import culprits
from regress.report.figures import (
    ScoreRow,
    broken_tile,
    change_tile,
    check_tiles,
    pass_rate_tile,
    score_tiles,
)
from regress.report.formats import html_labels
from regress.report.formats.html_labels import AddLinks, Linked
from regress.report.labels import Breakdown, Label, Mistake
from regress.report.listings import Listing, focus_on_broken_checks
from regress.report.shown_cases import Group
from regress.report.text import answer, names, style
from regress.report.view import Report
from regress.verdict.guards.suite_edits import SuiteEdits
from regress.verdict.guards.unscored import unscored_verdict
from regress.verdict.stored import compare_stored

MAX_OPEN_CASES = 12
UNCONFIRMED = (
    "No run compared this pair. It is compared here on stored answers, and no case was "
    "retested, so some of the difference may be noise."
)
_TRENDS = {
    "new": ("New", "bad"),
    "more": ("More", "wary"),
    "same": ("Old", "plain"),
    "fewer": ("Fewer", "good"),
    "gone": ("Gone", "good"),
}
_LISTING_TONES = {
    "broken": "bad",
    "fell": "bad",
    "fragile": "wary",
    "fixed": "good",
    "flaky": "wary",
}


@dataclass(frozen=True)
class RunPair:
    run: Run
    # None if the run has none, or if it cannot be opened.
    baseline: Run | None
    report: Report
    by_the_gate: bool

    @cached_property
    def edits(self) -> SuiteEdits | None:
        return SuiteEdits.between(self.baseline, self.run) if self.baseline else None

    @cached_property
    def old_cases(self) -> dict[str, CaseResult]:
        """The baseline's cases that were not edited since, and that both runs scored."""
        if self.baseline is None or self.edits is None:
            return {}
        same = {case.id for case in self.run.cases if case.pass_rate is not None}
        same -= set(self.edits.edited_cases)
        return {c.id: c for c in self.baseline.cases if c.id in same and c.pass_rate is not None}


def pair_runs(run: Run, baseline: Run | None, earlier: Sequence[Summary]) -> RunPair:
    """Pairs two runs under the gate's verdict, or compares them now if the gate never did.

    Raises UsageError if the two have no case in common.
    """
    verdict, stored = run.verdict, run.verdict.comparison
    by_the_gate = baseline is None or bool(stored and stored.baseline_run_id == baseline.run_id)
    if baseline and not by_the_gate:
        old = {case.id: case.samples for case in baseline.cases}
        verdict = unscored_verdict(run, old) or compare_stored(baseline, run)
    return RunPair(
        run, baseline, Report(run.suite, verdict, run, earlier, baseline=baseline), by_the_gate
    )


def draw_verdict(pair: RunPair, links: Sequence[str]) -> Html:
    report, verdict = pair.report, pair.report.verdict
    causes = ", ".join(style.cause_name(cause).lower() for cause in verdict.causes)
    brief = run_words.abridge_verdict(summarize(pair.run) if pair.by_the_gate else verdict)
    # The facts include what changed, which other views say in their opening.
    notes = [tag("li", prose(text)) for text in dict.fromkeys(report.method_notes + report.facts())]
    return tag(
        f"div.card.verdict.{brief.tone}",
        tag(
            "div.row",
            pill(*brief),
            None if pair.by_the_gate else pill("Unconfirmed", "wary"),
            muted(dotted(causes and f"Cause: {causes}", *links)),
        ),
        tag("p.lead", prose(verdict.headline)),
        None if pair.by_the_gate else tag("p", UNCONFIRMED),
        tag("ul", *(tag("li", prose(finding.text)) for finding in report.open_findings)),
        fold("How this was measured", tag("ul", *notes)) if notes else None,
    )


def draw_figures(pair: RunPair) -> Html:
    report, run, comparison = pair.report, pair.run, pair.report.verdict.comparison
    rates = [tile(*pass_rate_tile(report, run))] if report.has_pass_rate else []
    scores = [tile(*found) for found in score_tiles(report, run)]
    tiles, rest = (scores, rates) if report.lead_score else (rates, scores)
    if moved := change_tile(report):
        tiles.append(tile("Change", draw_change(moved.delta, moved.measure), moved.detail))
    tiles = [*(tile(*found) for found in check_tiles(report)), *tiles, *rest]
    if comparison and report.has_pass_rate:
        has_any = any(listing.kind == "broken" for listing in report.losses)
        jump = tag("a.whole", "See them", href="#broken") if has_any else None
        title, count, detail = broken_tile(report, comparison)
        tiles.append(tile(title, count, dotted(jump, detail)))
    if run.unscored:
        tiles.append(tile("Not scored", f"{len(run.unscored):,}", "left out of the pass rate"))
    return tag("div.tiles", *tiles, _draw_calls(run), _draw_golden_set(pair))


def _draw_calls(run: Run) -> Html | None:
    spend = run.spend
    if not (spend.calls or spend.cached):
        return None
    name = "Results from the harness" if run.target.is_harness else "Calls"
    spent = "cost unknown" if spend.cost_usd is None else f"spent {style.money(spend.cost_usd)}"
    cached = f"; {spend.cached:,} more from the cache" if spend.cached else ""
    return tile(name, style.amount(spend.calls), spent + cached)


def _draw_golden_set(pair: RunPair) -> Html | None:
    if pair.baseline is None or pair.edits is None or pair.run.partial:
        return None
    edits, was, now = pair.edits, len(pair.baseline.cases), len(pair.run.cases)
    kinds = {
        "added": edits.added_cases,
        "edited": edits.edited_cases,
        "removed": edits.removed_cases,
    }
    if not (parts := [f"{len(ids):,} {verb}" for verb, ids in kinds.items() if ids]):
        return None
    size = "" if was == now else f"{'grew' if now > was else 'shrank'} from {was:,}: "
    return tile("Golden set", plural(now, "case"), size + ", ".join(parts))


def draw_edit(baseline: Run, run: Run, report: Report) -> Html:
    old, new = baseline.target, run.target
    named = " → ".join(names.of_runs([summarize(baseline), summarize(run)]).values())
    title = heading(report.edit_heading, named)
    if "imported" in (baseline.origin.event, run.origin.event):
        return join([title, note("There is no diff, as an imported run does not hold its prompt.")])
    files = "The recorded outputs" if new.is_recorded else "The code"
    files = "The harness's files" if new.is_harness else files
    said = None
    if old.sources != new.sources:
        said = f"{files} changed. A run holds only a fingerprint, so there is no diff."
    elif (old.opaque or new.opaque) and not report.edit:
        said = "No edit was recorded, but a file that `depends_on` does not list may have changed."
    elif not report.edit:
        what = (
            f"{files} and settings" if new.is_harness else "The prompt, the model and the settings"
        )
        said = f"{what} are the same."
    edit = tag("div.card.diff", report.edit.html()) if report.edit else None
    return join([title, edit, said and note(prose(said))])


def draw_guilty_edits(pair: RunPair, blame: Blame, at: Address) -> Html:
    def edit(culprit: Culprit) -> Html:
        links = [
            at.on("cases", case=id_).link(pair.report.short_ids.get(id_, id_))
            for id_ in culprit.cases
        ]
        harmed, lines = plural(len(links), "case"), culprits.diff_of(culprit)
        are_few = len(links) <= MAX_OPEN_CASES
        named = [muted(f"harmed {harmed}:"), *links] if links and are_few else []
        return join(
            [
                tag("div.row", tag("span", prose(culprits.describe_place(culprit))), *named),
                tag("div.card.diff", lines.html()) if lines else None,
                None if are_few else fold(f"It harmed {harmed}", tag("div.row", *links)),
            ]
        )

    title = heading(culprits.heading(blame, most=None))
    return join(
        [title, *map(edit, culprits.sort_worst_first(blame)), tag("div", prose(blame.text))]
    )


def draw_scores(scores: Sequence[ScoreRow]) -> Html:
    rows = [[s.measure.title, s.before, s.after, draw_change(s.delta, s.measure)] for s in scores]
    return table(["", "Before", "Now", "Change"], rows, numbers=[1, 2, 3])


def label_key(found: Breakdown, label: str) -> str:
    """Returns the name that a label has in an address."""
    return f"{found.title}:{label}"


def describe_mistakes(mistakes: Sequence[Mistake]) -> str:
    said = plural(sum(m.now for m in mistakes), "wrong answer")
    if all(mistake.before is None for mistake in mistakes):
        return said
    return f"{said}, was {sum(m.before or 0 for m in mistakes):,}; new kinds first"


def draw_labels(pair: RunPair, found: Breakdown, at: Address, labels: Sequence[Label]) -> Html:
    return tag("div.card", html_labels.draw_labels(found, labels, _link_rows(pair, found, at)))


def draw_mistakes(
    pair: RunPair, found: Breakdown, at: Address, mistakes: Sequence[Mistake]
) -> Html:
    return tag("div.card", html_labels.draw_mistakes(mistakes, _link_rows(pair, found, at)))


def _link_rows(pair: RunPair, found: Breakdown, at: Address) -> AddLinks:
    """Returns a function that links a label, or a mistake about it, to that label's cases."""
    comparison = pair.report.verdict.comparison
    lost = "broken or excused" if comparison and comparison.fragile else "broken"

    def add_links(name: Html, row: Label | Mistake) -> Linked:
        if isinstance(row, Label):
            label, aside = row.name, muted(f"· {len(row.broken):,} {lost}") if row.broken else None
        else:
            label, aside = row.expected, pill(*_TRENDS[row.trend]) if row.trend else None
        link = at.changed(label=label_key(found, label), how=None, broken=None).link(name)
        return Linked(join([link, " ", aside]) if aside else link)

    return add_links


def draw_ways_of_failing(groups: Sequence[Group], at: Address) -> Html:
    """Draws links that narrow the list to the cases that failed in one way."""

    def choice(how: str, text: Html) -> Html:
        if how == at.get("how"):
            return tag("b", text)
        return at.changed(how=how, broken=None).link(text, "broken")

    choices = (choice(g.how, prose(f"{g.how} ({len(g.cases):,})")) for g in groups)
    return tag("div.row.ways", muted("How they failed:"), choice("", prose("Any way")), *choices)


def draw_changed_cases(
    pair: RunPair, at: Address, listing: Listing, changes: Sequence[CaseChange]
) -> Html:
    def card(change: CaseChange) -> Html:
        case = pair.report.cases.get(change.id) or CaseResult(id=change.id)
        after = focus_on_broken_checks(change.after, change)
        shown = _pair_answers(pair, case, change.before, after)
        if change.failed_before and change.checks:
            shown = _judge_by_check(shown, change.checks[0])
        if listing.score:
            shown = _add_scores(shown, listing.score)
        record = dotted(
            prose(listing.record_of(change)), None if change.confirmed else "not asked again"
        )
        return _draw_card(pair, at, case, _LISTING_TONES[listing.kind], record, shown)

    return join(map(card, changes))


def draw_failing_cases(pair: RunPair, at: Address, cases: Sequence[CaseResult]) -> Html:
    def card(case: CaseResult) -> Html:
        old = pair.old_cases.get(case.id)
        shown = _pair_answers(pair, case, pick_sample(old) if old else None, pick_sample(case))
        return _draw_card(pair, at, case, "plain", None, shown)

    return join(map(card, cases))


def _pair_answers(
    pair: RunPair, case: CaseResult, before: Sample | None, after: Sample
) -> list[Side]:
    now = Side("Now", after, pair.run, case)
    if before is None:
        return [now]
    # The old answer was scored by this run's checks, but kept or not as the baseline said.
    has_text = pair.run.has_text and (pair.baseline or pair.run).has_text
    return [Side("Before", before, pair.run.model_copy(update={"has_text": has_text}), case), now]


def _judge_by_check(shown: Sequence[Side], check: str) -> list[Side]:
    """Heads each answer with its result on the check that broke, in place of the whole case's."""
    old, new = shown
    passes = {name: score for name, score in old.sample.scores.items() if score.passed}
    old = old._replace(sample=old.sample.model_copy(update={"scores": passes}))
    return [
        old._replace(result=(f"passed {check}", "good")),
        new._replace(result=(f"failed {check}", "bad")),
    ]


def _add_scores(shown: Sequence[Side], shift: ScoreShift) -> list[Side]:
    def grade(side: Side) -> str:
        score = side.sample.scores.get(shift.name)
        value = score.value if score else None
        return "not scored" if value is None else f"scored {style.score(value)}"

    words = ("preferred", "not preferred") if shift.is_preference else map(grade, shown)
    results = zip(words, ("good", "bad"), strict=True)
    old, new = (side._replace(result=result) for side, result in zip(shown, results, strict=True))
    if shift.is_preference:
        # Its own preference was against an answer that is not shown here.
        scores = {name: score for name, score in old.sample.scores.items() if name != shift.name}
        old = old._replace(sample=old.sample.model_copy(update={"scores": scores}))
    return [old, new]


def _draw_card(
    pair: RunPair, at: Address, case: CaseResult, tone: str, record: str | None, shown: list[Side]
) -> Html:
    name = pair.report.short_ids.get(case.id, case.id)
    return tag(
        f"div.card.case.{tone}",
        tag(
            "div.row",
            tag("b", at.on("cases", case=case.id).link(name)),
            *draw_case_marks(case),
            *map(pill, case.slices.values()),
            muted(record),
        ),
        answer.of_input(case, pair.run).html() if case.values else None,
        draw_sides(shown),
    )
