"""A stand-in for the shop's payment service."""

from typing import Any


def refund(arguments: dict[str, Any], case: dict[str, Any]) -> dict[str, Any]:
    order = case["order"]
    if arguments["order"] != order["number"]:
        return {"error": "There is no such order."}
    return {"paid": order["total"], "reference": f"RF-{order['number']}"}
