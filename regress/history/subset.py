"""A run of only some cases."""

from dataclasses import dataclass, replace

from regress.history.baseline import Baseline
from regress.history.lineage import Lineage
from regress.suite.suite import Suite


@dataclass(frozen=True)
class Subset:
    ids: frozenset[str]
    # The cases that the latest whole run found broken. They must pass, whatever the base does.
    broken: frozenset[str]

    def of_suite(self, suite: Suite) -> Suite:
        cases = [case for case in suite.cases if case.id in self.ids]
        return replace(suite, cases=cases, found=[c for c in suite.found if c.id in self.ids])

    def of_baseline(self, baseline: Baseline) -> Baseline:
        """Without the other cases, which would look removed, or the trend, which is of them all."""
        run = baseline.run
        if run:
            run = run.model_copy(update={"cases": [c for c in run.cases if c.id in self.ids]})
        return replace(baseline, run=run, lineage=Lineage(baseline.lineage.store))
