"""Widgets. A control's state lives in the URL, so that every view has one."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import ceil
from typing import TypeVar

import streamlit as st

from dashboard.charts import Spec
from dashboard.markup import Html, join, tag

T = TypeVar("T")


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
