"""`regress trial`."""

from argparse import Namespace
from itertools import product
from pathlib import Path

from regress.api.options import RunOptions
from regress.api.project import cache_folder, open_suite, with_sampling_options
from regress.cli.common import shown_path
from regress.console import Console
from regress.engine.runtime import Runtime
from regress.masking import masked
from regress.records.errors import UsageError
from regress.records.formats import REPORT, encode
from regress.records.trial import TRIAL, TRIALS_FOLDER
from regress.records.verdict import Finding, note, quoted
from regress.report.text import style
from regress.suite.suite import Suite
from regress.trial.run import run_trial
from regress.trial.views import page, text


def main(arguments: Namespace, env: dict[str, str], console: Console) -> int:
    if not (arguments.models or arguments.prompts):
        raise UsageError("Name what to try, as in `regress trial --model A --model B`.")
    options = RunOptions.from_arguments(vars(arguments))
    project, suite = open_suite(options, env, console)
    others, notes = _load_candidates(arguments, suite, env, console)
    suite = with_sampling_options(suite, options)
    store = project.store(options.runs_dir)
    cache = None if arguments.no_cache else cache_folder(env, store)
    runtime = Runtime(env, console, cache, secrets=console.secrets)
    with project.baseline(suite, store) as baseline:
        trial = run_trial(suite, others, baseline, project.origin(), runtime)
    trial.findings += notes
    trial = masked(trial, console.secrets, cases=True)

    files = {TRIAL: encode(trial), REPORT: page.render(trial)}
    page_path = shown_path(store.write(f"{TRIALS_FOLDER}/{trial.trial_id}", files) / REPORT)
    if arguments.json:
        console.show_json(text.result(trial) | {"report_path": page_path})
    else:
        colour = style.BLUE if trial.choice else style.AMBER
        console.show([*text.render(trial), f"Report: {page_path}"], colour)
    return 0


def _load_candidates(
    arguments: Namespace, suite: Suite, env: dict[str, str], console: Console
) -> tuple[list[Suite], list[Finding]]:
    """Returns a suite for every model with every prompt, each loaded as `run` would."""

    def load(model: str | None, prompt: Path | None) -> Suite:
        options = RunOptions.from_arguments(vars(arguments) | {"model": model, "prompt": prompt})
        return open_suite(options, env, console)[1]

    models = [model.strip() for model in arguments.models or ()]
    if "" in models:
        raise UsageError("--model is empty. Give it a model's name.")
    _refuse_ignored_flags(suite, [load(model, None) for model in models], bool(arguments.prompts))
    by_target, notes = {suite.target.fingerprint: suite}, []
    for model, prompt in product(models or [None], arguments.prompts or [None]):
        other = load(model, prompt)
        if other.cases != suite.cases:
            raise UsageError(
                f"{prompt} sends other images than the suite's prompt, so they cannot share a "
                "trial. Compare them with `regress run --prompt`."
            )
        if (first := by_target.setdefault(other.target.fingerprint, other)) is not other:
            name = " with ".join(quoted(str(part)) for part in (model, prompt) if part)
            same = "the base" if first is suite else "another candidate"
            notes.append(note(f"{name} is the same as {same}, and was not tried twice."))
    if len(by_target) == 1:
        raise UsageError(
            "There is nothing to try, since that is what the suite has already. "
            "Name another --model or --prompt."
        )
    return [*by_target.values()][1:], notes


def _refuse_ignored_flags(suite: Suite, with_models: list[Suite], has_prompts: bool) -> None:
    """Raises if `--model` or `--prompt` cannot change this target.

    Otherwise every candidate would be the base again, and would be shown to be as good.
    """
    target = suite.target
    if target.is_harness:
        raise UsageError(
            "This suite runs another tool (its `harness`), which chooses its own models and "
            "prompts, so `regress trial` cannot change them. Edit that tool's config, "
            "and compare with `regress run --against main`."
        )
    if target.is_prompt:
        return
    is_ignored = all(other.target.fingerprint == target.fingerprint for other in with_models)
    if has_prompts or is_ignored:
        flag, what = ("--prompt", "prompt") if has_prompts else ("--model", "model")
        fix = f"Change its {what}, and compare with `regress run`."
        if target.is_code and not has_prompts:
            fix = "Set `observe: true` under `target`, so that its calls can go to another model."
        raise UsageError(f"{flag} has no effect on a target of type `{target.kind}`. {fix}")
