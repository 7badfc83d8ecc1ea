"""A shop's order desk, with its prompt, model and tools in the code."""

import json
from typing import Any

from openai import OpenAI

INSTRUCTIONS = (
    "You answer a shop's customers. Look an order up before you say anything about it. "
    "Cancel one only if the customer asks, and only if it has not shipped."
)
ORDERS = {1041: "being packed", 1042: "shipped, and due on Friday"}
TOOLS: list[Any] = [
    {
        "type": "function",
        "name": name,
        "description": description,
        "parameters": {"type": "object", "properties": {"order": {"type": "integer"}}},
    }
    for name, description in {
        "look_up_order": "Where an order is.",
        "cancel_order": "Cancels an order.",
    }.items()
]
MAX_STEPS = 5
client = OpenAI()


def use_tool(name: str, order: int) -> str:
    if order not in ORDERS:
        return "no such order"
    return "cancelled" if name == "cancel_order" else ORDERS[order]


def answer(message: str) -> str:
    items: list[Any] = [{"role": "user", "content": message}]
    for _ in range(MAX_STEPS):
        reply = client.responses.create(
            model="gpt-6-luna", instructions=INSTRUCTIONS, tools=TOOLS, input=items
        )
        if not (calls := [item for item in reply.output if item.type == "function_call"]):
            return reply.output_text
        items += reply.output
        for call in calls:
            said = use_tool(call.name, **json.loads(call.arguments))
            items.append({"type": "function_call_output", "call_id": call.call_id, "output": said})
    return "Sorry, I will pass this to a colleague."
