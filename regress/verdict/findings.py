"""The gate's answers about a change, and about the provider, as sentences."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from regress.gate.outcome import Outcome
from regress.gate.questions.base import Answer, Level, Question
from regress.gate.questions.checks import CaseCollapse, CheckRate, LoneLoss
from regress.gate.questions.mean import Mean
from regress.gate.questions.must_pass import MustPass, RuleGuard
from regress.gate.questions.provider import lapsed
from regress.gate.questions.rate import Overall, Slice, Swap
from regress.records.case import Sample
from regress.records.items import check_of, item_of
from regress.records.verdict import Comparison, Finding, Loss, Shift, note, quoted, score_size
from regress.records.words import joined, listed, plural, points
from regress.verdict.sentences import (
    broke_and_fixed,
    check_that_broke_most,
    moved,
    no_longer_meets,
    score_fell,
    sentence,
    too_close,
)

# An unproven provider change stays open if its p-value is at most this.
LIKELY = 0.01
# An unchanged model loses this many pairs out of as many at most one time in 64.
FEWEST_PAIRS = 6
MAX_NAMED_SLICES = 3

Describe = Callable[[Sequence[Answer], Outcome, Comparison], list[Finding]]


def describe_drop(answer: Answer) -> str:
    """Returns the size of its drop, such as "5.0 points" or "0.40 on `tone`"."""
    question = answer.question
    if isinstance(question, Mean):
        return score_size(float(answer.drop), question.name, is_preference=question.is_preference)
    if isinstance(question, Slice):
        return f"{points(answer.drop)} in {_name_group(question)}"
    is_one_check = question.by_check and question.name
    return points(answer.drop) + (f" on {quoted(question.name)}" if is_one_check else "")


def _name_group(question: Question) -> str:
    """Returns words such as "the `billing` cases", for the slice "category: billing"."""
    return f"the {quoted(question.name.partition(': ')[2])} cases"


def scores_lower(answer: Answer) -> str:
    size, on, check = describe_drop(answer).partition(" on ")
    return f"scores {size} lower{on}{check}"


def with_check(answer: Answer, finding: Finding) -> Finding:
    """Names the check in the finding, if the answer is about a check's mean."""
    is_mean = isinstance(answer.question, Mean)
    return finding.model_copy(update={"check": answer.question.name}) if is_mean else finding


def change_findings(outcome: Outcome, comparison: Comparison) -> list[Finding]:
    findings: list[Finding] = []
    # The first finding of a level becomes the headline.
    for kinds, describe in _DESCRIBE.items():
        if answers := [a for a in outcome.decision.answers if type(a.question) in kinds]:
            findings += describe(answers, outcome, comparison)
    graded = {check.name for check in outcome.pairing.checks if check.mean and not check.is_harness}
    if unmeasured := sorted(graded - {shift.name for shift in comparison.scores}):
        text = f"No case has both an old and a new score on {listed(unmeasured)}"
        findings.append(note(f"{text}, so the mean scores were not compared."))
    findings += control_findings(outcome, "the old prompt", [c.id for c in comparison.broken])
    return findings + _describe_sharing(outcome)


def _describe_sharing(outcome: Outcome) -> list[Finding]:
    """Says so if a drop would have raised a higher alarm, had this suite been tested alone."""
    lowered = [a for a in outcome.decision.answers if a.level_alone > a.level and not a.is_excused]
    if not lowered:
        return []
    answer = max(lowered, key=lambda answer: answer.level_alone)
    alarm = "fail" if answer.level_alone is Level.FAIL else "be a warning for"
    text = (
        f"a drop of {describe_drop(answer)} would {alarm} this suite alone, but it takes more "
        f"proof when {outcome.suites:,} suites are tested together, to keep false alarms rare"
    )
    return [note(sentence(text)) if answer.level else too_close(text)]


def is_all_shared(answer: Answer) -> bool:
    """Whether other wordings excused it, and it warns, if at all, only for its size."""
    weighed = answer.weighed
    return bool(weighed and answer.is_excused and not (answer.level and len(weighed.own)))


