"""`regress coverage`."""

import re
from argparse import Namespace
from asyncio import CancelledError

from regress.api.options import RunOptions
from regress.api.project import cache_folder, open_suite, with_sampling_options
from regress.cli.common import shown_path
from regress.console import Console
from regress.coverage.measure import Measurement
from regress.coverage.result import Coverage, CoveredRule
from regress.coverage.search import estimate_answers
from regress.coverage.views import page, text
from regress.engine.estimate import describe_cost, estimate_pass
from regress.engine.runtime import Runtime, with_session
from regress.engine.sampler import Sampler
from regress.engine.variants.prompt_rules import PromptRules
from regress.history.lineage import local_lineage
from regress.masking import masked
from regress.records.case import Case
from regress.records.errors import BudgetSpentError, CannotEvaluateError, RegressError, UsageError
from regress.records.formats import REPORT
from regress.records.items import check_of
from regress.records.run import Origin
from regress.records.words import plural
from regress.report.text import style
from regress.secrets import Secrets
from regress.store.folder import FolderStore
from regress.suite.suite import Suite
from regress.targets.session import Session


def main(arguments: Namespace, env: dict[str, str], console: Console) -> int:
    if "*" in str(arguments.config):
        raise UsageError("`regress coverage` takes one suite at a time. Give --config its path.")
    options = RunOptions.from_arguments(vars(arguments))
    project, suite = open_suite(options, env, console)
    store = project.store(options.runs_dir)
    stored = local_lineage(store, suite.name).load_nearest(good=False)
    suite = with_sampling_options(suite, options).with_judges(stored)
    prompt = PromptRules(suite, project.path_in_repository)

    async def work(session: Session) -> Coverage:
        console.say(_describe_estimate(suite, prompt))
        sampler = Sampler(suite, session, console)
        measurement = Measurement(prompt, sampler, None if options.no_cache else stored)
        try:
            return await measurement.run()
        except CancelledError:
            return measurement.result(RegressError("It was interrupted."))

    cache = None if options.no_cache else cache_folder(env, store)
    found = with_session(suite, Runtime(env, console, cache, secrets=console.secrets), work)
    coverage = _prepare_to_show(found, console.secrets, suite.config.store_text)
    sources = {file: console.secrets.hide(source) for file, source in prompt.files.items()}
    path = _write_page(store, suite, coverage, sources)

    is_too_low = arguments.min is not None and coverage.share < arguments.min
    if arguments.json:
        console.show_json(text.result(coverage) | {"report_path": path})
    else:
        closing = [f"Page: {path}", text.describe_next_step(coverage)]
        if is_too_low:
            closing.insert(0, f"That is below --min ({arguments.min * 100:g}%).")
        colour = style.VERMILION if is_too_low else style.BLUE
        console.show([*text.render(coverage), *filter(None, closing)], colour)
    if _has_failed(coverage):
        return CannotEvaluateError.exit_code
    return 1 if is_too_low else 0


def _has_failed(coverage: Coverage) -> bool:
    """Whether an outage or an interruption kept rules from being tried. A budget is a choice."""
    if coverage.stopped:
        return not isinstance(coverage.stopped, BudgetSpentError)
    return bool(coverage.errored and coverage.in_state("not_tried"))


def _describe_estimate(suite: Suite, prompt: PromptRules) -> str:
    rules, cases = sum(not rule.must_stay for rule in prompt.rules), len(suite.cases)
    calls, cost = estimate_pass(suite)
    passes = estimate_answers(rules, cases) / cases
    return (
        f"Trying {plural(rules, 'rule')} on {plural(cases, 'case')} takes about "
        f"{plural(round(calls * passes), 'call')}; "
        f"{describe_cost(cost and cost * passes, suite)}. "
        "Answers that are in the cache cost nothing."
    )


def _prepare_to_show(coverage: Coverage, secrets: Secrets, store_text: bool) -> Coverage:
    """Hides secrets, and leaves out the cases' and the answers' text if it must not be stored."""

    def prepare(covered: CoveredRule) -> CoveredRule:
        rule, state, guard = covered
        if guard and not store_text:
            guard = guard._replace(
                case=Case(id=guard.case.id),
                check=check_of(guard.check),
                with_rule=guard.with_rule.without_text(),
                without_rule=guard.without_rule.without_text(),
            )
        return CoveredRule(rule._replace(text=secrets.hide(rule.text)), state, guard)

    return masked(coverage._replace(rules=list(map(prepare, coverage.rules))), secrets, cases=True)


def _write_page(
    store: FolderStore, suite: Suite, coverage: Coverage, sources: dict[str, str]
) -> str:
    """Replaces the suite's page, and returns its path."""
    run = suite.blank_run(Origin())
    drawn = page.render(coverage, sources, run if suite.config.store_text else run.without_text())
    folder = "coverage/" + re.sub(r"\W+", "-", suite.name)
    if (store.root / folder).is_dir():
        store.remove([folder])
    return shown_path(store.write(folder, {REPORT: drawn}) / REPORT)
