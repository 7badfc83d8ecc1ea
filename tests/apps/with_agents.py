"""An OpenAI Agents SDK application that knows nothing of regress."""

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool
from agents.tracing import trace
from agents.tracing.traces import NoOpTrace
from openai import AsyncOpenAI


@function_tool
def look_up(number: int) -> str:
    """Finds the answer to a question."""
    return "yes"


AGENTS = [
    Agent(name="Desk", model=model, tools=[look_up])
    for model in ("in-code", OpenAIChatCompletionsModel("in-code", AsyncOpenAI()))
]


async def answer(question):
    assert isinstance(trace("Is tracing on?"), NoOpTrace)
    streams, which = divmod(int(question.split()[1]) % 4, 2)
    if not streams:
        return (await Runner.run(AGENTS[which], question)).final_output
    result = Runner.run_streamed(AGENTS[which], question)
    async for _ in result.stream_events():
        pass
    return result.final_output
