"""A verdict with its run, and what every view says of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from urllib.parse import urlencode

from regress.records.case import CaseResult
from regress.records.drafted import MODEL_DRAFTED
from regress.records.run import Origin, Run
from regress.records.summary import Summary, summarize
from regress.records.verdict import (
    Blame,
    Comparison,
    Finding,
    ScoreShift,
    Verdict,
    note,
    quoted,
)
from regress.records.words import joined, plural, points
from regress.report import average, culprits, labels, listings, measures
from regress.report.opening import write_opening
from regress.report.text import diff, names, style
from regress.verdict.attribution import THIS_CHANGE
from regress.verdict.sentences import score_in_brief, sentence

MAX_ID_CHARACTERS = 48
METHOD_HEADING = "How this was measured"
_METHODS = {
    "confirmed": "The cases in doubt were retested.",
    "screened": "No case needed a retest.",
    "stored": "The old version was not retested, so its stored answers were used.",
    "plain": "The limits were applied as they stand, with no retest and no allowance for noise.",
    "cut_short": "The retest was not finished, as the budget ran out.",
}


@dataclass(frozen=True)
class Report:
    suite: str
    verdict: Verdict
    # None when nothing was evaluated.
    run: Run | None = None
    # The runs that led up to it, oldest first.
    trend: Sequence[Summary] = ()
    links: dict[str, str] = field(default_factory=dict)
    chart_url: str | None = None
    # Where the patch that undoes the guilty edits was written.
    fix_path: str | None = None
    # The command that reproduces a red verdict at a desk.
    command: str | None = None
    # The run that it was compared with, for the edit and for the old mistakes.
    baseline: Run | None = None

    @property
    def blame(self) -> Blame | None:
        """The result of the search for the guilty edit, or None if it names no edit."""
        blame = self.verdict.blame
        return blame if blame and blame.culprits else None

    @property
    def findings(self) -> list[Finding]:
        """The findings that the headline does not already state.

        Advice, and what other wordings showed, come first so that they are never cut off.
        """
        rest = (f for f in self.all_findings if not f.is_headline)
        return sorted(rest, key=lambda finding: not (finding.is_reason or finding.is_advice))

    @property
    def opening(self) -> list[str]:
        """What broke, why, and what to do. Every view begins with these, the headline first."""
        return write_opening(self.verdict, self.run, has_patch=bool(self.fix_path))

    @property
    def open_findings(self) -> list[Finding]:
        """The findings that no view folds: other alarms, advice, and what went untested."""
        return [f for f in self.findings if not (f.folded_as or f.is_reason)]

    @property
    def method_notes(self) -> list[str]:
        """The sentences on how the verdict was reached, which views fold or put last."""
        # Once an edit is proven guilty, it no longer matters which wordings could be tried.
        folded = [
            f.text
            for f in self.findings
            if (f.folded_as or f.is_reason) and not (f.folded_as == "wordings" and self.blame)
        ]
        facts, comparison = self.facts(), self.verdict.comparison
        if comparison and any(joined(comparison.changes) in said for said in self.opening[1:]):
            facts = [fact for fact in facts if fact != self._what_changed(comparison)]
        return folded + facts

    @property
    def all_findings(self) -> list[Finding]:
        blame = self.verdict.blame
        return self.verdict.findings + ([note(blame.text)] if blame and not blame.culprits else [])

    def without_advice(self) -> "Report":
        findings = [finding for finding in self.verdict.findings if not finding.is_advice]
        return replace(self, verdict=self.verdict.model_copy(update={"findings": findings}))

    def noting(self, finding: Finding) -> "Report":
        findings = [*self.verdict.findings, finding]
        return replace(self, verdict=self.verdict.model_copy(update={"findings": findings}))

    @property
    def is_doubtful(self) -> bool:
        """Whether it passes although it is too close to call."""
        return any(f.is_headline and f.level == "note" for f in self.verdict.findings)

    @property
    def icon(self) -> str:
        return "❔" if self.is_doubtful else style.STATUS_ICONS[self.verdict.status]

    @property
    def is_inherited(self) -> bool:
        return self.verdict.red_since is not None

    @cached_property
    def has_pass_rate(self) -> bool:
        comparison = self.verdict.comparison
        some_failed_before = comparison and comparison.before.passed < comparison.before.total
        return bool(self.run is None or measures.has_pass_rate(self.run) or some_failed_before)

    @property
    def scores(self) -> list[ScoreShift]:
        return self.verdict.comparison.scores if self.verdict.comparison else []

    def findings_on(self, score: ScoreShift) -> list[Finding]:
        return [f for f in self.verdict.findings if f.check == score.name]

    @cached_property
    def lead_score(self) -> ScoreShift | None:
        """The score that the figures are about. With None, they are about the pass rate."""
        for score in self.scores:
            if any(finding.is_headline for finding in self.findings_on(score)):
                return score
        return None if self.has_pass_rate else next(iter(self.scores), None)

    def lead_score_in(self, comparison: Comparison) -> ScoreShift | None:
        name = self.lead_score.name if self.lead_score else None
        return next((score for score in comparison.scores if score.name == name), None)

    @property
    def losses(self) -> list[listings.Listing]:
        if (comparison := self.verdict.comparison) is None:
            return []
        own = listings.list_losses(comparison, self.lead_score, is_inherited=self.is_inherited)
        if (whole := self.verdict.drifted) is None:
            return own
        lead = self.lead_score_in(whole)
        found = listings.list_losses(whole, lead, is_inherited=self.is_inherited, is_drift=True)
        # This change may also have lost a case that the long-term baseline did not pass.
        shown = {change.id for listing in found for change in listing.changes}
        return found + [one for one in own if not shown.issuperset(c.id for c in one.changes)]

    @property
    def other_changes(self) -> list[listings.Listing]:
        return (
            listings.list_other_changes(self.verdict.comparison) if self.verdict.comparison else []
        )

    @cached_property
    def summary(self) -> Summary | None:
        return summarize(self.run) if self.run else None

    @cached_property
    def cases(self) -> dict[str, CaseResult]:
        return {case.id: case for case in self.run.cases} if self.run else {}

    @cached_property
    def short_ids(self) -> dict[str, str]:
        return names.short_ids(self.cases, MAX_ID_CHARACTERS)

    def mark(self, case_id: str) -> str:
        """Returns what follows a case's id in plain text: that a model drafted it, or nothing."""
        return f" ({MODEL_DRAFTED})" if self.cases[case_id].drafted else ""

    @cached_property
    def breakdowns(self) -> list[labels.Breakdown]:
        if self.run is None or not self.has_pass_rate:
            return []
        comparison = self.verdict.comparison
        return labels.find_breakdowns(self.run, comparison, self.baseline if comparison else None)

    @cached_property
    def edit(self) -> diff.Diff | None:
        """How the prompt and the settings differ. Of code, a run holds only a fingerprint."""
        if not (self.run and self.baseline):
            return None
        old = self.baseline.target.model_copy(update={"sources": self.run.target.sources})
        return diff.of_targets(old, self.run.target) or None

    @property
    def further_edit(self) -> diff.Diff | None:
        """The edit, unless the guilty lines already show all of it."""
        is_shown = self.edit and self.blame and culprits.covers(self.blame, self.edit)
        return None if is_shown else self.edit

    @property
    def has_guilty_lines(self) -> bool:
        return bool(self.blame and any(c.now or c.was for c in self.blame.culprits))

    @property
    def leads_with_edit(self) -> bool:
        """Whether the edit is the best clue to an alarm that a view has."""
        is_alarm = self.verdict.status in ("warn", "fail") and not self.verdict.is_about_drift
        return bool(self.edit) and is_alarm and not self.has_guilty_lines

    @property
    def _spans_commits(self) -> bool:
        """Whether the run's own comparison includes the losses of earlier commits."""
        broken = self.verdict.comparison.broken if self.verdict.comparison else []
        return any(case.broken_by not in (None, THIS_CHANGE) for case in broken)

    @property
    def edit_heading(self) -> str:
        if self.is_inherited or self._spans_commits:
            return "The edits since the last good run"
        if self.verdict.is_about_drift:
            return "The latest edit"
        return "The whole edit" if self.has_guilty_lines else "The edit"

    @property
    def all_links(self) -> dict[str, str]:
        """Links to the run's pull request and commit, followed by `links`."""
        origin, found = self.run.origin if self.run else Origin(), {}
        if origin.repository_url and origin.pr:
            found["Pull request"] = f"{origin.repository_url}/pull/{origin.pr}"
        if origin.repository_url and origin.commit:
            found["Commit"] = f"{origin.repository_url}/commit/{origin.commit}"
        found |= self.links
        return {name: url for name, url in found.items() if url.startswith(("https://", "http://"))}

    def facts(self) -> list[str]:
        """Lists the figures behind the headline, with users' text between backticks."""
        run, comparison = self.run, self.verdict.comparison
        if run is None or not run.cases:
            return []
        if comparison is None:
            is_said = not any(finding.is_headline for finding in self.verdict.findings)
            if is_said or self.verdict.status == "error" or not self.has_pass_rate:
                return []
            return [f"{run.screened} pass ({style.percent(run.screened.rate)})."]
        facts: list[str] = []
        # For drift, earlier releases stored only the latest change's figures, which prove nothing.
        lead = self.verdict.drifted if self.verdict.is_about_drift else comparison
        if lead and (self.lead_score or self.has_pass_rate) and not run.partial:
            facts += filter(None, [self._change(lead), _METHODS.get(lead.method)])
        if comparison.changes:
            facts.append(self._what_changed(comparison))
        facts += self._cases_compared(run)
        if self.has_pass_rate and self.lead_score:
            facts.append(f"Passing: {comparison.before} before, {comparison.after} now.")
        elif self.has_pass_rate and not run.partial:
            facts += self._pass_rate_facts(run, comparison)
        return facts

    def _what_changed(self, comparison: Comparison) -> str:
        label = "What changed since then" if self.is_inherited else "What changed"
        return f"{label}: {joined(comparison.changes)}."

    def _cases_compared(self, run: Run) -> list[str]:
        facts = []
        if self.baseline and not run.partial and len(self.baseline.cases) < len(run.cases):
            sizes = f"from {len(self.baseline.cases):,} to {len(run.cases):,} cases"
            facts.append(
                f"The golden set grew {sizes}, and both sides are counted on the same ones."
            )
        if run.unscored:
            scored = len(run.cases) - len(run.unscored)
            facts.append(f"{scored:,} of {plural(len(run.cases), 'case')} could be scored.")
        return facts

    def _change(self, comparison: Comparison) -> str:
        """Gives the best estimate of the change, unless the loss is one that it cannot show."""
        since = " since the last good run" if self.is_inherited or self._spans_commits else ""
        if self.verdict.drifted:
            since = " since the long-term baseline"
        if score := self.lead_score_in(comparison):
            test = f" ({style.chance(score.p_value)})" if score.delta < 0 else ""
            if score.is_preference:
                return sentence(score_in_brief(score) + since + test)
            size = measures.measure_of(score).change(score.delta)
            return f"The mean score of {quoted(score.name)} changed by {size}{since}{test}."
        is_hidden = any(case.failed_before for case in comparison.broken)
        if is_hidden and not round(comparison.delta, 3):
            return ""
        low, high = comparison.interval
        notes = [f"95% interval {style.signed(low)} to {style.signed(high)}"]
        if comparison.p_value and comparison.delta < 0:
            # With few cases the approximate interval is too wide, and would deny the exact test.
            is_denied = comparison.p_value < 0.025 and high >= 0
            notes = [*([] if is_denied else notes), style.chance(comparison.p_value)]
        subject = "The share of cases that pass every check" if is_hidden else "The pass rate"
        size = f"{style.signed(comparison.delta)} points{since}"
        return f"{subject} changed by {size} ({', '.join(notes)})."

    def _pass_rate_facts(self, run: Run, comparison: Comparison) -> list[str]:
        facts, drift = [], self.verdict.drift
        # What a suite could have missed matters only if it found no drop.
        has_dropped = self.verdict.status == "fail" or bool(
            self.verdict.status == "warn" and self.losses
        )
        if not has_dropped and comparison.detectable_drop:
            facts.append(
                "This suite can detect a drop of about "
                f"{points(comparison.detectable_drop)} or more."
            )
        elif not has_dropped and comparison.method != "plain":
            facts.append("This suite has too few cases to prove a drop from these answers.")
        summary = self.summary or summarize(run)
        # With no earlier runs at hand, only the recorded average is known.
        usual = average.as_recorded(drift, run.screened.rate)
        usual = average.of(summary, self.trend) if usual and self.trend else usual
        if drift and usual and usual.runs > 1:
            facts.append(f"This run is {usual.in_words()}.")
            averaged = average.list_averaged(summary, self.trend)
            if average.describe_golden_set_change(summary, averaged):
                facts.append("That average includes runs on another golden set.")
            if drift.anchor_delta is not None and not self.verdict.drifted:
                change = style.signed(drift.anchor_delta)
                facts.append(f"The change since the long-term baseline is {change} points.")
        return facts

    def spend(self) -> str:
        if self.run is None:
            return ""
        spend = self.run.spend
        cached = f", {spend.cached:,} from the cache" if spend.cached else ""
        cost = f"cost {style.money(spend.cost_usd)}"
        if spend.cached_tokens:
            saved = f", saving {style.money(spend.saved_usd)}" if (spend.saved_usd or 0) > 0 else ""
            cost += f" ({spend.cached_tokens:,} tokens read from the provider's cache{saved})"
        return f"{plural(spend.calls, 'call')}{cached}, {cost}, {spend.seconds:.1f} s"


def build_error_report(suite: str, message: str) -> Report:
    """Builds the report of a run that could not be evaluated.

    The message may quote a file or a provider, so all of it is marked as a user's text.
    """
    first, *rest = message.splitlines() or [""]
    findings = [note(quoted(line, 600)) for line in rest[:20]]
    headline = f"Could not evaluate: {quoted(first, 600)}"
    return Report(suite, Verdict(status="error", headline=headline, findings=findings))


def build_dashboard_link(dashboard_url: str, run: Run) -> str:
    comparison = run.verdict.comparison
    query = {"suite": run.suite, "run": run.run_id}
    query |= {"baseline": comparison.baseline_run_id} if comparison else {}
    return f"{dashboard_url.rstrip('/')}/compare?{urlencode(query)}"