def excused(what: str, answer: Answer) -> Finding:
    """Describes a drop that other wordings share. A large one is still a warning."""
    own, shared = (
        (len(answer.weighed.own), len(answer.weighed.shared)) if answer.weighed else (0, 0)
    )
    which = f"{shared:,} of its {own + shared:,} cases too" if own else "the same cases"
    text = sentence(f"{what} is real, but other wordings of the old prompt lose {which}")
    return Finding(level="warn", cause="change", text=text) if answer.level else note(text)


def control_findings(outcome: Outcome, prompt: str, broken: Sequence[str] = ()) -> list[Finding]:
    """Says what other wordings of that `prompt` showed about each alarm that stands.

    `broken` has the ids that the verdict counts, so that each of them is accounted for.
    """
    standing = [
        (answer, answer.weighed)
        for answer in outcome.decision.answers
        if answer.weighed and answer.level and not is_all_shared(answer)
    ]
    if not standing:
        return []
    own = sorted({case for a, w in standing for case in outcome.cases_in(a, w.own)})
    shared = {case for a, w in standing for case in outcome.cases_in(a, w.shared)} - set(own)
    kept = sorted({case for a, w in standing for case in outcome.cases_in(a, w.kept)} - shared)
    count = min((weighed.wordings for _, weighed in standing if len(weighed.kept)), default=0)
    wordings, texts = f"{plural(count, 'other wording')} of {prompt}", []
    if kept and count:
        ids = listed([outcome.pairing.new[case].id for case in kept])
        which = "this case" if len(kept) == 1 else f"these {len(kept):,} cases"
        subject = (
            f"None of {wordings} loses" if count > 1 else f"One other wording of {prompt} keeps"
        )
        texts.append(f"{subject} {which}: {ids}.")
        said = {outcome.pairing.new[case].id for case in (*kept, *shared)}
        if rest := [id_ for id_ in broken if id_ not in said]:
            counts, them = ("counts", "it") if len(rest) == 1 else ("count", "them")
            texts.append(
                f"{listed(rest, 3)} {counts} as broken too, as no other wording was shown to lose "
                f"{them}."
            )
    if any(weighed.is_unusual for _, weighed in standing) and shared:
        texts.append(
            f"Other wordings of {prompt} each lose some of these cases, {len(shared):,} between "
            "them. But this change does far worse than a rewording does, so every loss counts."
        )
    elif shared:
        ids = listed([outcome.pairing.new[case].id for case in sorted(shared)], 3)
        losses = "that loss is" if len(shared) == 1 else "those losses are"
        texts.append(f"Other wordings also lose {ids}, so {losses} excused.")
    if set_aside := max(weighed.set_aside for _, weighed in standing):
        verb, they = ("was", "it") if set_aside == 1 else ("were", "they")
        texts.append(
            f"{plural(set_aside, 'other wording')} {verb} set aside, because {they} {verb} not "
            f"shown to be as good as {prompt}."
        )
    return [Finding(level="note", text=" ".join(texts), is_reason=True)] if texts else []


def _describe_overall(
    answers: Sequence[Answer], _: Outcome, comparison: Comparison
) -> list[Finding]:
    [answer] = answers
    fell = f"a drop of {points(answer.drop)}"
    if is_all_shared(answer):
        return [excused(fell, answer)]
    if not answer.level:
        return [too_close(f"{fell} may be only noise")] if answer.too_close else []
    text = moved(comparison, -answer.drop)
    if comparison.broken:
        text = f"{broke_and_fixed(comparison)}, and {text}"
    if answer.weighed and answer.level > answer.weighed.level:
        text += ", not counting gains that other wordings of the old prompt make too"
    return [Finding(level=answer.level.severity, cause="change", text=sentence(text))]


