"""Runs of a realistic size, made without asking a model. The gate itself judges them."""

from datetime import UTC, datetime
from itertools import product
from random import Random

from regress.gate.stored import compare_stored
from regress.records.case import CaseResult, Sample, Score
from regress.records.run import Fingerprints, Run
from regress.records.target import CheckRecord, Prompt, Target
from regress.records.verdict import Verdict

LONG = "".join(
    f"Step {n}: open the account page, and check that entry {n * 7} is as you expect.\n"
    for n in range(60)
)
INTENTS = [
    f"{thing}_{trouble}"
    for thing, trouble in product(
        ["card", "transfer", "top_up", "cash_withdrawal", "direct_debit", "refund", "pin"],
        [
            "arrival",
            "declined",
            "failed",
            "pending",
            "fee_charged",
            "not_recognised",
            "limits",
            "reverted",
            "timing",
            "wrong_exchange_rate",
            "not_updated_after_cheque_deposit",
        ],
    )
]


def made_run(run_id, cases, checks=(), system="Answer briefly.", **target):
    defaults = {"kind": "model", "model": "small", "prompt_path": "prompt.md"}
    made = Target(**{"prompt": Prompt(system_prompt=system), **defaults, **target})
    return Run(
        run_id=run_id,
        suite="support",
        created_at=datetime(2026, 1, 5, tzinfo=UTC),
        verdict=Verdict(status="pass", headline="The first run."),
        fingerprints=Fingerprints(target=made.fingerprint),
        target=made,
        checks=list(checks),
        columns=["input"],
        input_columns=["input"],
        cases=cases,
    )


def made_case(case_id, values, *samples, slices=None):
    case = CaseResult(id=case_id, values=values, samples=list(samples), slices=slices or {})
    case.fingerprint = case.fingerprint_of(["input"])
    return case


def scored(output, check, passed, **score):
    scores = {check: Score(passed=passed, **score)}
    return Sample(passed=passed, output=output, scores=scores, latency_ms=250)


def judged(base, run):
    run.verdict = compare_stored(base, run)
    return base, run


def intents(size=500, *, sliced=False):
    """Two models on 77 labels. The second makes many more mistakes."""
    check = CheckRecord(name="intent", type="equals", settings={"expected": "{{ intent }}"})

    def run(model, share_wrong):
        cases = []
        for n in range(size):
            label, dice = INTENTS[n % 77], Random(n)
            is_wrong = dice.random() < share_wrong or Random(f"{model}{n}").random() < 0.03
            said = INTENTS[(n + dice.randint(1, 3)) % 77] if is_wrong else label
            values = {"input": f"Can you help with my {label.replace('_', ' ')}? ({n})"}
            sample = scored(said, "intent", not is_wrong, expected=label, actual=said)
            slices = {"intent": label} if sliced else {}
            cases.append(made_case(f"q{n}", values | {"intent": label}, sample, slices=slices))
        return made_run(f"run-{model}", cases, [check], model=model)

    return judged(run("large", 0.1), run("small", 0.3))
