"""Drafting, verifying and saving the cases of each rule that no case guards."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from regress.checks.judging import Judging
from regress.coverage.measure import Measurement
from regress.coverage.search import estimate_answers
from regress.draft.drafted_file import DraftedFile
from regress.draft.likeness import is_near_duplicate, repeats_rule
from regress.draft.request import CASES, Draft, DraftRequests
from regress.draft.results import Drafting, Fate, RuleResult
from regress.draft.verify import REPEATS, verify
from regress.engine.arm import Arm
from regress.engine.estimate import ASSUMED_OUTPUT_TOKENS, describe_cost, estimate_pass
from regress.engine.runtime import Runtime, with_session
from regress.engine.sampler import Sampler
from regress.engine.variants.prompt_rules import PromptRules
from regress.prompt.images import has_images
from regress.providers.apis import APIS
from regress.providers.apis.base import Usage
from regress.providers.connection import Connection, is_local
from regress.providers.endpoint import CHARACTERS_PER_TOKEN
from regress.providers.meter import Meter
from regress.providers.model import Model
from regress.records.base import as_text
from regress.records.case import Case, Sample
from regress.records.drafted import drafted_rule
from regress.records.errors import CannotEvaluateError, RegressError, SampleError, UsageError
from regress.records.run import Run
from regress.records.words import plural
from regress.suite.suite import Suite
from regress.targets.json_reply import UnreadableReplyError, ask_for_json
from regress.targets.session import Session

# A server that ignores the schema may send any number of cases.
MAX_VERIFIED = 8
ATTEMPTS = 2
# For the estimate: what a judge is sent, with its instructions, the input and the answer.
JUDGED_TOKENS = 300


def draft_cases(
    file: DraftedFile, baseline: Run | None, runtime: Runtime, draft_model: str | None
) -> Drafting:
    """Adds verified cases to the file. They are judged as in a run against `baseline`.

    An outage, a spent budget or an interruption ends it early, and the result then says why.
    """
    rules = PromptRules(file.suite, file.path_in_repository)
    drafting = Drafting(file.place, [RuleResult(rule) for rule in rules.rules])
    suite = file.with_checklist().with_judges(baseline)

    async def work(session: Session) -> None:
        try:
            sampler = Sampler(suite, session, runtime.progress)
            drafter = _Drafter(file, rules, sampler, drafting, draft_model)
            as_it_is = replace(sampler, suite=file.suite.with_judges(baseline))
            await _mark_guarded(drafting, rules, as_it_is, baseline)
            await drafter.draft_all()
        finally:
            drafting.spend = session.spend()

    try:
        with_session(suite, runtime, work)
    except KeyboardInterrupt:
        drafting.stopped = "Interrupted."
    except RegressError as error:
        if isinstance(error, UsageError) and not drafting.kept:
            raise
        drafting.stopped = str(error)
    return drafting


async def _mark_guarded(
    drafting: Drafting, rules: PromptRules, sampler: Sampler, baseline: Run | None
) -> None:
    """Finds the rules that need no draft. One that has a drafted case was verified back then."""
    suite, texts = sampler.suite, {rule.text for rule in rules.rules}
    drafted_for = set(map(drafted_rule, suite.cases))
    for result in drafting.rules:
        result.was_guarded = result.rule.text in drafted_for and not result.rule.must_stay
    cases = [case for case in suite.cases if drafted_rule(case) not in texts]
    if not (cases and drafting.unguarded):
        return
    sampler = replace(sampler, suite=replace(suite, cases=cases))
    calls, cost = estimate_pass(sampler.suite)
    passes = estimate_answers(len(drafting.unguarded), len(cases)) / len(cases)
    sampler.progress.say(
        f"Finding the rules that are already guarded takes about "
        f"{plural(round(calls * passes), 'call')}; {describe_cost(cost and cost * passes, suite)}."
    )
    known = [result.rule.number for result in drafting.rules if result.was_guarded]
    coverage = await Measurement(rules, sampler, baseline, leave_out=known).run()
    for rule in coverage.in_state("guarded"):
        drafting.rules[rule.number].was_guarded = True
    if coverage.stopped:
        raise coverage.stopped


class _Drafter:
    def __init__(
        self,
        file: DraftedFile,
        rules: PromptRules,
        sampler: Sampler,
        drafting: Drafting,
        draft_model: str | None,
    ) -> None:
        self._file, self._rules, self._sampler, self._drafting = file, rules, sampler, drafting
        self._suite, self._session = suite, session = sampler.suite, sampler.session
        self._requests, self._whole = DraftRequests(suite), rules.arm(session)
        # The inputs of the golden set, and of the cases that have been kept since.
        self._known = [self._list_cells(case) for case in suite.cases]
        connection, name = _choose_model(suite, file.checklist_name, draft_model)
        session.meter.require_price(name, connection.address)
        # It is not the session's model of that name, which would learn from a refusal of this
        # request's schema to ask the cases in another way than a run does.
        self._model = Model(session.endpoint(connection), APIS[connection.api], name, session.meter)
        self._turn = asyncio.Semaphore(_count_rules_at_once(suite))

    async def draft_all(self) -> None:
        if not (results := self._drafting.unguarded):
            return
        self._session.say(self._estimate(len(results)))
        await self._sampler.each("Drafting and verifying", results, self._draft_rule, unit="rule")
        if all(result.status == "not_tried" for result in results):
            raise CannotEvaluateError(f"No rule could be tried. {results[0].detail}")

    async def _draft_rule(self, result: RuleResult) -> None:
        kept: list[dict[str, Any]] = []
        async with self._turn:
            try:
                tried: list[list[str]] = []
                for draft in await self._ask_for_drafts(result):
                    result.fates[await self._try_draft(draft, result, tried, kept)] += 1
                result.is_finished = True
            except SampleError as error:
                result.problem = f"The drafting model could not be asked: {error}"
            finally:
                # Whatever ends the work, the cases that are verified by then are saved.
                if kept:
                    self._drafting.by_hand = self._file.add(kept)
                    result.kept = [record["id"] for record in kept]

    async def _ask_for_drafts(self, result: RuleResult) -> list[Draft | None]:
        request, read = self._requests.build(result.rule.text), self._requests.read
        try:
            # A cached reply would hold only the drafts that were turned down last time.
            drafts = await ask_for_json(
                self._session, self._model, request, read, slot=None, attempts=ATTEMPTS
            )
        except UnreadableReplyError as error:
            result.problem = f"The drafting model gave no cases: {error}"
            return []
        if not drafts:
            result.problem = "The drafting model gave no cases"
        return drafts

    async def _try_draft(
        self,
        draft: Draft | None,
        result: RuleResult,
        tried: list[list[str]],
        kept: list[dict[str, Any]],
    ) -> Fate:
        """Adds the draft to `tried` if it is worth verifying, and to `kept` if it then holds."""
        if draft is None:
            return Fate.MALFORMED
        rule, cells = result.rule.text, [as_text(cell) for cell in draft.inputs.values()]
        record = self._file.make_record(draft.inputs, draft.expect, rule)

        def is_like(others: Sequence[Sequence[str]]) -> bool:
            return any(is_near_duplicate(cells, other, rule) for other in others)

        if len(tried) == MAX_VERIFIED:
            return Fate.SURPLUS
        if repeats_rule(cells, rule):
            return Fate.REPEATS_RULE
        if self._file.has_had(record) or is_like([*tried, *self._known]):
            return Fate.DUPLICATE
        try:
            case = self._file.preview(record)
        except UsageError as error:
            result.problem = str(error).partition("\n")[0]
            return Fate.MALFORMED
        # A model must not be able to name a file or an address that is then sent as an image.
        if has_images(list(case.values.values())):
            return Fate.MALFORMED
        tried.append(cells)
        arms = self._whole, self._rules.arm(self._session, [result.rule.number])
        with_rule, without_rule = (partial(self._answer, arm, case) for arm in arms)
        try:
            fate = await verify(with_rule, without_rule, self._file.checklist_name)
        except SampleError as error:
            result.problem = f"The error was: {error}"
            return Fate.UNANSWERED
        if fate is Fate.KEPT:
            # Another rule may have kept the same input in the meantime.
            if is_like(self._known):
                return Fate.DUPLICATE
            self._known.append(cells)
            kept.append(record)
        return fate

    async def _answer(self, arm: Arm, case: Case, repeat: int) -> Sample:
        """Returns a scored answer, or raises SampleError, since an error is no evidence.

        The first is the one that a run will find in the cache. The others are fresh.
        """
        for _ in range(ATTEMPTS):
            sample = await self._sampler.sample(
                arm, case, self._suite.checks, None if repeat else 0
            )
            if sample.scored and not (repeat and sample.gateway_hit):
                return sample
        raise SampleError(sample.error or "a gateway repeats its answers from a cache")

    def _list_cells(self, case: Case) -> list[str]:
        return [as_text(case.get(column)) for column in self._requests.columns]

    def _estimate(self, rules: int) -> str:
        suite = self._suite
        answers = rules * CASES * 2 * REPEATS
        asked = len(as_text(self._requests.build("").messages)) // CHARACTERS_PER_TOKEN
        judges = [
            check
            for check in suite.checks
            if isinstance(check, Judging)
            and (check.name == self._file.checklist_name or not check.columns())
        ]
        planned = [
            (rules, self._model.name, self._model.endpoint.address, asked),
            (answers, suite.model or "", suite.connection.address, asked),
            *(
                (answers, j.model or "", j.connection(suite.connection).address, JUDGED_TOKENS)
                for j in judges
            ),
        ]
        total = Meter(suite.config.prices)
        for calls, model, address, tokens in planned:
            price = total.price(model, address, Usage(tokens, ASSUMED_OUTPUT_TOKENS))
            total.charge(price and price * calls, calls)
        drafter = self._model.endpoint.address, self._model.name
        return (
            f"Drafting cases for {plural(rules, 'rule')} with {self._model.name}. If every case is "
            f"kept, that takes about {plural(total.calls, 'call')}; "
            f"{describe_cost(total.cost_usd, suite, drafter)}."
        )


def _choose_model(suite: Suite, checklist: str, given: str | None) -> tuple[Connection, str]:
    """Returns the model that drafts. One that is not the judge is at the suite's own endpoint."""
    judge = next(c for c in suite.checks if isinstance(c, Judging) and c.name == checklist)
    if given and given != judge.model:
        return suite.connection, given
    return judge.connection(suite.connection), judge.model or ""


def _count_rules_at_once(suite: Suite) -> int:
    config = suite.config
    # A budget that is spread over many rules could run out before any case is verified.
    if config.max_calls or config.max_cost_usd:
        return 1
    # A local model shares one machine among its requests, so several long replies would time out.
    is_shared = is_local(urlsplit(suite.connection.address).hostname or "")
    return 1 if is_shared and "concurrency" not in config.model_fields_set else config.concurrency
