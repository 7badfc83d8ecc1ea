"""Widgets. A control's state lives in the address, so that every view has one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from math import ceil
from typing import TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard.address import CARRIED, OPENED
from dashboard.charts import Chart
from dashboard.markup import Html, join, muted, tag
from dashboard.navigation import change_address, here
from regress.report.text import names

T = TypeVar("T")


def show(*parts: Html | None) -> None:
    st.html(tag("div.regress", join(parts)))


def halves() -> Iterator[DeltaGenerator]:
    """Yields places for panels, two to a row."""
    while True:
        yield from st.columns(2, gap="medium")


def show_chart(title: Html | None, drawn: Chart, description: str) -> None:
    """Shows a chart. Its legend is HTML, which wraps where Vega's would be cut off."""
    keys = [
        tag("span", tag("b", key.symbol, style=f"color:{key.colour}"), key.name)
        for key in drawn.legend
    ]
    hint = tag("i.scroll-hint", "Scroll sideways for the rest") if drawn.scrolls else None
    if title or keys:
        show(title, tag("div.row.legend", *keys, hint))
    with st.container(key="scrolls") if drawn.scrolls else nullcontext():
        st.vega_lite_chart(spec=drawn.spec, width="stretch", alt=description)


def _bind(name: str, value: object, resets: Sequence[str] = ()) -> tuple[str, Callable[[], None]]:
    """Ties a widget to a name in the address, and returns its key and callback.

    Streamlit's own binding drops a default from the URL, and here defaults move with each new run.
    """
    key = f"control-{name}"
    st.session_state[key] = value
    # The lists start again from their first page, unless the visitor only looks into a case.
    page_numbers = [other for other in here().query if other not in CARRIED + OPENED]
    stale = dict.fromkeys(resets if name in OPENED else [*resets, *page_numbers])
    return key, lambda: change_address(stale | {name: st.session_state[key]})


def choose(
    label: str,
    name: str,
    options: Mapping[str, str],
    value: str | None = None,
    resets: Sequence[str] = (),
    *,
    takes_any: bool = False,
) -> str:
    """Shows a list and returns the choice: `value`, or else the address's, or else the first."""
    value = here().get(name) if value is None else value
    value = value if value in options else next(iter(options))
    key, write = _bind(name, value, resets)
    # Streamlit tells options apart by what they show.
    shown = names.number_repeats(options)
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
    values = [value for value in dict.fromkeys(here().query.get(name, ())) if value in options]
    key, write = _bind(name, values)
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
    value = here().get(name)
    key, write = _bind(name, value)
    st.text_input(label, key=key, on_change=write, placeholder=placeholder)
    return value


def page_number(name: str = "page") -> int:
    asked = here().get(name)
    return max(int(asked), 1) if asked.isdecimal() and len(asked) < 10 else 1


def show_paged(
    items: Sequence[T],
    size: int,
    draw: Callable[[Sequence[T]], Html],
    name: str = "page",
    *,
    may_be_more: bool = False,
) -> None:
    pages = max(ceil(len(items) / size), 1)
    number = min(page_number(name), pages)
    start, end = (number - 1) * size, min(number * size, len(items))
    count = f"{start + 1:,} to {end:,} of {len(items):,}"
    if may_be_more:
        count += " or more"
    drawn = draw(items[start:end])
    show(tag("div.paged", drawn, muted(count)) if pages > 1 else drawn)
    if pages > 1:
        # This widget objects to having its state set, so each page number gets a new one.
        key = f"control-{name}-{number}"
        st.pagination(pages, default=number, key=key, on_change=partial(_turn_page, name, key))


def _turn_page(name: str, key: str) -> None:
    change_address({name: str(st.session_state[key])})
