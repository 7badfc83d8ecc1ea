"""The names of a checklist's items. Each item is scored, gated and shown under its own name."""

_MARK = " \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} "


def name_item(check: str, item: str) -> str:
    return f"{check}{_MARK}{item}"


def check_of(name: str) -> str:
    """Returns the name of the check that gave a score, whether or not the score is an item's."""
    return name.partition(_MARK)[0]


def item_of(name: str) -> str:
    """Returns the item that a score is for, or an empty string if it is a whole check's."""
    return name.partition(_MARK)[2]
