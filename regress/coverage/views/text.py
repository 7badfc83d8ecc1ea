"""Coverage as sentences, as lines for the terminal, and as the object that `--json` prints."""

from itertools import groupby
from typing import Any

from regress.coverage.result import Coverage, CoveredRule, Guard, State
from regress.records.drafted import MODEL_DRAFTED
from regress.records.verdict import quoted
from regress.records.words import listed, plural
from regress.report.text import style

MARKS: dict[State, str] = {
    "guarded": "✓",
    "unguarded": "✗",
    "not_tried": "?",
    "not_removable": "·",
}
NAMES: dict[State, str] = {
    "guarded": "guarded",
    "unguarded": "unguarded",
    "not_tried": "not tried",
    "not_removable": "cannot be removed",
}
LIMITS = (
    "The search stops at the first case that needs a rule, so others may need it too. "
    "An unguarded rule may still matter, on inputs that the golden set lacks."
)


def headline(coverage: Coverage) -> str:
    if not coverage.removable:
        return "The prompt has no rule that can be removed, so there is nothing to measure."
    if coverage.has_no_steady_case and not coverage.in_state("guarded"):
        return "No case passes every time with the whole prompt, so no rule could be tried."
    guarded, untried = len(coverage.in_state("guarded")), len(coverage.in_state("not_tried"))
    counts = f"{guarded:,} of {plural(coverage.removable, 'rule')}"
    said = f"{counts} {'is' if guarded == 1 else 'are'} guarded ({coverage.share:.0%})"
    if not untried:
        return f"{said}."
    return f"{said}, and {untried:,} {'was' if untried == 1 else 'were'} not tried."


def list_remarks(coverage: Coverage) -> list[str]:
    remarks = []
    if coverage.stopped:
        remarks.append(f"The search stopped early. {coverage.stopped}")
    if ids := coverage.unsteady:
        remarks.append(
            f"Left out, as they do not pass every time: {plural(len(ids), 'case')} ({listed(ids)})."
        )
    if ids := coverage.errored:
        remarks.append(f"Left out for errors: {plural(len(ids), 'case')} ({listed(ids)}).")
    if coverage.first_error and (ids or coverage.in_state("not_tried")):
        remarks.append(
            "Some requests failed, and they count for no rule. The first error was "
            f"{quoted(coverage.first_error, 200)}."
        )
    return remarks


def describe_next_step(coverage: Coverage) -> str:
    if coverage.has_no_steady_case and not coverage.first_error:
        return "Next: `regress run` shows why the cases fail, and `regress draft` writes new ones."
    if coverage.in_state("not_tried"):
        return "Next: run `regress coverage` again. It goes on from the answers that it has."
    if coverage.in_state("unguarded"):
        return "Next: `regress draft` writes cases for the unguarded rules."
    return ""


def describe_rule(covered: CoveredRule) -> str:
    if covered.guard:
        return f"Needed by {name_case(covered.guard)}"
    if covered.state == "not_removable":
        return f"Not counted, as {covered.rule.must_stay}"
    return "Not tried" if covered.state == "not_tried" else "No case was seen to need this line"


def describe_guard(guard: Guard) -> str:
    score = guard.without_rule.scores.get(guard.check)
    if failure := guard.without_rule.failure:
        harm = failure
    elif score and score.passed:
        harm = f"the case does worse on {quoted(guard.check, 200)}"
    else:
        harm = f"the case fails {quoted(guard.check, 200)}" if guard.check else "the case fails"
    return f"Without this line, {harm}."


def name_case(guard: Guard) -> str:
    name = style.clip(guard.case.id, 40)
    return f"{name} ({MODEL_DRAFTED})" if guard.is_drafted else name


def describe_spend(coverage: Coverage) -> str:
    spend = coverage.spend
    cached = f", {spend.cached:,} from the cache" if spend.cached else ""
    return f"{plural(spend.calls, 'call')}{cached}, cost {style.money(spend.cost_usd)}"


def by_file(coverage: Coverage) -> dict[str, list[CoveredRule]]:
    """Groups the rules by file, each in the order of its lines."""
    files = list(dict.fromkeys(covered.rule.file for covered in coverage.rules))
    rules = sorted(coverage.rules, key=lambda c: (files.index(c.rule.file), c.rule.lines[0]))
    return {file: list(own) for file, own in groupby(rules, lambda c: c.rule.file)}


def render(coverage: Coverage) -> list[str]:
    lines = [headline(coverage), *list_remarks(coverage)]
    for file, rules in by_file(coverage).items():
        lines += ["", file]
        width = len(str(rules[-1].rule.lines[0]))
        for covered in rules:
            rule, guard = covered.rule, covered.guard
            needs = f"  ← {name_case(guard)}" if guard else ""
            shown = style.clip(rule.text, max(92 - len(needs), 60))
            lines.append(f"  {rule.lines[0]:>{width}} {MARKS[covered.state]} {shown}{needs}")
    meanings: dict[State, str] = {
        "guarded": "guarded: the case after the arrow gets worse without it, and others may too",
        "unguarded": "unguarded: no case was seen to need this line",
        "not_tried": "not tried: it is not known whether a case needs it",
        "not_removable": "cannot be removed, and is not counted: a placeholder, block or heading",
    }
    key = [f"{MARKS[state]} {said}" for state, said in meanings.items() if coverage.in_state(state)]
    return [*lines, "", *key, "", describe_spend(coverage)]


def result(coverage: Coverage) -> dict[str, Any]:
    return {
        "headline": headline(coverage),
        "coverage": coverage.share,
        **{state: len(coverage.in_state(state)) for state in NAMES},
        "rules": [
            {
                "file": rule.file,
                "lines": list(rule.lines),
                "text": rule.text,
                "state": state,
                "guarded_by": [guard.case.id] if guard else [],
            }
            for rule, state, guard in coverage.rules
        ],
        "unsteady": coverage.unsteady,
        "errored": coverage.errored,
        "stopped": coverage.stopped and str(coverage.stopped),
        "remarks": list_remarks(coverage),
        "calls": coverage.spend.calls,
        "cached": coverage.spend.cached,
        "cost_usd": coverage.spend.cost_usd,
    }
