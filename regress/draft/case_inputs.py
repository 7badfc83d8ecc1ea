"""The columns that a new case has to fill, and whether a suite already has such a case."""

from regress.records.base import as_text, fingerprint
from regress.records.case import Case
from regress.suite.suite import Suite


def find_needed_inputs(suite: Suite) -> list[str]:
    """Lists the columns that the target reads, without those that the prompt can do without."""
    file, target = suite.prompt_file, suite.target
    optional = file.optional.keys() - {target.input, target.turns} if file else set()
    needed = [name for name in suite.input_columns if name not in optional]
    return needed or suite.input_columns


def identify_inputs(case: Case, suite: Suite) -> str:
    """Returns a hash of what the target is given, whatever its spacing or its form as messages."""
    return fingerprint([_list_words(case.get(name)) for name in suite.input_columns])


def _list_words(value: object) -> list[str]:
    match value:
        case list():
            return [word for item in value for word in _list_words(item)]
        case {"role": _, "content": content} if content:
            return _list_words(content)
    return as_text(value).split()
