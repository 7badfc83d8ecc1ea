"""The rules that a change adds, deletes or edits, and the cases that do or do not test them."""

import shlex
from collections.abc import Sequence

from regress.edits.deletions import compare_rules, find_closest
from regress.edits.removal import list_removals
from regress.gate.changes import has_any_move
from regress.gate.outcome import Outcome
from regress.records.drafted import rule_of
from regress.records.run import Run
from regress.records.verdict import Finding, quoted
from regress.records.words import listed
from regress.secrets import Secrets
from regress.suite.suite import Suite

MAX_NAMED_RULES = 2
# A command is of no use once it is cut short.
MAX_COMMAND_CHARACTERS = 2000


def find_guards(base: Run, run: Run, secrets: Secrets) -> dict[str, str]:
    """Finds the cases that this change may not break, because of what it does to a rule.

    By each one's id, it returns the reason, in words that follow "it".
    """
    old, new = base.target.prompt, run.target.prompt
    if not (old and new) or old.fingerprint == new.fingerprint:
        return {}
    # A change cannot free itself of a guard by editing its `source` or `rule`.
    cases = [case for case in (*run.cases, *base.cases) if case.drafted or rule_of(case)]
    if not cases:
        return {}
    # These are the rules as cases are drafted for them, where one may be several sentences.
    rules = [rule.text for rule, _ in list_removals(old)]
    changes = compare_rules(old, new)
    deleted, edited = changes.deleted, changes.edited
    own_rules = {text: find_closest(text, rules) for text in set(map(rule_of, cases))}
    guards: dict[str, str] = {}
    for case in cases:
        own = own_rules[rule_of(case)]
        purpose = "was drafted to guard" if case.drafted else "guards"
        if own and (touched := [text for text in (*deleted, *edited) if text in own]):
            verb = "deletes" if set(touched) <= set(deleted) else "edits"
            guards[case.id] = f"{purpose} {_name_rules([own], secrets)}, which this change {verb}"
        elif deleted and (case.drafted or own):
            reason = f"may need {_name_rules(deleted, secrets)}, which this change deletes"
            guards.setdefault(case.id, reason)
    return guards


def note_untested(
    base: Run, run: Run, outcome: Outcome, suite: Suite, secrets: Secrets
) -> list[Finding]:
    """Says in one line that no case tests the rules that a change adds or deletes, if so."""
    old, new = base.target.prompt, run.target.prompt
    if not (old and new) or old.fingerprint == new.fingerprint:
        return []
    decision = outcome.decision
    is_whole = len(outcome.pairing.new) == len(run.cases) and not outcome.ran_out
    has_doubt = any(answer.level or answer.too_close for answer in decision.answers)
    if not is_whole or has_doubt or has_any_move(decision.evidence):
        return []
    added, deleted, _, is_rewrite = compare_rules(old, new)
    edits = [
        f"{verb} {_name_rules(rules, secrets)}"
        for verb, rules in (("adds", added), ("deletes", deleted))
        if rules
    ]
    if is_rewrite or not edits:
        return []
    them = "it" if len(added) + len(deleted) == 1 else "them"
    command = f"run {quoted(_write_draft_command(suite), MAX_COMMAND_CHARACTERS)}"
    if added and deleted:
        command += " here, and on the old prompt for what is deleted"
    elif deleted:
        command += f" on the old prompt, which still has {them}"
    text = (
        f"This change {' and '.join(edits)}, and no result changed, so as far as this run shows, "
        f"no case tests {them}. To draft cases, {command}."
    )
    return [Finding(level="note", text=text, is_advice=True)]


def _name_rules(rules: Sequence[str], secrets: Secrets) -> str:
    names = listed([secrets.hide(rule) for rule in rules], MAX_NAMED_RULES)
    return f"the rule {names}" if len(rules) == 1 else f"the rules {names}"


def _write_draft_command(suite: Suite) -> str:
    overrides = suite.overrides
    flags = {
        "--config": None if suite.place == "regress.yaml" else suite.place,
        "--prompt": overrides.prompt and suite.files.show(overrides.prompt),
        "--model": overrides.model,
        "--judge-model": overrides.judge_model,
    }
    given = (word for flag, value in flags.items() if value for word in (flag, value))
    return shlex.join(["regress", "draft", *given])
