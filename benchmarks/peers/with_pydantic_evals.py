"""The same calls through pydantic-evals and its own LLM judge."""

import json
import sys
from pathlib import Path

from pydantic import BaseModel
from pydantic_ai import Agent, NativeOutput
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected, LLMJudge


class Answer(BaseModel):
    label: str
    summary: str


model = OpenAIChatModel("gpt-4o-mini")
agent = Agent(model, system_prompt="Answer.", output_type=NativeOutput(Answer))


async def answer(question: str) -> str:
    return (await agent.run(question)).output.label


if __name__ == "__main__":
    cases = [
        Case(name=case["id"], inputs=case["question"], expected_output=case["expected"])
        for case in json.loads(Path(sys.argv[1]).read_text())
    ]
    checks = [EqualsExpected(), LLMJudge(rubric="It is on point.", model=model)]
    dataset = Dataset(name="speed", cases=cases, evaluators=checks)
    report = dataset.evaluate_sync(answer, max_concurrency=int(sys.argv[2]), progress=False)
    passed = sum(
        len(c.assertions) == 2 and all(a.value for a in c.assertions.values()) for c in report.cases
    )
    print(f"{passed}/{len(cases)} pass")
