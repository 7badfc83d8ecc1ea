"""Drawing the samples of controls that the gate asks for."""

import numpy as np

from regress.engine.align import keep_only_checks
from regress.engine.arm import Arm
from regress.engine.controls.wordings import Wordings
from regress.engine.eval_set import EvalSet
from regress.gate.budgets import CAP
from regress.gate.evidence import ControlDraw, ControlDrawn, Grid, NoControl, Screen
from regress.gate.outlines import Outline
from regress.gate.pairing import Pairing
from regress.records.errors import BudgetSpentError, RegressError, UnavailableError


class ControlSamples:
    """Answers the gate's requests for controls within one contrast."""

    def __init__(
        self,
        wordings: Wordings | None,
        old: Arm,
        eval_set: EvalSet,
        pairing: Pairing,
        screen: Screen,
    ) -> None:
        self._wordings, self._old, self._eval_set = wordings, old, eval_set
        self._pairing, self._screen = pairing, screen
        self._was_needed = False
        # Why the asking was cut short, as a sentence.
        self.trouble: str | None = None

    @property
    def notes(self) -> list[str]:
        """Why an alarm was weighed against fewer controls than usual, as sentences."""
        return self._wordings.notes if self._wordings and self._was_needed else []

    async def fill(self, draw: ControlDraw) -> ControlDrawn | NoControl:
        """Whatever goes wrong costs only the controls, and never the verdict."""
        if self._wordings is None or self.trouble:
            return NoControl.CUT_SHORT if self.trouble else NoControl.NO_MORE
        self._was_needed |= bool(draw.cells.any())
        versions = self._wordings.versions
        if draw.number < len(versions):
            return ControlDrawn(self._tabulate(versions[draw.number]), is_earlier_version=True)
        if not draw.cells.any():
            return NoControl.NO_MORE
        cases, counts = self._pairing.new, (draw.cells * np.arange(1, CAP + 1)).max(axis=1)
        wanted = [(cases[row], int(counts[row])) for row in np.flatnonzero(counts)]
        try:
            answers = await self._wordings.ask(draw.number - len(versions), wanted, self._old)
        except (RegressError, UnavailableError) as error:
            is_spent = isinstance(error, BudgetSpentError)
            why = "the budget ran out" if is_spent else self._wordings.describe(error)
            self.trouble = (
                "Not every other wording of the old prompt could be tried "
                f"({why.rstrip('.')}), so a loss that any rewording has may count as broken."
            )
            return NoControl.CUT_SHORT
        return NoControl.NO_MORE if answers is None else ControlDrawn(self._tabulate(answers))

    def _tabulate(self, answers: Outline) -> Grid:
        # Controls are scored by all of the run's checks, and a contrast may leave some out.
        samples = {
            row: {
                column: keep_only_checks(self._eval_set.records, sample)
                for column, sample in enumerate(answers.get((case.id, case.fingerprint), [])[:CAP])
            }
            for row, case in enumerate(self._pairing.new)
        }
        return self._pairing.grid(samples, Grid.empty(self._screen), is_old=False)
