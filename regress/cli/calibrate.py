"""`regress calibrate`."""

from argparse import Namespace
from dataclasses import replace
from typing import Any, NamedTuple

from regress.answers.output import read_field
from regress.api.options import RunOptions
from regress.api.project import cache_folder, open_suite
from regress.calibrate.agreement import find_best_agreement, measure_agreement
from regress.calibrate.checklists import Labels, read_checklist_labels
from regress.calibrate.labels import read_labels, read_rating, read_rows
from regress.checks.checklist import Checklist
from regress.checks.judge import Judge
from regress.checks.pairwise import Pairwise
from regress.console import Console
from regress.engine.arm import Arm, ask_suite
from regress.engine.runtime import Runtime, with_session
from regress.engine.sampler import Sampler
from regress.files.access import FolderFiles
from regress.history.lineage import local_lineage
from regress.records.base import as_text
from regress.records.case import Case, Sample, Score
from regress.records.errors import CannotEvaluateError, UsageError
from regress.records.gate import MAX_UNSCORED
from regress.records.items import item_of
from regress.records.target import PASS_SCORE, Target
from regress.records.verdict import Count, quoted
from regress.records.words import plural
from regress.report.text.style import clip, percent
from regress.stats.intervals import wilson_interval
from regress.targets.session import Session

MAX_DISAGREEMENTS = 10


class Labelled(NamedTuple):
    """An output, or one item of its checklist, with the team's label and the judge's score."""

    row: Case
    label: bool | None
    score: Score
    item: str | None = None


def main(arguments: Namespace, env: dict[str, str], console: Console) -> int:
    files, name = FolderFiles(arguments.file.parent), arguments.file.name
    wanted = {arguments.label_column: "--label-column"}
    judge: Judge | Checklist | None = None
    if column := arguments.score_column:
        rows = read_rows(files, name, wanted | {column: "--score-column"})
        labels = read_labels(rows, arguments.label_column, files.show(name))
        scores = [
            Score(passed=False, value=read_rating(row, column, files.show(name))) for row in rows
        ]
        labelled = list(map(Labelled, rows, labels, scores))
    else:
        labelled, judge = _ask_judge(arguments, env, console, wanted)
    # An item passes or fails, which is a score of 1 or 0.
    has_scale = not isinstance(judge, Checklist)
    usual = judge.pass_score if isinstance(judge, Judge) else PASS_SCORE
    pass_score = (arguments.pass_score or usual) if has_scale else 1

    known = [
        (each, each.label, each.score.value)
        for each in labelled
        if each.label is not None and each.score.value is not None
    ]
    if not known:
        raise CannotEvaluateError(
            f"No row of {files.show(name)} has both a label and a score. "
            "Check --label-column and the other column flags."
        )
    truth, values = [label for _, label, _ in known], [value for _, _, value in known]
    found, best = (
        measure_agreement(truth, values, pass_score),
        find_best_agreement(truth, values, pass_score),
    )
    wrong = [
        {
            "case": as_text(each.row.get("id")) or each.row.id,
            **({"item": each.item} if each.item else {}),
            "label": label,
            "score": value,
            "reason": each.score.reason,
        }
        for each, label, value in sorted(known, key=lambda k: -abs(k[2] - pass_score + 0.5))
        if label != (value >= pass_score)
    ]
    rates = {
        "agreement": found.agreed,
        "false_pass_rate": found.false_passes,
        "false_fail_rate": found.false_fails,
    }
    result: dict[str, Any] = {
        "outputs": len({each.row.id for each, _, _ in known}),
        "labels": len(known),
        "left_out": len(labelled) - len(known),
        "pass_score": pass_score if has_scale else None,
        "kappa": found.kappa,
        **{key: count.rate for key, count in rates.items()},
        **{
            f"{key}_interval": wilson_interval(count.passed, count.total)
            for key, count in rates.items()
        },
        "best_pass_score": best.pass_score if has_scale else None,
        "best_kappa": best.kappa if has_scale else None,
        "disagreements": wrong,
    }
    if arguments.json:
        console.show_json(result)
    else:
        console.show(_render(result, *rates.values()))
    return 0


