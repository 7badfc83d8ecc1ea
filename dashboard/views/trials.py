"""The trials of other models and prompts, one at a time."""

import streamlit as st

from dashboard import controls, shell
from dashboard.archive import Archive, in_utc
from dashboard.markup import Html, note, prose, tag
from dashboard.navigation import here
from regress.records.formats import UnreadableRunError
from regress.records.trial import Trial
from regress.records.verdict import quoted
from regress.records.words import plural
from regress.report.text import style
from regress.trial.views import page, text

MAX_LISTED = 50
NONE_YET = (
    "`regress trial --model A --model B` finds out whether a cheaper model would do as well. "
    "It keeps the trial beside your local runs, where `regress dashboard` shows it."
)


def draw(archive: Archive) -> None:
    asked, suite, trials = here().get("trial"), here().get("suite"), {}
    ids = list(archive.trials_of(suite))
    if others := len(archive.trials) - len(ids):
        said = f"The suite {quoted(suite)} has {plural(len(ids), 'trial')}. "
        link = here().changed(suite=None).link(f"Show all {len(ids) + others:,}")
        controls.show(tag("p", prose(said), link))
    for place, trial_id in enumerate(ids):
        if place < MAX_LISTED or trial_id == asked:
            try:
                trials[trial_id] = archive.trial(trial_id)
            except UnreadableRunError as error:
                controls.show(note(str(error), tone="wary"))
    if not trials:
        controls.show(tag("div.card", tag("p.lead", "No trials here"), tag("p", prose(NONE_YET))))
        return
    if asked not in trials:
        said = f"The trial {quoted(asked)} cannot be opened, so this is the newest."
        controls.show(note(prose(said), tone="wary"))
    stored = len(ids)
    cut = f" (the newest {MAX_LISTED} of {stored:,}; paste an id for another)"
    options = {trial_id: _name_trial(trial) for trial_id, trial in trials.items()}
    label = f"Trial{cut}" if stored > MAX_LISTED else "Trial"
    chosen = controls.choose(label, "trial", options, takes_any=True)
    st.html(f"<style>{page.STYLE}</style>")
    controls.show(Html(page.draw_cards(trials[chosen])))


def _name_trial(trial: Trial) -> str:
    names = ", ".join(text.name_of(candidate, trial) for candidate in trial.candidates)
    return style.clip(f"{trial.suite} · {in_utc(trial.created_at):%Y-%m-%d %H:%M} · {names}", 120)


if __name__ == "__main__":
    draw(shell.archive())
