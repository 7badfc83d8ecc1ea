"""The dashboard's copy on the data branch."""

from regress.records.run import Run
from regress.store.branch import BranchStore, Files


def deployment(store: BranchStore, run: Run, chart_path: str) -> Files:
    """The files to commit beside a default-branch run."""
    return {}
