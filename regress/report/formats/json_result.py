"""The object that `--json` prints."""

from collections.abc import Sequence
from typing import Any

from regress.records.items import check_of, item_of
from regress.records.means import list_graded
from regress.records.verdict import CaseChange, Count
from regress.report.view import Report


def render(report: Report) -> dict[str, Any]:
    run, comparison = report.run, report.verdict.comparison
    return {
        "verdict": report.verdict.status,
        "causes": report.verdict.causes,
        "headline": report.verdict.headline,
        "run_id": run and run.run_id,
        "baseline_run_id": comparison and comparison.baseline_run_id,
        "cases": len(run.cases) if run else 0,
        "partial": bool(run and run.partial),
        "errors": len(run.unscored) if run else 0,
        "pass_rate": run and run.screened.rate,
        "baseline_pass_rate": comparison and comparison.before.rate,
        "delta": comparison and comparison.delta,
        "p_value": comparison and comparison.p_value,
        **{
            kind: _list_ids(report, getattr(comparison, kind, ()))
            for kind in ("broken", "fixed", "flaky", "fragile")
        },
        "drifted": _list_drifted(report),
        "drafted": [case.id for case in report.cases.values() if case.drafted],
        "checks": _check_results(report),
        "scores": _score_results(report),
        "culprits": [
            culprit.model_dump(mode="json", include={"file", "lines", "cases"})
            for culprit in (report.blame.culprits if report.blame else ())
        ],
        "fix_path": report.fix_path,
        "calls": run.spend.calls if run else 0,
        "cost_usd": run.spend.cost_usd if run else 0,
        "cached_tokens": (run and run.spend.cached_tokens) or 0,
        "findings": [f.model_dump(include={"level", "text", "cause"}) for f in report.all_findings],
    }


def _list_ids(report: Report, changes: Sequence[CaseChange]) -> list[str]:
    """Lists must-pass cases first, in the golden set's order, which noise cannot move."""
    in_order = sorted(report.cases.values(), key=lambda case: not case.must_pass)
    places = {case.id: place for place, case in enumerate(in_order)}
    return sorted((case.id for case in changes), key=lambda id_: places.get(id_, len(places)))


def _list_drifted(report: Report) -> list[dict[str, str | None]]:
    whole = report.verdict.drift.comparison if report.verdict.drift else None
    broken = whole.broken if whole else []
    commits = {case.id: case.broken_in for case in broken}
    return [{"id": id_, "commit": commits[id_]} for id_ in _list_ids(report, broken)]


def _check_results(report: Report) -> dict[str, dict[str, Any]]:
    comparison = report.verdict.comparison
    shifts = {shift.name: shift for shift in comparison.checks} if comparison else {}

    def describe(name: str, count: Count) -> dict[str, Any]:
        shift = shifts.get(name)
        return {
            "pass_rate": count.rate,
            "baseline_pass_rate": shift.before.rate if shift else None,
            "broken": list(shift.broken or ()) if shift else [],
        }

    if report.run is None:
        return {}
    results = {name: describe(name, count) for name, count in report.run.check_counts.items()}
    for name, count in report.run.item_counts.items():
        results[check_of(name)].setdefault("items", {})[item_of(name)] = describe(name, count)
    return results


def _score_results(report: Report) -> dict[str, dict[str, float | None]]:
    if report.run is None:
        return {}
    means, shifts = report.run.mean_scores, {shift.name: shift for shift in report.scores}
    results = {}
    graded = list_graded(report.run.checks, [case.samples for case in report.run.cases])
    for name in dict.fromkeys([*(check.name for check in graded), *shifts]):
        shift = shifts.get(name)
        results[name] = {
            "mean": means.get(name, shift.after if shift else None),
            "baseline_mean": shift.before if shift else None,
            "delta": shift.delta if shift else None,
            "p_value": shift.p_value if shift else None,
        }
    return results
