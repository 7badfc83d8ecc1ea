"""What the pages share. A control's state lives in the URL, so that every view has one."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import ceil
from typing import TypeVar

import streamlit as st

from dashboard import history
from dashboard.archive import Archive
from dashboard.charts import Spec
from dashboard.markup import Html, join, note, prose, tag
from dashboard.source import Source
from regress.records.errors import RegressError
from regress.records.run import Run
from regress.records.summary import Summary
from regress.records.verdict import quoted
from regress.records.words import plural
from regress.report import style

MAX_LISTED_RUNS, MAX_PROBLEMS = 300, 5
T = TypeVar("T")


@st.cache_resource(show_spinner="Reading the runs", max_entries=4)
def _open(source: Source) -> Archive:
    return Archive(source.open())


def archive() -> Archive:
    return _open(Source.from_env(os.environ))


def frame(page: Callable[[], None]) -> None:
    """Draws the page, and above it whatever turned out to be unreadable."""
    source, notes = Source.from_env(os.environ), st.container()
    try:
        runs = archive()
        runs.refresh()
        if runs.suites:
            page()
        else:
            show(_welcome(source))
    except (RegressError, OSError) as error:
        advice = "Check the address and the token, then reload."
        show(note(f"Could not read {source}. {advice} ", tag("code", str(error)), tone="bad"))
        return
    with notes:
        if runs.outage:
            text = "Could not fetch new runs, so these may be out of date. "
            show(note(text, tag("code", runs.outage), tone="wary"))
        if problems := runs.problems:
            listed = tag("ul", *(tag("li", problem) for problem in problems[:MAX_PROBLEMS]))
            show(note(f"{plural(len(problems), 'run')} could not be read.", listed, tone="wary"))


def _welcome(source: Source) -> Html:
    ways = (
        "`regress run` stores a run of your suite in `data/runs`.",
        "`regress dashboard --repo URL` reads the runs that the Action has stored.",
        "`regress dashboard --runs-dir D` reads another folder, such as that of `regress demo`.",
    )
    return tag(
        "div.card.verdict.plain",
        tag("p.lead", "No runs yet"),
        tag("p", "Nothing readable was found in ", tag("code", str(source)), "."),
        tag("ul", *(tag("li", prose(way)) for way in ways)),
    )


def show(*parts: Html | None) -> None:
    st.html(tag("div.regress", join(parts)))


def chart(spec: Spec, description: str) -> None:
    st.vega_lite_chart(spec=spec, width="stretch", alt=description)


def _bound(name: str, value: object, resets: Sequence[str]) -> tuple[str, Callable[[], None]]:
    """A widget's key and callback.

    Streamlit's own binding drops a default from the URL, and here defaults move with each new run.
    """
    key = f"control-{name}"
    st.session_state[key] = value
    return key, partial(_write, name, key, resets)


def _write(name: str, key: str, resets: Sequence[str]) -> None:
    for stale in resets:
        st.query_params.pop(stale, None)
    if chosen := st.session_state[key]:
        st.query_params[name] = chosen
    else:
        st.query_params.pop(name, None)


def choose(
    label: str,
    name: str,
    options: Mapping[str, str],
    value: str | None = None,
    resets: Sequence[str] = ("page",),
    *,
    takes_any: bool = False,
) -> str:
    """Unless `value` says otherwise: the URL's choice, or else the first."""
    value = st.query_params.get(name) if value is None else value
    value = value if value is not None and value in options else next(iter(options))
    key, write = _bound(name, value, resets)
    # Streamlit tells options apart by what they show.
    uses = Counter(options.values())
    shown = {k: text if uses[text] == 1 else f"{text} · {k[-9:]}" for k, text in options.items()}
    st.selectbox(
        label,
        list(options),
        format_func=lambda option: shown.get(option, option),
        key=key,
        on_change=write,
        accept_new_options=takes_any,
    )
    return value


def choose_several(label: str, name: str, options: Mapping[str, str]) -> list[str]:
    values = [value for value in dict.fromkeys(st.query_params.get_all(name)) if value in options]
    key, write = _bound(name, values, ["page"])
    st.multiselect(
        label,
        list(options),
        format_func=options.__getitem__,
        key=key,
        on_change=write,
        placeholder="All",
    )
    return values


def search(label: str, name: str, placeholder: str) -> str:
    value = st.query_params.get(name, "")
    key, write = _bound(name, value, ["page"])
    st.text_input(label, key=key, on_change=write, placeholder=placeholder)
    return value


def page_number(name: str = "page") -> int:
    asked = st.query_params.get(name, "")
    return max(int(asked), 1) if asked.isdecimal() and len(asked) < 10 else 1


def paged(
    items: Sequence[T], size: int, draw: Callable[[Sequence[T]], Html], name: str = "page"
) -> None:
    pages = max(ceil(len(items) / size), 1)
    number = min(page_number(name), pages)
    show(draw(items[(number - 1) * size : number * size]))
    if pages > 1:
        # This widget objects to having its state set, so each page number gets a new one.
        key = f"control-{name}-{number}"
        st.pagination(pages, default=number, key=key, on_change=partial(_write, name, key, ()))


def choose_suite(runs: Archive) -> str:
    """A run in the URL settles it. Otherwise the choice follows the visitor from page to page."""
    named = runs.summary(st.query_params.get("run"))
    asked = named.suite if named else st.query_params.get("suite")
    if asked and asked not in runs.suites:
        show(note(prose(f"There is no suite {quoted(asked)} here."), tone="wary"))
    elif not asked and len(runs.suites) > 1 and "suite" in st.session_state:
        asked = st.query_params["suite"] = st.session_state["suite"]
    options = {suite: suite for suite in runs.suites}
    resets = ("run", "baseline", "case", "slice", "check", "page")
    suite = st.session_state["suite"] = choose("Suite", "suite", options, asked or "", resets)
    return suite


def run_options(runs: Sequence[Summary | None]) -> dict[str, str]:
    return {run.run_id: style.clipped(history.long_name(run), 120) for run in runs if run}


def choose_run(
    runs: Archive, listed: Sequence[Summary], usual: Summary, resets: Sequence[str]
) -> Summary:
    """Any run's id can be typed in, so the list need not hold thousands."""
    run = runs.summary(st.query_params.get("run")) or usual
    choose("Run", "run", run_options([*listed, run]), run.run_id, resets, takes_any=True)
    return run


def missing(run_id: str, instead: str) -> None:
    why = "It may have been pruned, or be too new to have arrived: reload in a minute."
    show(note(prose(f"The run {quoted(run_id)} cannot be opened. {why} {instead}"), tone="wary"))


def open_run(runs: Archive, summary: Summary) -> Run | None:
    if (asked := st.query_params.get("run")) and asked != summary.run_id:
        missing(asked, "This is the latest run instead.")
    run = runs.run(summary.run_id)
    if run is None:
        show(note(prose(f"Choose another run. This one's summary says: {summary.headline}")))
    elif not run.has_text:
        show(note(prose("This run holds no inputs or answers, as `store_text` is off.")))
    return run
