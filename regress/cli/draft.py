"""`regress draft`."""

from argparse import Namespace

from regress.api.options import RunOptions
from regress.api.project import open_suite
from regress.console import Console
from regress.draft.drafted_file import DraftedFile
from regress.records.errors import UsageError


def main(arguments: Namespace, env: dict[str, str], console: Console) -> int:
    project, suite = open_suite(RunOptions.from_arguments(vars(arguments)), env, console)
    file = DraftedFile(suite, project.path_in_repository)
    raise UsageError(f"Drafting is not available yet, so nothing was added to {file.place}.")