def _describe_checks(
    answers: Sequence[Answer], outcome: Outcome, comparison: Comparison
) -> list[Finding]:
    """Gives each check its worst finding, unless the one on whole cases already says as much."""
    overall, cases = outcome.decision.answer(Overall), outcome.pairing.new
    shifts, findings = {shift.name: shift for shift in comparison.checks}, []
    hidden = {case.id for case in comparison.broken if case.failed_before}
    worst = {a.question.name: a for a in sorted(answers, key=lambda a: (a.level, a.is_excused))}
    most_broken = check_that_broke_most(comparison)
    for name, answer in sorted(worst.items(), key=lambda pair: -pair[1].drop):
        shift = shifts[name]
        check = (
            f"the item {quoted(item_of(name))}" if item_of(name) else f"the check {quoted(name)}"
        )
        lost = [a for a in answers if a.question.name == name and a.level]
        ids = shift.broken or [
            cases[case].id
            for a in lost
            if type(a.question) is LoneLoss
            for case in outcome.cases_in(a)
        ]
        if overall and overall.level >= answer.level and not hidden & set(ids):
            continue
        # The finding on whole cases already names this check, and counts its broken cases.
        is_said = overall and overall.level >= answer.level > Level.PASS and shift is most_broken
        fold = "method" if is_said and overall and not is_all_shared(overall) else None
        # The list of cases names every lost item, so a failure needs no warning for each as well.
        if item_of(name) and answer.level < outcome.decision.level("change") is Level.FAIL:
            continue
        if is_all_shared(answer):
            findings.append(excused(f"a drop in {check}", answer))
        elif answer.level:
            counts = f"from {shift.before} to {shift.after}"
            text = f"{check} fell by {points(answer.drop)} (before any retest, it went {counts})"
            if items := [s for s in comparison.checks if name == check_of(s.name) != s.name]:
                text = _describe_checklist(answer, items)
            elif ids and item_of(name):
                text = no_longer_meets(ids, name)
            elif ids:
                which = f"{plural(len(ids), 'case')} ({listed(ids, 3)})"
                text = f"{check} broke on {which}, and went {counts}"
            text += ", unconfirmed" if answer.unproven else ""
            level = answer.level.severity
            findings.append(
                Finding(level=level, cause="change", text=sentence(text), folded_as=fold)
            )
        elif answer.too_close and answer.drop >= answer.question.fail_at:
            findings.append(too_close(f"a drop of {describe_drop(answer)} may be only noise"))
    return findings


def _describe_checklist(answer: Answer, items: Sequence[Shift]) -> str:
    name, rows = quoted(answer.question.name), len(answer.question.rows)
    ids = list(dict.fromkeys(id_ for item in items for id_ in item.broken or ()))
    where = f", on {plural(len(ids), 'case')} ({listed(ids, 3)})" if ids else ""
    lost = f"{round(float(answer.drop * rows), 1):g}"
    return f"the checklist {name} lost {lost} of the {rows:,} items that its cases have{where}"


def _describe_collapsed_cases(
    answers: Sequence[Answer], outcome: Outcome, _: Comparison
) -> list[Finding]:
    overall, findings = outcome.decision.answer(Overall), []
    for answer in answers:
        if answer.level > (overall.level if overall else Level.PASS):
            case = quoted(outcome.pairing.new[outcome.cases_in(answer)[0]].id)
            names = [outcome.pairing.check_rows[row][1] for row in answer.question.rows]
            noun = "items" if all(map(item_of, names)) else "checks"
            what = f"{float(answer.drop * len(names)):.2g} of its {len(names)} {noun}"
            text = f"The case {case} lost {what}{', unconfirmed' if answer.unproven else ''}."
            alarm = Finding(level=answer.level.severity, cause="change", text=text)
            is_shared = is_all_shared(answer)
            findings.append(excused(f"a drop on the case {case}", answer) if is_shared else alarm)
    return findings


