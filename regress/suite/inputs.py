"""What a target is given of each case, settled before any call is paid for."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from regress.checks.base import Check
from regress.checks.judging import Judging
from regress.records.case import Case
from regress.records.target import Target
from regress.suite.config import SuiteFile
from regress.suite.files import Files
from regress.suite.image_cells import ImageCells
from regress.suite.image_files import ImageFiles
from regress.suite.problems import Problems
from regress.targets.images import Images


def read_inputs(
    cases: list[Case],
    columns: Sequence[str],
    target: Target,
    checks: Sequence[Check],
    config: SuiteFile,
    files: Files,
    suite_path: PurePosixPath,
    problems: Problems,
) -> tuple[list[Case], Images]:
    """The cases with references in place of their images, and the images behind those."""
    stored = ImageFiles(files, suite_path, config.dataset)
    cells = ImageCells(stored, files.show(config.dataset), config.store_text, problems)
    is_judged = any(isinstance(check, Judging) for check in checks)
    cases = cells.referenced(cases, columns, target, is_judged=is_judged)
    problems.raise_any()
    return cases, Images(stored.read, cells.embedded)
