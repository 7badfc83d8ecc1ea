"""A harness's cases, which are known only once it has been launched."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from regress.engine.runtime import Progress
from regress.harnesses.launch import Batches, launch_harness
from regress.harnesses.results.rows import add_slices, match_ids, merge_rows, require_slices
from regress.records.case import CaseResult
from regress.records.verdict import note
from regress.records.words import listed, plural
from regress.suite.suite import Suite
from regress.targets.session import Session


def batches_of(suite: Suite, session: Session) -> Batches:
    assert suite.harness
    return Batches(
        partial(
            launch_harness, suite.harness, session.checkout(suite.folder, suite.depth), session
        ),
        suite.found,
    )


async def screen_harness(
    suite: Suite, session: Session, progress: Progress, title: str, only: Sequence[CaseResult] = ()
) -> Suite:
    """Launches the harness, and returns the suite with the cases and samples that it `found`."""
    assert suite.harness
    ask = partial(
        launch_harness, suite.harness, session.checkout(suite.folder, suite.depth), session
    )
    rows, repeats = [], suite.config.repeats
    ids, wanted = {case.id for case in only}, [(case, 1) for case in only] or None
    with progress.stage(title, repeats, "whole run") as advance:
        for _ in range(repeats):
            more = match_ids(await ask(wanted), suite.found)
            if ids - {row.id for row in more}:
                # The tool could not pick them out, or no longer has them.
                more = match_ids(await ask(None), suite.found)
            rows += [row for row in more if row.id in ids or not ids]
            advance()
    cases = merge_rows(rows)
    if not (suite.config.store_text or only):
        cases = [c.model_copy(update={"id": suite.harness.id_without_text(c)}) for c in cases]
    found, skipped = [c for c in cases if c.samples], [c.id for c in cases if not c.samples]
    found = add_slices(found, suite.config.slices)
    require_slices(found, [] if only else suite.config.slices, "`slices`")
    text = f"The results leave out {plural(len(skipped), 'skipped test')}: {listed(skipped, 3)}."
    notices = [*suite.notices, *([note(text)] if skipped else [])]
    return replace(suite, found=found, skipped=[c for c in cases if not c.samples], notices=notices)