def _describe_swaps(
    answers: Sequence[Answer], outcome: Outcome, comparison: Comparison
) -> list[Finding]:
    overall = outcome.decision.answer(Overall)
    answer = max(answers, key=lambda answer: (answer.level, answer.too_close))
    is_said = overall and overall.level and not is_all_shared(overall)
    if is_said or not (answer.level or answer.too_close):
        return []
    question = answer.question
    flips = question.view(outcome.decision.evidence).confirmed_flips()[question.rows]
    check = f" on {quoted(question.name)}" if question.by_check else ""
    text = f"{plural(int((flips > 0).sum()), 'case')} broke{check}"
    if not answer.level:
        return [note(f"{text}. Without a retest, that may be only noise.")]
    if answer.unproven:
        text += ", unconfirmed"
    gained = int((flips < 0).sum())
    if gained:
        verb = "passes" if gained == 1 else "pass"
        text += f", which is too many to be made up for by the {gained:,} that now {verb}"
    return [Finding(level="warn", cause="change", text=f"{text}.")]


def _describe_slices(answers: Sequence[Answer], outcome: Outcome, _: Comparison) -> list[Finding]:
    def fall(answer: Answer, verb: str) -> str:
        question = answer.question
        column, _, value = question.name.partition(": ")
        text = f"{quoted(value)} cases {verb} by {points(answer.drop).replace('.0 ', ' ')}"
        if question.by_check:
            text += f" on {quoted(outcome.pairing.check_rows[question.rows[0]][1])}"
        return f"{text} ({plural(len(question.rows), 'case')}, grouped by {quoted(column)})"

    # A slice may be asked about as a whole, as a label and for one check. The worst answer speaks.
    by_name = {
        a.question.name: a
        for a in sorted(answers, key=lambda a: (a.level, not a.question.by_check, a.drop))
    }
    worst_first = sorted(by_name.values(), key=lambda answer: -answer.drop)
    findings = []
    for level, verb in ((Level.FAIL, "fell"), (Level.WARN, "may have fallen")):
        if fallen := [a for a in worst_first if a.level is level and not is_all_shared(a)]:
            falls = [fall(answer, verb) for answer in fallen[:MAX_NAMED_SLICES]]
            if rest := len(fallen) - len(falls):
                falls.append(f"{plural(rest, 'more group')} {verb} too")
            text = sentence(joined(falls))
            findings.append(Finding(level=level.severity, cause="change", text=text))
    for answer in list(filter(is_all_shared, worst_first))[:MAX_NAMED_SLICES]:
        findings.append(excused(f"a drop of {describe_drop(answer)}", answer))
    return findings


def _describe_must_pass(
    answers: Sequence[Answer], outcome: Outcome, _: Comparison
) -> list[Finding]:
    cases, findings = outcome.pairing.new, []
    for level, verb in ((Level.FAIL, "broke"), (Level.WARN, "may have broken, unconfirmed")):
        found = {case for a in answers if a.level is level for case in outcome.cases_in(a)}
        if ids := [cases[case].id for case in sorted(found)]:
            text = f"{plural(len(ids), 'must-pass case')} {verb}: {listed(ids)}."
            loss = Loss(must_pass=ids)
            findings.append(Finding(level=level.severity, cause="change", text=text, loss=loss))
    return findings


def _describe_guards(
    answers: Sequence[Answer], outcome: Outcome, comparison: Comparison
) -> list[Finding]:
    groups: dict[tuple[Level, str], dict[str, None]] = {}
    for answer in answers:
        id_ = outcome.pairing.new[outcome.cases_in(answer)[0]].id
        if answer.level:
            groups.setdefault((answer.level, outcome.guards[id_]), {})[id_] = None
    findings = []
    for (level, reason), found in groups.items():
        ids, verb = list(found), "broke" if level is Level.FAIL else "may have broken, unconfirmed"
        which, each = ("The case", "it") if len(ids) == 1 else ("The cases", "each")
        # Every view lists the broken cases, so several are named only to tell them from others.
        are_all = len(ids) > 1 and found.keys() == {case.id for case in comparison.broken}
        subject = plural(len(ids), "case") if are_all else f"{which} {listed(ids)}"
        text = f"{subject} {verb}, and {each} {reason}."
        loss = Loss(must_pass=ids)
        findings.append(Finding(level=level.severity, cause="change", text=text, loss=loss))
    return findings


