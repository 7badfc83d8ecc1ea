"""The one way to name a run, and to shorten ids: by what sets each apart from those beside it.

    named = names.of_runs(summaries)   # {run_id: "gpt-5-mini · temperature 0.7"}
    short = names.short_ids(case_ids)  # {id: "…refund_in_euros"}

No two names, and no two short ids, are alike. Both are users' text, for a view to escape.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC

from regress.records.base import as_text
from regress.records.summary import Summary
from regress.report.text import style
from regress.report.text.alignment import shared_start

MAX_PART = 40
# An end as short as "…7]" tells a reader nothing, so this many characters are always kept.
MIN_KEPT = 10


def of_runs(runs: Sequence[Summary]) -> dict[str, str]:
    """Names each run by the prompt, model and parameters that set it apart from the others.

    Runs that are alike in those are told apart by pull request, commit, time or order.
    """
    runs = list({run.run_id: run for run in runs}.values())
    labels = _shorten_paths(run.label for run in runs)
    models = short_ids((run.model or "" for run in runs), MAX_PART)
    # A summary written by release 1.0 has no parameters. They are unknown and not empty, so such
    # a run must not make the others' parameters look as if they varied.
    known = [run.params for run in runs if run.params is not None]
    keys = sorted({key for params in known for key in params})
    varied = [key for key in keys if len({as_text(params.get(key)) for params in known}) > 1]

    def setup(run: Summary) -> list[str]:
        parts = [labels[run.label]] if len(labels) > 1 else []
        if len(models) > 1:
            parts.append(models[run.model or ""])
        params = run.params or {}
        parts += [style.clip(f"{k} {as_text(params[k])}", MAX_PART) for k in varied if k in params]
        return list(filter(None, parts)) or [labels[run.label]]

    named = {run.run_id: setup(run) for run in runs}
    for tell_apart in _TIE_BREAKERS:
        alike = defaultdict(list)
        for run in runs:
            alike[tuple(named[run.run_id])].append(run)
        for group in alike.values():
            if len(set(found := list(map(tell_apart, group)))) > 1:
                for run, part in zip(group, found, strict=True):
                    if part:
                        named[run.run_id].append(part)
    oldest_first = sorted(runs, key=lambda run: (run.created_at.timestamp(), run.run_id))
    distinct = number_repeats({r.run_id: " · ".join(named[r.run_id]) for r in oldest_first})
    return {run_id: distinct[run_id] for run_id in named}


def number_repeats(texts: Mapping[str, str]) -> dict[str, str]:
    """Numbers the texts that occur more than once, as in "main.yaml (2 of 3)"."""
    times, seen, numbered = Counter(texts.values()), Counter[str](), {}
    for key, text in texts.items():
        seen[text] += 1
        numbered[key] = text if times[text] == 1 else f"{text} ({seen[text]} of {times[text]})"
    return numbered


def short_ids(ids: Iterable[str], most: int = 36) -> dict[str, str]:
    """Shortens each long id by the start that it shares with others, or else by its middle.

    A test's own name is kept. An id stays whole if its short form would be the same as another's.
    """
    ordered = sorted(set(ids))
    shared = _measure_shared_words([name for name in ordered if len(name) > most])
    short = {name: _shorten_id(name, shared, most) for name in ordered}
    alike = defaultdict(list)
    for name in ordered:
        alike[short[name]].append(name)
    for group in (group for group in alike.values() if len(group) > 1):
        short |= {name: _shorten_id(name, _measure_shared_words(group), most) for name in group}
    times = Counter(short.values())
    return {name: brief if times[brief] == 1 else name for name, brief in short.items()}


def _measure_shared_words(names: Sequence[str]) -> int:
    """Measures the start that the names share, ending before the word in which they differ."""
    if len(names) < 2:
        return 0
    first, last = min(names), max(names)
    start = first[: min(shared_start(first, last), max(min(map(len, names)) - MIN_KEPT, 0))]
    word = re.search(r"[^\W_]{0,12}\Z", start)
    return word.start() if word else 0


def _shorten_id(name: str, shared: int, most: int) -> str:
    if len(name) <= most:
        return name
    rest = f"…{name[shared:]}" if shared > 1 else name
    head = name.partition("[")[0]
    _, is_test, test = head.rpartition("::")
    if not is_test or (shared <= len(head) - len(test) and len(rest) <= most):
        return _cut_middle(rest, most)
    # A test is known by its name, so only its path and its parameters are cut.
    parameters, room = name[len(head) :], max(most - len(test) - 1, 2 * MIN_KEPT)
    if len(parameters) > room and shared > len(head) + 2:
        parameters = f"[…{name[shared:]}"
    return f"…{test}{_cut_middle(parameters, room)}"


def _cut_middle(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}…{text[most // 2 + 1 - most :]}"


def _shorten_paths(labels: Iterable[str]) -> dict[str, str]:
    """Shortens each path to its file name, unless another path has the same file name."""
    files = {label: label.rpartition("/")[2] for label in labels}
    times = Counter(files.values())
    kept = {label: name if times[name] == 1 else label for label, name in files.items()}
    short = short_ids(kept.values(), MAX_PART)
    return {label: short[name] for label, name in kept.items()}


def _format_time(run: Summary, pattern: str) -> str:
    moment = run.created_at
    return (moment.astimezone(UTC) if moment.tzinfo else moment).strftime(pattern)


_TIE_BREAKERS: tuple[Callable[[Summary], str], ...] = (
    lambda run: f"PR #{run.origin.pr}" if run.origin.pr else "",
    lambda run: "" if run.origin.demo else (run.origin.commit or "")[:7],
    lambda run: _format_time(run, "%b %d, %H:%M"),
)
