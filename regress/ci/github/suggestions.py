"""The review comments that undo the guilty edits, each in one click.

Guilty edits are found in GitHub's test merge, but a comment's lines are counted in the pull
request's head, so each edit is placed there first.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from regress.ci.github.hunks import Replacement, Span, lines_of, replacements
from regress.records.verdict import Blame, Culprit
from regress.report.formats import markdown


class Suggestion(NamedTuple):
    path: str
    # The lines to replace, counted in the pull request's head.
    span: Span
    body: str


class Versions(NamedTuple):
    """One file's lines in the test merge, and in the pull request's head."""

    merged: list[str]
    head: list[str]

    def in_head(self, span: Span) -> Span | None:
        """Returns where the head has these lines of the merge, if it has them in one piece."""
        matcher = SequenceMatcher(None, self.merged, self.head, autojunk=False)
        for merged, head, size in matcher.get_matching_blocks():
            if Span(merged + 1, merged + size).holds(span):
                return Span(span.first + head - merged, span.last + head - merged)
        return None


def guilty_files(
    blame: Blame | None,
    root: Path,
    head: str,
    read_blobs: Callable[[list[str]], Sequence[bytes | None]],
) -> dict[str, Versions]:
    """Reads each file that has a guilty edit, if both the checkout and the commit `head` have it.

    `read_blobs` takes git's names for objects, and gives None for one that does not exist.
    """
    named = {culprit.file for culprit in blame.culprits if culprit.file} if blame else set()
    paths = [path for path in sorted(named) if (root / path).is_file()]
    if not paths:
        return {}
    contents = read_blobs([f"{head}:{path}" for path in paths])
    return {
        path: Versions(_decode_lines((root / path).read_bytes()), _decode_lines(content))
        for path, content in zip(paths, contents, strict=True)
        if content is not None
    }


def _decode_lines(content: bytes) -> list[str]:
    # An empty file counts as one empty line, since an edit that emptied it is placed on line 1.
    return lines_of(content.decode(errors="replace")) or [""]


def suggestions(blame: Blame | None, files: Mapping[str, Versions]) -> list[Suggestion]:
    if not (blame and blame.patch):
        return []
    found = []
    for path, changes in replacements(blame.patch).items():
        if (versions := files.get(path)) is None:
            continue
        placed = [(Span(*c.lines), c) for c in blame.culprits if c.file == path and c.lines]
        for span in _join_overlapping([lines for lines, _ in placed], changes):
            culprits = [culprit for lines, culprit in placed if span.holds(lines)]
            body = markdown.suggestion(culprits, _old_text(span, culprits, changes, versions))
            if (in_head := versions.in_head(span)) and len(body.encode()) <= markdown.MAX_BYTES:
                found.append(Suggestion(path, in_head, body))
    return found


def _join_overlapping(spans: Sequence[Span], changes: Sequence[Replacement]) -> Iterator[Span]:
    """Yields the lines of each suggestion.

    Edits that share a line get one suggestion, since undoing either alone would keep the other.
    """
    shared = [span for pair in combinations(spans, 2) if Span.overlaps(*pair) for span in pair]
    # A shared suggestion's text comes from the patch, so it must cover each change that it touches.
    touched = [c.span for c in changes if any(map(c.span.overlaps, shared))]
    waiting = sorted([*spans, *touched])
    while waiting:
        span = waiting.pop(0)
        while waiting and waiting[0].first <= span.last:
            span = Span(span.first, max(span.last, waiting.pop(0).last))
        yield span


def _old_text(
    span: Span, culprits: Sequence[Culprit], changes: Sequence[Replacement], versions: Versions
) -> list[str]:
    """Returns the lines that replace `span` to undo the edits in it."""
    if [culprit.lines for culprit in culprits] == [span]:
        return culprits[0].was
    lines = versions.merged[span.first - 1 : span.last]
    for (first, last), old in reversed(changes):
        # An insertion belongs to the line before it, as a culprit that only removed text does.
        if span.first <= min(first, max(last, 1)) and last <= span.last:
            lines[first - span.first : last - span.first + 1] = old
    return lines