def _ask_judge(
    arguments: Namespace, env: dict[str, str], console: Console, wanted: dict[str, str]
) -> tuple[list[Labelled], Judge | Checklist]:
    """Asks the suite's judge about each labelled row. Also returns that judge."""
    project, suite = open_suite(RunOptions.from_arguments(vars(arguments)), env, console)
    store = project.store()
    suite = suite.with_judges(local_lineage(store, suite.name).load_nearest(good=True))
    every = [check for check in suite.checks if isinstance(check, Judge | Checklist)]
    judges = [check for check in every if arguments.check in (None, check.name)]
    if len(judges) != 1:
        names = ", ".join(check.name for check in every) or "none"
        problem = f"Name one judge with --check. The suite's judges are: {names}."
        if any(isinstance(check, Pairwise) for check in suite.checks):
            problem += " A pairwise check scores no single output, so labels cannot measure it."
        raise UsageError(problem)
    judge = judges[0].model_copy(update={"negate": False})
    if isinstance(judge, Checklist) and arguments.pass_score:
        raise UsageError("A checklist's items pass or fail, with no score. Remove --pass-score.")
    wanted |= dict.fromkeys([*suite.input_columns, *judge.columns()], f"The check `{judge.name}`")
    files, name = FolderFiles(arguments.file.parent), arguments.file.name
    rows = read_rows(files, name, wanted | {arguments.output_column: "--output-column"})
    column, place = arguments.label_column, files.show(name)
    labels: list[Labels]
    if isinstance(judge, Checklist):
        labels = read_checklist_labels(rows, column, judge, place)
    else:
        labels = [{} if x is None else {None: x} for x in read_labels(rows, column, place)]
    only_judge = replace(suite, target=Target(kind="recorded"), checks=[judge])

    async def work(session: Session) -> tuple[dict[str, Sample], list[Labelled]]:
        scored: dict[str, Sample] = {}
        sampler = Sampler(only_judge, session, console)
        arm = Arm("labelled outputs", only_judge.target, ask_suite(only_judge, session))
        checks = [judge.model_copy(update={"field": None})]

        async def grade(row: Case) -> None:
            answer = _judged_part(as_text(row.get(arguments.output_column)), judge.field)
            scored[row.id] = await sampler.score(Sample(output=answer), arm, row, checks, 0)

        labelled = [row for row, label in zip(rows, labels, strict=True) if label]
        await sampler.each(f"Asking the judge, {judge.model}", labelled, grade)
        pairs = zip(rows, labels, strict=True)
        return scored, [
            each
            for row, own in pairs
            for each in _pair_with_scores(row, own, scored.get(row.id, Sample()), judge, session)
        ]

    runtime = Runtime(env, console, cache_folder(env, store), secrets=console.secrets)
    scored, labelled = with_session(only_judge, runtime, work)
    errors = [sample.error for sample in scored.values() if sample.error]
    if len(errors) > MAX_UNSCORED * len(scored):
        raise CannotEvaluateError(
            f"{len(errors):,} of {plural(len(scored), 'row')} could not be scored ({errors[0]})."
        )
    return labelled, judge


def _pair_with_scores(
    row: Case, labels: Labels, sample: Sample, judge: Judge | Checklist, session: Session
) -> list[Labelled]:
    if not (labels and sample.scores):
        return [Labelled(row, None, Score(passed=False))] * max(len(labels), 1)
    if isinstance(judge, Judge):
        return [Labelled(row, labels[None], sample.scores[judge.name])]
    names = {item.written: judge.name_of(item, session) for item in judge.items_of(row)}
    found = []
    for item, label in labels.items():
        # A whole answer's score is that of its first failed item, if it has one.
        name = names[item] if item else min(names.values(), key=lambda n: sample.scores[n].passed)
        mark = sample.scores[name]
        score = Score(passed=mark.passed, value=int(mark.passed), reason=mark.reason)
        found.append(
            Labelled(row, label, score, item_of(name) if item or not mark.passed else None)
        )
    return found


def _judged_part(output: str, field: str | None) -> str:
    """Returns the field that the judge reads. A row may hold the whole JSON, or just that field."""
    try:
        return as_text(read_field(output, field)) if field else output
    except (ValueError, LookupError):
        return output


def _render(result: dict[str, Any], agreed: Count, passes: Count, fails: Count) -> list[str]:
    def rate(count: Count) -> str:
        low, high = map(percent, wilson_interval(count.passed, count.total))
        return f"{percent(count.rate)} ({count}; 95% interval {low} to {high})"

    def kappa(value: float | None) -> str:
        return "undefined" if value is None else f"{value:.2f}"

    wrong, left_out = result["disagreements"], result["left_out"]
    labels, has_scale = plural(result["labels"], "label"), result["pass_score"] is not None
    best = f"  Best pass_score  {result['best_pass_score']} (kappa {kappa(result['best_kappa'])})"

    def disagreement(case: dict[str, Any]) -> str:
        judged = (
            f"scored {case['score']:g}" if has_scale else "passed" if case["score"] else "failed"
        )
        item = f" on {quoted(clip(case['item'], 100))}" if "item" in case else ""
        return (
            f"  {clip(case['case'], 40)}: labelled {'good' if case['label'] else 'bad'}, "
            f"{judged}{item}. {clip(case['reason'] or '', 100)}"
        ).rstrip()

    scale = f", passing at {result['pass_score']}" if has_scale else ""
    order = ", the largest first" if has_scale else ""
    return [
        f"The judge, compared with your {labels}{scale}:",
        f"  Agreement        {rate(agreed)}",
        f"  Cohen's kappa    {kappa(result['kappa'])} (0 is chance, 1 is perfect)",
        f"  False passes     {rate(passes)} of the answers that you labelled bad",
        f"  False fails      {rate(fails)} of the answers that you labelled good",
        *([best] if has_scale else []),
        *([f"  Left out         {left_out:,} with no label or no score"] if left_out else []),
        *(["", f"Disagreements ({len(wrong):,}){order}:"] if wrong else []),
        *map(disagreement, wrong[:MAX_DISAGREEMENTS]),
    ]
