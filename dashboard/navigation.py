"""The browser's address and the menu."""

from collections.abc import Mapping

import streamlit as st
from streamlit.navigation.page import Page

from dashboard.address import Address, Value
from dashboard.archive import Archive
from dashboard.defaults import completed

_ADDRESS, _CHANGES = "address", "address-changes"


def here() -> Address:
    address: Address = st.session_state[_ADDRESS]
    return address


def change(values: Mapping[str, Value]) -> None:
    """For a widget's callback. It takes effect in `arrive`."""
    st.session_state[_CHANGES] = {**st.session_state.get(_CHANGES, {}), **values}


def arrive(archive: Archive, page: str) -> None:
    """Writes the address at most once, as each write is a step in the browser's history."""
    asked = Address(page, {name: st.query_params.get_all(name) for name in st.query_params})
    address = completed(archive, asked.changed(**st.session_state.pop(_CHANGES, {})))
    if address != asked:
        st.query_params.from_dict(address.query)
    st.session_state[_ADDRESS] = address


def menu(archive: Archive, pages: Mapping[str, Page]) -> None:
    """Streamlit's own menu would drop the query."""
    with st.container(horizontal=True, gap="xsmall", key="menu"):
        for name, page in pages.items():
            st.page_link(page, query_params=completed(archive, here().on(name)).query)
