"""Coverage as one HTML page with no script: the prompt's files, with a mark beside each rule."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files

from markupsafe import Markup

from regress.coverage.result import Coverage, CoveredRule, Guard
from regress.coverage.views import text
from regress.records.case import Sample
from regress.records.run import Run
from regress.records.words import plural
from regress.report.text import answer, style
from regress.report.text.tags import join, prose, stylesheet, tag

# Of a longer stretch with no rule, such as the program around a constant, only the ends are shown.
MAX_PLAIN_LINES = 12
CONTEXT_LINES = 2
MAX_ANSWER_CHARACTERS = 2000
_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)


def render(coverage: Coverage, sources: Mapping[str, str], run: Run) -> bytes:
    """`sources` has each file's text. `run` describes the suite, and need hold no sample."""
    css = Markup((files("regress.coverage.views") / "page.css").read_text("utf-8"))
    head = tag(
        "head", _HEAD, tag("title", f"Coverage · {run.suite}"), tag("style", stylesheet(), css)
    )
    cards = [
        _draw_file(file, sources[file], rules, run)
        for file, rules in text.by_file(coverage).items()
    ]
    body = tag("body", _draw_summary(coverage, run), *cards, tag("p.muted", text.LIMITS))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n".encode(errors="replace")


def _draw_summary(coverage: Coverage, run: Run) -> Markup:
    about = [
        f"Coverage of {run.suite}",
        run.target.model,
        plural(len(coverage.cases), "case"),
        text.describe_spend(coverage),
    ]
    counts = {state: n for state in text.NAMES if (n := len(coverage.in_state(state)))}
    bar = (
        tag(f"span.{state}", style=f"flex: {count}")
        for state, count in counts.items()
        if state != "not_removable"
    )
    key = (
        tag(f"span.{state}", tag("b.mark", text.MARKS[state]), f"{count:,} {text.NAMES[state]}")
        for state, count in counts.items()
    )
    remarks = filter(None, [*text.list_remarks(coverage), text.describe_next_step(coverage)])
    return tag(
        "header",
        tag("p.muted", " · ".join(filter(None, about))),
        tag("h1", text.headline(coverage)),
        tag("div.bar", *bar),
        tag("p.key", *key),
        *(tag("p", prose(remark)) for remark in remarks),
    )


def _draw_file(file: str, source: str, rules: Sequence[CoveredRule], run: Run) -> Markup:
    states = [covered.state for covered in rules if covered.state != "not_removable"]
    count = f"{states.count('guarded'):,} of {len(states):,} guarded" if states else None
    title = tag("h2", tag("code", file), tag("span.muted", count))
    return tag("section", title, *_draw_rows(source.rstrip("\n").split("\n"), rules, run))


def _draw_rows(lines: list[str], rules: Sequence[CoveredRule], run: Run) -> Iterator[Markup]:
    """Draws each rule as the file writes it, or by its own text if it shares a line."""
    drawn = 0
    for covered, following in zip(rules, [*rules[1:], None], strict=True):
        first, last = covered.rule.lines
        yield from _draw_plain_lines(lines, drawn, first - 1)
        if first <= drawn or (following and following.rule.lines[0] <= last):
            line = "".join(lines[first - 1 : first])
            shown = [(first, line.removesuffix(line.lstrip()) + covered.rule.text)]
        else:
            shown = list(enumerate(lines[first - 1 : last], first))
        code = tag("span.code", *(_draw_line(number, line) for number, line in shown))
        mark = tag("b.mark", text.MARKS[covered.state], title=text.NAMES[covered.state])
        note = tag("span.note", text.describe_rule(covered))
        if guard := covered.guard:
            evidence = _draw_guard(guard, run)
            yield tag("details.guarded", tag("summary.rule", mark, code, note), evidence)
        else:
            yield tag(f"div.rule.{covered.state}", mark, code, note)
        drawn = max(drawn, last)
    yield from _draw_plain_lines(lines, drawn, len(lines))


def _draw_plain_lines(lines: list[str], start: int, end: int) -> Iterator[Markup]:
    shown: list[tuple[int | None, str]] = list(enumerate(lines[start:end], start + 1))
    if len(shown) > MAX_PLAIN_LINES:
        gap = f"… {plural(len(shown) - 2 * CONTEXT_LINES, 'line')} with no rule"
        shown[CONTEXT_LINES:-CONTEXT_LINES] = [(None, gap)]
    if shown:
        code = tag("span.code", *(_draw_line(number, line) for number, line in shown))
        yield tag("div.rule.plain", tag("b"), code)


def _draw_line(number: int | None, line: str) -> Markup:
    printable = style.printable(line.expandtabs(4))
    return join([tag("span.number", str(number or "")), tag("span", printable)])


def _draw_guard(guard: Guard, run: Run) -> Markup:
    def draw_answer(title: str, sample: Sample) -> Markup:
        score = sample.scores.get(guard.check)
        why = [f"Score: {style.score(score.value)}"] if score and score.value is not None else []
        why += [score.reason] if score and score.reason else []
        shown = answer.of_sample(sample, run).html(MAX_ANSWER_CHARACTERS)
        return tag("div", tag("h3", title), shown, *(tag("p.muted", said) for said in why))

    given = answer.of_input(guard.case, run).html(MAX_ANSWER_CHARACTERS)
    sides = tag(
        "div.sides",
        tag("div", tag("h3", "Input"), given),
        draw_answer("With this line", guard.with_rule),
        draw_answer("Without it", guard.without_rule),
    )
    return tag("div.evidence", tag("p", prose(text.describe_guard(guard))), sides)
