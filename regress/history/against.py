"""The baseline for `--against`: the suite as a git ref has it."""

from functools import partial

from regress.history.baseline import Baseline, with_samples_of
from regress.history.lineage import Lineage, branch_lineage
from regress.history.revision import Revisions
from regress.records.errors import UsageError
from regress.records.run import Origin, Overrides, Run
from regress.records.summary import Summary
from regress.records.verdict import Finding, method_note, note, quoted
from regress.store.clone import Clone
from regress.store.fetched import FetchedStore
from regress.store.names import is_base_run
from regress.suite.suite import Suite

MAX_CONSIDERED = 200


def find_baseline_at_ref(
    ref: str, now: Suite, clone: Clone, store: FetchedStore, revisions: Revisions, *, is_whole: bool
) -> Baseline:
    """Returns the suite at `ref` as a baseline, with stored answers if there are any.

    Unless the run `is_whole`, they may come from a base that was evaluated on only some cases.
    """
    ref, commit = clone.resolve(ref)
    branch = ref.removeprefix("origin/")
    lineage = branch_lineage(store, branch, partial(clone.first_parents, commit))
    nearest = lineage.load_nearest(good=False)
    suite, findings = _suite_at(ref, commit, now, revisions, nearest)
    origin = Origin(event="base", commit=commit)

    wanted = suite.with_judges(nearest).blank_run(origin)
    if nearest and _is_of(nearest, wanted):
        stored: Run | None = nearest
    else:
        # A history that ends in another target says nothing about drift or rewordings here.
        lineage, stored = Lineage(store), _latest_of(wanted, store, is_whole=is_whole)

    base, how = suite.with_judges(stored).blank_run(origin), "evaluated now"
    if stored:
        base = with_samples_of(stored, base)
        how = f"with the answers of run {quoted(stored.run_id)} from {store.place_of(base.run_id)}"
    findings.insert(0, method_note(f"The base is {quoted(ref)} at {commit[:7]}, {how}."))
    if clone.head_lacks(commit):
        text = f"{quoted(ref)} has commits that this branch lacks, and their edits count as undone"
        findings.append(note(f"{text}. Merge it in to test only your own."))
    return Baseline(lineage, revisions, base, findings=findings, ref=ref)


def _suite_at(
    ref: str, commit: str, now: Suite, revisions: Revisions, nearest: Run | None
) -> tuple[Suite, list[Finding]]:
    if not revisions.has_suite(commit):
        raise UsageError(
            f"{ref} has no {revisions.suite_path}, so there is nothing to compare with. "
            "Give --against a ref that has this suite, or leave the flag out."
        )
    # `--prompt` and `--model` are the change. The base keeps what its workflow gave in their place.
    workflow = nearest.overrides if nearest else Overrides()
    flags = [name for name in ("prompt", "model") if getattr(now.overrides, name)]
    overrides = now.overrides.model_copy(update={name: getattr(workflow, name) for name in flags})
    try:
        keys = revisions.suite_keys(commit, now.files)
        # A prompt file, or observed code, names a model of its own.
        if now.target.is_observed or (now.prompt_file and now.prompt_file.model):
            keys.add("model")
        shared = [name for name in flags if not (name in keys or getattr(overrides, name))]
        taken = {name: getattr(now.overrides, name) for name in shared}
        suite = revisions.suite_at(commit, overrides.model_copy(update=taken), now.files)
    except UsageError as error:
        raise UsageError(
            f"The suite at {ref} does not load. {error}\nGive --against a ref where it does, "
            "or compare with a stored run by --baseline-run."
        ) from error
    # A skill never names a model, so there is nothing to remark on.
    said = [name for name in taken if not (now.target.skill and name == "model")]
    texts = (f"The base names no {name}, so both sides used this run's." for name in said)
    return suite, list(map(method_note, texts))


def _latest_of(base: Run, store: FetchedStore, *, is_whole: bool) -> Run | None:
    """Finds the base's latest run, among local ones and those made for pull requests."""
    ids = [id_ for id_ in store.results if id_ in store.local.results or is_base_run(id_)]
    usable = [
        run
        for run in store.summaries(ids[::-1][:MAX_CONSIDERED])
        if run.suite == base.suite and _is_of(run, base)
        if run.status != "error" and "provider" not in run.causes
        if not run.partial or (run.origin.event == "base" and not is_whole)
    ]
    usable.sort(key=lambda run: bool(run.partial))
    return next(filter(None, (store.load_if_readable(run.run_id) for run in usable)), None)


def _is_of(run: Run | Summary, base: Run) -> bool:
    if run.origin.demo or run.fingerprints.target != base.fingerprints.target:
        return False
    if base.target.opaque and run.origin.commit != base.origin.commit:
        return False
    # Code is asked again from its run's commit, which has to hold it.
    return base.target.is_prompt or not run.origin.dirty
