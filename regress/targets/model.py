"""A prompt, sent to a model."""

from collections.abc import Awaitable, Sequence
from contextlib import suppress

from pydantic_core import to_json

from regress.prompt.messages import messages_for, turns_for
from regress.prompt.templates import TemplateError
from regress.providers.apis.base import Request
from regress.providers.connection import Connection
from regress.providers.prompt_cache import MIN_SHARED_BYTES
from regress.records.case import Case, Sample
from regress.records.errors import SampleError
from regress.records.target import MAX_STEPS, Skill, Target
from regress.skills.triggers import build_query_request, is_query
from regress.targets.conversation import Conversation
from regress.targets.session import Session, Slot
from regress.targets.tools import Tools


def request_for(target: Target, case: Case, other_skills: Sequence[Skill] = ()) -> Request:
    """Builds the first request of a sample."""
    if is_query(target, case):
        return build_query_request(target, case, other_skills)
    messages = messages_for(target, case)
    return Request(messages, target.params, target.output_schema, target.offered_tools)


async def ask_model(
    session: Session, connection: Connection, target: Target, case: Case, slot: Slot
) -> Sample:
    try:
        request = request_for(target, case, session.other_skills)
        goes_on = target.is_conversation and not is_query(target, case)
        turns = turns_for(target, case) if goes_on else []
    except TemplateError as error:
        # The suite's own prompt was tried on every case at load; an older prompt may not fit one.
        raise SampleError("the prompt does not fit this case's columns", str(error)) from error
    model = session.model(connection.through(target.api), target.model or "")
    tools = Tools(session, target, case) if turns else None
    max_steps = target.max_steps or MAX_STEPS

    def ask() -> Awaitable[Sample]:
        sent = session.as_sent(request, slot)
        has_siblings = session.prompt_cache and not is_query(target, case)
        siblings = _siblings(session, target) if has_siblings else []
        if tools is None:
            return model.ask(sent, siblings, is_repeated=slot is None)
        return Conversation(session, model, sent, siblings, tools).play(turns, max_steps)

    key = model.cache_key(request)
    if tools:
        # Ids and signatures differ each time, so no later request repeats. The whole is cached.
        key += [turns, max_steps, tools.cache_key()]
    return await session.cached_or_ask(key, slot, ask)


def _siblings(session: Session, target: Target) -> list[Request]:
    """Returns the target's requests for a few cases, which show what all its requests start with.

    There are none if the requests are too short for a provider to cache.
    """
    # A fingerprint takes too long to work out for every call.
    if id(target) not in session.siblings:
        cases, requests = [case for case in session.cases if not is_query(target, case)], []
        for index in {0, len(cases) // 2, len(cases) - 1} if len(cases) > 1 else ():
            with suppress(TemplateError):
                requests.append(request_for(target, cases[index]))
        is_long = all(len(to_json(vars(request))) >= MIN_SHARED_BYTES for request in requests)
        session.siblings[id(target)] = target, requests if is_long else []
    return session.siblings[id(target)][1]
