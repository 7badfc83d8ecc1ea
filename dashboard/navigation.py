"""The browser's address, the defaults for what it leaves out, and the menu."""

from collections.abc import Mapping

import streamlit as st
from streamlit.navigation.page import Page

from dashboard import history
from dashboard.address import Address, Value
from dashboard.archive import Archive
from regress.records.state import LOOK_BACK, is_aside, mark_superseded
from regress.records.summary import Summary

_ADDRESS, _CHANGES = "address", "address-changes"


def here() -> Address:
    address: Address = st.session_state.get(_ADDRESS, Address("overview"))
    return address


def change_address(values: Mapping[str, Value]) -> None:
    """Notes a widget's change to the address. It takes effect in `arrive`."""
    st.session_state[_CHANGES] = {**st.session_state.get(_CHANGES, {}), **values}


def arrive(archive: Archive, page: str) -> None:
    """Works out the page's address. It is written once, as each write adds to the history."""
    asked = Address(page, {name: st.query_params.get_all(name) for name in st.query_params})
    address = add_defaults(archive, asked.changed(**st.session_state.pop(_CHANGES, {})))
    if address != asked:
        st.query_params.from_dict(address.query)
    st.session_state[_ADDRESS] = address


def show_menu(archive: Archive, pages: Mapping[str, Page]) -> None:
    """Shows the menu. Streamlit's own would drop the query, so this one is made of links."""
    with st.container(horizontal=True, gap="xsmall", key="menu"):
        for name, page in pages.items():
            st.page_link(page, query_params=add_defaults(archive, here().on(name)).query)


def add_defaults(archive: Archive, address: Address) -> Address:
    """Writes the page's defaults into the address, since they move with each new run.

    A name that cannot be found stays, because its run may be about to arrive.
    """
    if address.page == "trials":
        asked, suite = address.get("trial"), address.get("suite")
        # A trial that was carried over from another suite gives way to this suite's newest.
        if asked and (asked not in archive.trials or asked in archive.trials_of(suite)):
            return address
        return address.changed(trial=next(archive.trials_of(suite), None))
    if address.page == "overview" or not archive.suites:
        return address
    named = archive.summary(address.get("run"))
    suite = named.suite if named else address.get("suite") or next(iter(archive.suites))
    address = address.changed(suite=suite)
    if not address.get("run") and (named := pick_default_run(archive, suite, address.page)):
        address = address.changed(run=named.run_id)
    if named and address.page == "compare" and address.get("baseline") in ("", named.run_id):
        address = address.changed(baseline=pick_default_baseline(archive, named))
    return address


def pick_default_run(archive: Archive, suite: str, page: str) -> Summary | None:
    """Picks the run to show when the address names none, if the page is about one run."""
    if page not in ("compare", "cases"):
        return None
    if page == "cases" and (known := history.state(archive, suite, 10).known):
        return known
    newest = mark_superseded(archive.newest(suite, LOOK_BACK))
    return min(newest, key=lambda run: (run.origin.event == "base", is_aside(run)), default=None)


def pick_default_baseline(archive: Archive, run: Summary) -> str | None:
    """Returns the id of the gate's baseline, or for an imported run that of the run before it."""
    if run.baseline_run_id or run.status != "not_evaluated":
        return run.baseline_run_id
    ids = archive.suites.get(run.suite, [])
    return next(iter(ids[ids.index(run.run_id) + 1 :]), None) if run.run_id in ids else None
