"""The runs, shared by every visitor and read no further back than a page looks."""

import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice

from dashboard.outcomes import Outcomes, outcomes_of
from regress.records.formats import UnreadableRunError, decode
from regress.records.run import Run
from regress.records.state import State, main_state, mark_superseded
from regress.records.summary import Summary
from regress.records.trial import TRIAL, TRIALS_FOLDER, Trial
from regress.store.base import FIRST_BATCH, Store
from regress.store.folder import FolderStore
from regress.store.git import GitError
from regress.store.names import in_time_order

# A listing is reused for this many times as long as it took, so a quick one is always current.
REUSE_FACTOR, MAX_REUSE_SECONDS = 10, 30
# On the data branch a run's path names its suite, which saves opening it.
_SUITE_IN_PATH = re.compile(r"(?:^|/)([^/]+)/\d{4}-\d\d/[^/]+/[^/]+$")
_TRIAL_IN_PATH = re.compile(rf"(?:^|/){TRIALS_FOLDER}/([^/]+)/[^/]+$")


class _UnreadableError(Exception):
    """Keeps a failure out of the caches, so that a restored file is read again."""


def in_utc(moment: datetime) -> datetime:
    """Converts a time to UTC. An imported run may have no time zone, and is taken to be in UTC."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


class Archive:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.RLock()
        self._due = 0.0
        self._listed = False
        # A run is written once, so its id is all the key that these need.
        self._run = lru_cache(maxsize=4)(self._read_run)
        self._outcomes = lru_cache(maxsize=64)(lambda run_id: outcomes_of(self._run(run_id)))
        # Each suite's run ids, newest first, with the suite that ran last leading.
        self.suites: dict[str, list[str]] = {}
        self._all_runs: list[str] = []
        # Each trial's path by its id, newest first.
        self.trials: dict[str, str] = {}
        self._suite_of_trial = lru_cache(maxsize=None)(lambda trial_id: self.trial(trial_id).suite)
        # Why the last attempt to fetch the branch failed, if it did.
        self.outage: str | None = None

    def refresh(self) -> None:
        with self._lock:
            started = time.monotonic()
            if started < self._due:
                return
            self.outage = None
            try:
                # A store that was only just opened is current.
                if self._listed:
                    self._store.refresh()
                self._listed = True
                suite_of, suites = self._find_suites(), defaultdict(list)
                for run_id, suite in suite_of.items():
                    suites[suite].append(run_id)
                self.suites, self._all_runs = dict(suites), list(suite_of)
                self.trials = self._find_trials()
            except GitError as error:
                self.outage = str(error)
            now = time.monotonic()
            self._due = now + min((now - started) * REUSE_FACTOR, MAX_REUSE_SECONDS)

    @property
    def problems(self) -> list[str]:
        with self._lock:
            return list(map(str, self._store.problems.values()))

    def summary(self, run_id: str | None) -> Summary | None:
        with self._lock:
            known = [run_id] if run_id and run_id in self._store.results else []
            return next(iter(self._store.summaries(known)), None)

    def newest(
        self,
        suite: str,
        most: int,
        wanted: Callable[[Summary], bool] = lambda _: True,
        before: str | None = None,
    ) -> list[Summary]:
        """Lists up to `most` of a suite's runs that are `wanted`, newest first."""
        with self._lock:
            return list(islice(filter(wanted, self._newest_first(suite, before)), most))

    def recent(self, most: int) -> list[Summary]:
        """Lists all suites' latest runs, newest first, without the bases run for pull requests."""
        with self._lock:
            runs = self._store.summaries_as_needed(self._still_stored(self._all_runs))
            found = islice((run for run in runs if run.origin.event != "base"), most)
            return mark_superseded(
                sorted(found, key=lambda run: in_utc(run.created_at), reverse=True)
            )

    def read_ahead(self) -> None:
        """Reads each suite's latest summaries in one request, instead of one for each suite."""
        with self._lock:
            latest = (run_id for ids in self.suites.values() for run_id in ids[:FIRST_BATCH])
            self._store.summaries(self._still_stored(latest))

    def main_state(self, suite: str, most: int) -> State:
        with self._lock:
            return main_state(self._newest_first(suite), most)

    def run(self, run_id: str) -> Run | None:
        try:
            return self._run(run_id)
        except _UnreadableError:
            return None

    def outcomes(self, run_id: str) -> Outcomes | None:
        try:
            return self._outcomes(run_id)
        except _UnreadableError:
            return None

    def trial(self, trial_id: str) -> Trial:
        """Reads a stored trial, or raises UnreadableRunError."""
        path = self.trials.get(trial_id, trial_id)
        with self._lock:
            return decode(Trial, self._store.read([path]).get(path, b""), path)

    def trials_of(self, suite: str) -> Iterator[str]:
        """Yields the ids of a suite's trials, newest first. With no suite, it yields them all."""
        for trial_id in self.trials:
            # A damaged trial's suite is unknown, so it is listed only among all of them.
            with suppress(UnreadableRunError):
                if not suite or self._suite_of_trial(trial_id) == suite:
                    yield trial_id

    def _find_trials(self) -> dict[str, str]:
        # A trial is made at a desk, and is never put on the data branch.
        if not isinstance(self._store, FolderStore):
            return {}
        files = (path for path in self._store.paths() if path.endswith(f"/{TRIAL}"))
        found = {match[1]: path for path in files if (match := _TRIAL_IN_PATH.search(path))}
        return {trial_id: found[trial_id] for trial_id in in_time_order(found)[::-1]}

    def _newest_first(self, suite: str, before: str | None = None) -> Iterator[Summary]:
        ids = self._still_stored(self.suites.get(suite, ()))
        return self._store.summaries_as_needed(
            ids[ids.index(before) + 1 :] if before in ids else ids
        )

    def _still_stored(self, run_ids: Iterable[str]) -> list[str]:
        return [run_id for run_id in run_ids if run_id in self._store.results]

    def _read_run(self, run_id: str) -> Run:
        with self._lock:
            if run := self._store.load_if_readable(run_id):
                return run
        raise _UnreadableError

    def _find_suites(self) -> dict[str, str]:
        """Returns each run's suite by the run's id, newest first."""
        placed = {
            run_id: (run_id[:15], match[1])
            for run_id, path in self._store.results.items()
            if (match := _SUITE_IN_PATH.search(path))
        }
        # A folder that was arranged by hand may only look like that, so one run vouches for each.
        newest = {suite: run_id for run_id, (_, suite) in placed.items()}
        self._store.summaries(newest.values())
        for suite, run_id in newest.items():
            if (witness := self.summary(run_id)) and witness.suite != suite:
                placed = {id_: place for id_, place in placed.items() if place[1] != suite}
        for run in self._store.summaries(id_ for id_ in self._store.results if id_ not in placed):
            placed[run.run_id] = f"{in_utc(run.created_at):%Y%m%d-%H%M%S}", run.suite
        in_order = sorted(filter(placed.get, self._store.results), key=lambda id_: placed[id_][0])
        return {run_id: placed[run_id][1] for run_id in reversed(in_order)}
