"""What the proxy saw of an application's calls, where that limits what a run shows."""

from regress.records.run import Run
from regress.records.verdict import Finding, note, quoted
from regress.records.words import listed


def observed_findings(run: Run) -> list[Finding]:
    target = run.target
    samples = [sample for case in run.cases for sample in case.samples]
    counts = [sample.calls for sample in samples if sample.calls is not None]
    if not (target.is_observed and counts):
        return []
    if not any(counts):
        untested = f", and {quoted(target.model)} was not tested" if target.model else ""
        text = (
            f"`observe` saw no model call, so tool calls and cost are unknown{untested}. "
            "If the code sets its own base URL, its calls cannot be seen."
        )
        return [Finding(level="warn", text=text)]
    if not target.model:
        return []
    asked = sorted({name for s in samples for name in s.asked_for or ()})
    if not (replaced := list(filter(target.replaces, asked))):
        why = "it made no call that writes an answer"
        if asked:
            why = f"its `main_model` is not among those that the code asked for: {listed(asked)}"
        text = f"{quoted(target.model)} was not tested in the target, as {why}."
        return [Finding(level="warn", text=text)]
    text = f"{quoted(target.model)} answered in place of the code's {listed(replaced)}."
    if len(replaced) > 1:
        text += " Replacing them all was a guess. To replace one, name it in `target.main_model`."
    return [] if replaced == [target.model] else [note(text)]
