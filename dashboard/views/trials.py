"""The trials of other models and prompts, one at a time."""

import os
from posixpath import basename, dirname

import streamlit as st

from dashboard import controls
from dashboard.markup import Html, heading, note, prose, tag
from dashboard.navigation import here
from dashboard.source import Source
from regress.records.formats import UnreadableRunError, decode
from regress.records.trial import TRIAL, Trial
from regress.report import style, trial_page, trial_text
from regress.store.names import in_time_order

NEWEST = 50
NONE_YET = (
    "`regress trial --model A --model B` finds the cheapest model that is shown to be no worse. "
    "It keeps the trial beside your local runs, where `regress dashboard` shows it."
)


def draw(source: Source) -> None:
    trials, problems = ({}, []) if source.remote else _read(source)
    controls.show(heading("Trials"), *(note(problem, tone="wary") for problem in problems))
    if not trials:
        controls.show(tag("div.card", tag("p.lead", "No trials here"), tag("p", prose(NONE_YET))))
        return
    asked = here().get("trial")
    if asked and asked not in trials:
        controls.show(note("That trial is not here, so this is the newest.", tone="wary"))
    chosen = controls.choose("Trial", "trial", {id_: _label(t) for id_, t in trials.items()})
    st.html(f"<style>{trial_page.STYLE}</style>")
    controls.show(Html(trial_page.cards(trials[chosen])))


def _read(source: Source) -> tuple[dict[str, Trial], list[str]]:
    """The newest first, and the one that the address names however old it is."""
    store = source.open()
    paths = {basename(dirname(path)): path for path in store.paths() if basename(path) == TRIAL}
    ids = in_time_order(paths)[::-1]
    ids = [id_ for n, id_ in enumerate(ids) if n < NEWEST or id_ == here().get("trial")]
    contents, trials, problems = store.read([paths[id_] for id_ in ids]), {}, []
    for id_ in ids:
        try:
            trials[id_] = decode(Trial, contents.get(paths[id_], b""), paths[id_])
        except UnreadableRunError as error:
            problems.append(str(error))
    return trials, problems


def _label(trial: Trial) -> str:
    names = ", ".join(trial_text.name_of(candidate, trial) for candidate in trial.candidates)
    return style.clipped(f"{trial.created_at:%Y-%m-%d %H:%M} · {trial.suite} · {names}", 120)


draw(Source.from_env(os.environ))
