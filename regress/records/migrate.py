"""Reading what earlier releases stored, so that other code sees one shape of record."""

import json
from collections.abc import Sequence
from typing import Any

from regress.records.run import Run
from regress.records.summary import Summary

MEASUREMENTS = ("latency_ms", "input_tokens", "output_tokens")
CHECKS = {"category_match": "equals", "summary_relevance": "judge"}
# `python -m src.runner` kept a judge's score as a fraction of 5, and passed it at 3.
PASSING_SCORE = 0.6


def upgrade_legacy_run(data: dict[str, Any]) -> dict[str, Any]:
    """Turns a run written by `python -m src.runner`, which has no format version, into format 1."""
    judge = {"model": data.get("judge_model")}
    return {
        "format_version": 1,
        "run_id": data["run_id"],
        "suite": "imported",
        "created_at": data["timestamp"],
        "origin": {"event": "imported"},
        "verdict": {"status": "not_evaluated", "headline": "Imported run, with no verdict."},
        "spend": {"cost_usd": data.get("cost")},
        "target": {
            "kind": "recorded",
            "prompt_path": data.get("prompt_version"),
            "model": data.get("classifier_model"),
        },
        "checks": [
            {"name": name, "type": kind, "settings": judge if kind == "judge" else {}}
            for name, kind in CHECKS.items()
        ],
        "cases": [
            {"id": result["test_case_id"], "samples": [_upgrade_legacy_sample(result)]}
            for result in data["results"]
        ],
    }


def _upgrade_legacy_sample(result: dict[str, Any]) -> dict[str, Any]:
    ours = {"test_case_id", "passed", *MEASUREMENTS, *CHECKS}
    output = {key: value for key, value in result.items() if key not in ours}
    return {
        "passed": result["passed"],
        "output": json.dumps(output, ensure_ascii=False),
        "scores": {
            name: {"passed": result[name] >= PASSING_SCORE, "value": result[name]}
            for name in CHECKS
            if result.get(name) is not None
        },
        **{key: result.get(key) for key in MEASUREMENTS},
    }


def was_experiment(run: Summary) -> bool:
    """Whether it tried other inputs than its branch's own."""
    if run.origin.trial is not None:
        return run.origin.trial
    # Release 1.0 marked an experiment only by keeping it from being a baseline.
    is_kept_out = not (run.may_be_baseline or run.unsettled)
    return run.origin.trigger.may_be_experiment and is_kept_out and run.is_evaluated


def without_experiments(oldest_first: Sequence[Summary]) -> list[Summary]:
    experiments = set()
    for run in oldest_first:
        # Release 1.0 took an experiment that was pinned to another one for the branch's own run.
        is_unmarked = run.origin.trial is None and run.origin.trigger.may_be_experiment
        is_pinned_to_one = run.baseline_run_id in experiments and not run.accepted
        if was_experiment(run) or (is_unmarked and is_pinned_to_one):
            experiments.add(run.run_id)
    return [run for run in oldest_first if run.run_id not in experiments]


def has_earlier_job(run: Summary | Run, other: Summary) -> bool:
    """Orders runs that do not store the commits that followed them, as in release 1.0."""
    return run.origin.commit != other.origin.commit and 0 < run.origin.job_id < other.origin.job_id
