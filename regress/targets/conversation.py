"""A conversation with a model: its tool calls are answered, and the user's turns are played."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from regress.prompt.messages import UserTurn
from regress.providers.apis.base import Message, Request, as_object
from regress.providers.model import Model
from regress.records.base import sum_if_known
from regress.records.case import Sample, Step, StepCall, ToolCall
from regress.records.words import plural
from regress.targets.session import Session
from regress.targets.tools import Tools


class Conversation:
    """One sample's exchange. `opening` is its first request, as it is sent."""

    def __init__(
        self,
        session: Session,
        model: Model,
        opening: Request,
        siblings: Sequence[Request],
        tools: Tools,
    ) -> None:
        self._session, self._model, self._tools = session, model, tools
        self._opening, self._siblings = opening, siblings
        # All that follows the opening, in the wire format, so that no turn is ever rebuilt.
        self._later: list[Message] = []
        self._replies: list[Sample] = []
        self._steps: list[Step] = []

    async def play(self, turns: Sequence[UserTurn], max_steps: int) -> Sample:
        """Plays the turns, of which the opening holds the first. Returns the whole as a sample."""
        for number, turn in enumerate(turns):
            if number:
                sent = self._session.images.attach(Request(turn.messages)).messages
                self._later += self._model.api.translate(sent)
            if turn.text is not None:
                self._steps.append(Step(role="user", text=turn.text))
            if not await self._ask_until_it_replies(max_steps):
                break
        return self._sum_up()

    async def _ask_until_it_replies(self, max_steps: int) -> bool:
        """Returns whether the model ended its turn with text, so that the user can go on."""
        api, request = self._model.api, self._opening
        for number in count(1):
            sample, reply = await self._model.take_turn(request, self._siblings, self._later)
            calls = sample.tool_calls or []
            step = Step.of(sample.output, calls)
            self._replies.append(sample)
            self._steps.append(step)
            if is_paused := api.is_paused(reply):
                sample.failure = None
            if sample.failure or any(map(self._tools.is_the_answer, calls)):
                break
            if not (calls or is_paused):
                self._later += api.continue_from(reply, [])
                return True
            if number == max_steps:
                limit = plural(max_steps, "step")
                sample.failure = f"the model gave no answer within {limit} (`max_steps`)"
                break
            results = [await self._tools.answer(call) for call in calls]
            self._later += api.continue_from(reply, results)
            step.calls = [
                StepCall(**vars(call), result=r.summary or r.text, is_error=r.is_error or None)
                for call, r in zip(calls, results, strict=True)
            ] or None
            request = replace(request, params=_without_forced_tool(request.params))
        return False

    def _sum_up(self) -> Sample:
        replies, last = self._replies, self._replies[-1]
        calls: list[ToolCall] = [call for reply in replies for call in reply.tool_calls or ()]
        totals = {
            name: sum_if_known(getattr(reply, name) for reply in replies)
            for name in ("input_tokens", "output_tokens", "cost_usd", "latency_ms")
        }
        whole = {
            "tool_calls": calls or None,
            "steps": self._steps if len(self._steps) > 1 else None,
            "gateway_hit": any(reply.gateway_hit for reply in replies) or None,
        }
        return last.model_copy(update=totals | whole)


def _without_forced_tool(params: dict[str, Any]) -> dict[str, Any]:
    """Drops a `tool_choice` that forces a call, under which the model could never reply."""
    choice = params.get("tool_choice")
    if as_object(choice).get("type", choice) in ("required", "any", "function", "tool"):
        return {name: value for name, value in params.items() if name != "tool_choice"}
    return params
