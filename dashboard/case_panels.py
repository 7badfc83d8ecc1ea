"""Cases as HTML."""

from collections.abc import Sequence

from dashboard import history
from dashboard.address import Address
from dashboard.casebook import HABIT_NAMES, Casebook, Entry, Habit, record_name
from dashboard.markup import (
    Html,
    answer,
    datum,
    fields,
    join,
    muted,
    pill,
    table,
    tag,
)
from dashboard.outcomes import RESULT_NAMES, Outcome, Result
from dashboard.run_panels import comparison_link, origin_links
from regress.report import style
from regress.report.measures import PREFERENCE_NAMES, has_pass_rate

MAX_NAMED = 6
_TONES: dict[Result, str] = {
    "pass": "good",
    "won": "good",
    "mixed": "wary",
    "fail": "bad",
    "lost": "bad",
}
_ADVICE: dict[Habit, str] = {
    "flaky": "Both passed and failed with nothing changed.",
    "always_fails": "Failed in every run. Check the expected answer.",
    "never_differs": "Passed under every prompt tried.",
}


def _tone(outcome: Outcome) -> str:
    return _TONES.get(outcome.result, "plain")


def _result(outcome: Outcome) -> Html:
    # A preference is the result itself, unless there are several.
    is_said = outcome.result in PREFERENCE_NAMES and len(outcome.scores) == 1
    scores = () if is_said else outcome.scores
    said = (tag("div.muted.whole", style.clipped(score, 60)) for score in scores)
    return join([pill(RESULT_NAMES[outcome.result], _tone(outcome)), *said])


def habit_lists(book: Casebook, at: Address) -> Html:
    cards = []
    for habit, name in HABIT_NAMES.items():
        if habit != "never_differs" and not has_pass_rate(book.run):
            continue
        advice = _ADVICE[habit] if has_pass_rate(book.run) else "Tied under every prompt tried."
        ids = [entry.case.id for entry in book.entries if entry.habit == habit]
        named = [at.changed(case=id_).link(style.clipped(id_, 30)) for id_ in ids[:MAX_NAMED]]
        if len(ids) > MAX_NAMED:
            all_of_them = at.on("cases", outcome=habit, q=None, slice=None, check=None)
            named.append(all_of_them.link(f"and {len(ids) - MAX_NAMED:,} more"))
        parts = muted(name), tag("b", f"{len(ids):,}"), muted(advice)
        cards.append(tag("div.card.tile", *parts, tag("div.row", *named)))
    return tag("div.tiles", *cards)


def cases_table(book: Casebook, at: Address, entries: Sequence[Entry]) -> Html:
    rows = [
        [
            tag(
                "span.whole", at.changed(case=entry.case.id).link(style.clipped(entry.case.id, 30))
            ),
            tag(
                "div",
                style.clipped(book.run.input_of(entry.case), 220) or muted("No text"),
                tag("div.muted", style.clipped(entry.now.why, 220)),
            ),
            join(tag("div.muted.whole", style.clipped(v, 30)) for v in entry.case.slices.values()),
            _result(entry.now),
            tag("span.muted.whole", entry.habit and HABIT_NAMES[entry.habit]),
            "{} of {}".format(*entry.record),
        ]
        for entry in entries
    ]
    return table(
        ["Case", "Input", "Slices", "Result", "Habit", record_name(book.run)], rows, numbers=[5]
    )


def case_history(book: Casebook, entry: Entry, at: Address) -> Html:
    case, verb = entry.case, "Passed" if has_pass_rate(book.run) else "Won or tied"
    card = tag(
        f"div.card.verdict.{_tone(entry.now)}",
        tag(
            "div.row",
            tag("h3", case.id),
            _result(entry.now),
            pill("Must pass", "wary") if case.must_pass else None,
            entry.habit and pill(HABIT_NAMES[entry.habit]),
            muted("{} in {} of {} runs".format(verb, *entry.record)),
            at.changed(case=None).link("All cases"),
        ),
        fields(
            (style.title(column), datum(value))
            for column, value in (case.values or case.slices).items()
            if column != "id"
        ),
    )
    rows = [
        [
            tag("span.whole", comparison_link(history.when(run), run)),
            tag("span.whole", style.clipped(run.label, 30)),
            origin_links(run),
            _result(outcome) if outcome else "",
            join([answer(outcome.answer), outcome.why and tag("div.why", outcome.why)])
            if outcome
            else muted("This run lacked the case, or had another version of it."),
        ]
        for run, outcome in zip(book.runs, entry.past, strict=True)
    ]
    return join([card, table(["When (UTC)", "Prompt", "Source", "Result", "Answer"], rows[::-1])])
