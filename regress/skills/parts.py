"""A skill is two things under test. Its description is asked the trigger queries, and its
instructions and files are asked the evals. A change to one says nothing about the other.
"""

from collections.abc import Iterator, Sequence

from regress.records.case import Case, CaseResult
from regress.records.run import Run
from regress.records.target import Target
from regress.records.verdict import Finding
from regress.records.words import listed
from regress.skills.folder import is_script
from regress.skills.neighbours import BORROWED
from regress.skills.triggers import is_query


def split_parts(target: Target, cases: Sequence[CaseResult]) -> list[set[str]]:
    """Returns the ids of the evals, the queries and the other skills' queries, if there are any."""
    parts: dict[tuple[bool, bool], set[str]] = {}
    for case in cases:
        parts.setdefault((is_query(target, case), is_borrowed(case)), set()).add(case.id)
    return list(parts.values())


def is_borrowed(case: Case) -> bool:
    return case.id.startswith(BORROWED)


def without_choices(run: Run) -> Run:
    """Drops the samples of trigger queries, which were drawn among other skills than today's."""
    if run.target.skill is None:
        return run
    cases = [case.with_samples([]) if is_query(run.target, case) else case for case in run.cases]
    return run.model_copy(update={"cases": cases})


def find_untouched(base: Run, run: Run) -> set[str]:
    """Finds the cases of a changed skill that are asked and graded exactly as on the base."""
    if base.target.same_as(run.target) or base.fingerprints.checks != run.fingerprints.checks:
        return set()
    is_same = {
        for_queries: _as_asked(base.target, for_queries) == _as_asked(run.target, for_queries)
        for for_queries in (True, False)
    }
    before = {(case.id, case.fingerprint, case.must_pass) for case in base.cases}
    untouched = {
        case.id
        for case in run.cases
        if is_same[is_query(run.target, case)]
        and (case.id, case.fingerprint, case.must_pass) in before
    }
    # A run with no case compares nothing, and so would not try the cases that the change removes.
    is_any_removed = any(c.id not in untouched and not is_borrowed(c) for c in base.cases)
    return set() if is_any_removed and len(untouched) == len(run.cases) else untouched


def warn_of_untested_edits(base: Run, run: Run) -> Iterator[Finding]:
    """Names the edits that no case can test, so that the run does not pass."""
    old, new = base.target.prompt, run.target.prompt
    if not (old and old.skill and new and new.skill):
        return
    kinds = {is_query(run.target, case) for case in run.cases}
    before, after = old.files or {}, new.files or {}
    edited = [name for name in before | after if before.get(name) != after.get(name)]
    texts = []
    if old.skill != new.skill and True not in kinds:
        what = "name" if old.skill.summary == new.skill.summary else "description"
        texts.append(
            f"The edit to the skill's {what} was not tested, as the skill has no trigger queries. "
            'List some in `evals/triggers.json`, each like `{"query": "...", "should_trigger": '
            "true}`."
        )
    if (edited or old.system_prompt != new.system_prompt) and False not in kinds:
        texts.append(
            "The edit to the skill's instructions or files was not tested, as the skill has only "
            "trigger queries. Add evals to `evals/evals.json`."
        )
    if scripts := list(filter(is_script, edited)):
        texts.append(
            f"The change edits {listed(scripts)}, which was not run, as regress runs no scripts. "
            "Only what the model makes of a script's text is tested."
        )
    yield from (Finding(level="warn", text=text) for text in texts)


def _as_asked(target: Target, for_queries: bool) -> str:
    """Fingerprints the part of the target that reaches the trigger queries, or the evals."""
    unseen = ("system_prompt", "files") if for_queries else ("skill",)
    prompt = target.prompt and target.prompt.model_copy(update=dict.fromkeys(unseen))
    return target.model_copy(update={"prompt": prompt}).fingerprint