def _describe_means(answers: Sequence[Answer], _: Outcome, comparison: Comparison) -> list[Finding]:
    shifts, findings = {shift.name: shift for shift in comparison.scores}, []
    for answer in answers:
        if (shift := shifts.get(answer.question.name)) is None:
            continue
        text = score_fell(shift, "cut_short" if answer.unproven else comparison.method)
        if is_all_shared(answer):
            found = excused(f"a fall of {shift.size}", answer)
        elif answer.level:
            found = Finding(level=answer.level.severity, cause="change", text=sentence(text))
        elif answer.too_close:
            found = too_close(f"a fall of {shift.size} may be only noise")
        else:
            continue
        findings.append(with_check(answer, found))
    return findings


# The provider's questions are described by `provider_findings`.
_DESCRIBE: dict[tuple[type[Question], ...], Describe] = {
    (Overall,): _describe_overall,
    (RuleGuard,): _describe_guards,
    (CheckRate, LoneLoss): _describe_checks,
    (Mean,): _describe_means,
    (Slice,): _describe_slices,
    (MustPass,): _describe_must_pass,
    (CaseCollapse,): _describe_collapsed_cases,
    (Swap,): _describe_swaps,
}


def provider_findings(outcome: Outcome, worst: Level) -> list[Finding]:
    """Describes a change in the provider's model, at a level no higher than `worst`."""
    pairing, evidence = outcome.pairing, outcome.decision.evidence
    is_changed = evidence.screen.asks_old
    was = _served(sample for samples in pairing.old for sample in samples)
    now = _served(
        s for again in outcome.fresh for s in (again.before if is_changed else again.after)
    )
    served = f"served by {was} then and {now} now" if was != now else f"still served as {now}"
    served = f" ({served})" if now else ""
    subject = "the old prompt, when retested," if is_changed else "the unchanged prompt"
    findings = []
    for answer in outcome.decision.answers:
        if answer.question.cause != "provider":
            continue
        lower = f"{subject} {scores_lower(answer)} than it did"
        if answer.unproven or (not answer.level and _has_lost_every_pair(answer)):
            text = f"The provider's model may have changed: {lower}, unconfirmed{served}."
            findings.append(with_check(answer, Finding(level="warn", cause="provider", text=text)))
        elif answer.level:
            text = f"The provider's model changed, and {lower}{served}."
            severity = min(answer.level, worst).severity
            findings.append(
                with_check(answer, Finding(level=severity, cause="provider", text=text))
            )
        elif answer.too_close and evidence.repeated().samples.all():
            doubt = with_check(answer, too_close(f"{lower}, which may be noise"))
            # One stored sample of each case can prove only so much. With a cause, it stays open.
            is_likely = answer.drop >= answer.question.fail_at and answer.p_value <= LIKELY
            findings.append(doubt.model_copy(update={"cause": "provider" if is_likely else None}))
    if ids := [pairing.new[index].id for index in np.flatnonzero(lapsed(evidence))]:
        text = (
            f"{subject.capitalize()} now always fails {plural(len(ids), 'must-pass case')}, "
            f"{listed(ids)}, which points to the provider's model{served}."
        )
        # One stored pass may have been luck, so this cannot be held against a change.
        level = Level.PASS if is_changed and worst < Level.FAIL else worst
        findings.append(Finding(level=level.severity, cause="provider", text=text))
    return findings


def _has_lost_every_pair(answer: Answer) -> bool:
    """Each stored answer counts as one pair, so a small suite can show no more than this."""
    question = answer.question
    is_preference = isinstance(question, Mean) and question.is_preference
    return is_preference and answer.drop == 1 and len(question.rows) >= FEWEST_PAIRS


def _served(samples: Iterable[Sample]) -> str:
    return listed(sorted({sample.served_model for sample in samples if sample.served_model}))
