"""A skill's `evals/` become the records of a golden set. What is not understood is named."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from regress.files.parsing import parse_json, parse_yaml
from regress.prompt.messages import is_conversation
from regress.records.base import as_text, fingerprint
from regress.records.drafted import DRAFTED_FILE, RULE, SOURCE
from regress.records.errors import UsageError
from regress.records.target import SHOULD_TRIGGER
from regress.records.verdict import Finding, note
from regress.records.words import listed
from regress.skills.assertions import TYPES, first_key, list_assertions, to_sentences
from regress.skills.folder import EVALS, MAX_FILE_BYTES, SkillFolder, is_script

EVALS_FILE = f"{EVALS}evals.json"
DRAFTED_EVALS = EVALS + DRAFTED_FILE
# The columns that every eval has, whatever its own keys are called.
PROMPT, ASSERTIONS = "prompt", "assertions"
_PROMPT_KEYS = (
    PROMPT, "task", "query", "input", "user_prompt", "user_message", "user_input", "question",
    "request", "messages",
)  # fmt: skip
_ASSERTION_KEYS = (
    ASSERTIONS, "expectations", "expected_behavior", "expected_behaviors", "expected_behaviour",
    "checks", "criteria", "success_criteria", "evaluation_criteria", "rubric", "scorers", "assert",
)  # fmt: skip
_EXPECTED_KEYS = ("expected_output", "expected", "expected_result", "expected_outcome")
_FILES_KEYS = ("files", "input_files")
_ID_KEYS = ("id", "eval_id", "name", "eval_name")
_LABEL_KEYS = ("title", "description", "tags", "category", "kind", "difficulty", "notes", "trap")
_KNOWN_KEYS = {
    *_ASSERTION_KEYS, *TYPES, *_EXPECTED_KEYS, *_FILES_KEYS, *_ID_KEYS, *_LABEL_KEYS,
    SHOULD_TRIGGER, "must_pass",
}  # fmt: skip
# Lists of queries that say by their own name whether the skill should be chosen.
_QUERY_LISTS = {SHOULD_TRIGGER: True, "should_not_trigger": False}
_OTHER_SPELLING = re.compile(r'"(?:should|expect|expected)[-_]?trigger"(?=\s*:)', re.IGNORECASE)
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

Record = dict[str, Any]


class EvalsReader:
    """Reads one skill's evals and trigger queries.

    With `keeps_columns`, the evals are for a suite file, whose checks may read any of their keys.
    """

    def __init__(
        self, folder: SkillFolder, input_column: str = PROMPT, *, keeps_columns: bool = False
    ) -> None:
        self._folder, self._input, self._keeps_columns = folder, input_column, keeps_columns
        self.evals: list[Record] = []
        self.queries: list[Record] = []
        self._ids: Counter[str] = Counter()
        self._input_files: set[str] = set()
        # What was left out, by the words that say why.
        self._left_out: dict[str, list[str]] = defaultdict(list)

        if EVALS_FILE in folder.texts or keeps_columns:
            self._read_evals()
        if DRAFTED_EVALS in folder.texts and not keeps_columns:
            self._read_drafted()
        for name, text in folder.texts.items():
            is_other = name.startswith(EVALS) and name not in (
                EVALS_FILE,
                DRAFTED_EVALS,
                *self._input_files,
            )
            has_queries = SHOULD_TRIGGER in (text or "") or _OTHER_SPELLING.search(text or "")
            if is_other and (has_queries or "trigger" in posixpath.basename(name)):
                self._read_queries(name)

    @property
    def notices(self) -> list[Finding]:
        return [
            note(f"In the skill's evals, {why}: {listed(list(dict.fromkeys(names)), 10)}.")
            for why, names in self._left_out.items()
        ]

    def _read_evals(self) -> None:
        entries = list(self._find_entries(self._parse(EVALS_FILE)))
        for number, entry in enumerate(entries, 1):
            if (key := self._find_prompt_key(entry)) is None:
                name = as_text(entry.get(first_key(entry, _ID_KEYS) or "")) or f"number {number}"
                self._left_out["these have no `prompt` and were not run"].append(name)
            elif SHOULD_TRIGGER not in entry or self._add_query(entry, key):
                self._add_eval(entry, key)
        if entries and not any(map(self._find_prompt_key, entries)):
            raise UsageError(
                f"{self._folder.show(EVALS_FILE)}: no eval has a `prompt`. Write each like "
                '{"prompt": "...", "assertions": ["..."]}.'
            )

    def _read_drafted(self) -> None:
        text, place = self._folder.text(DRAFTED_EVALS), self._folder.show(DRAFTED_EVALS)
        for document in parse_yaml(text, place, cases=True):
            for entry in self._find_entries(document):
                if (key := self._find_prompt_key(entry)) is None:
                    raise UsageError(f"{place}: a case has no `prompt`. Give it one, or delete it.")
                self._add_eval(entry, key, kept_keys=(SOURCE, RULE))

    def _read_queries(self, name: str) -> None:
        if name.endswith((".json", ".jsonl", ".yaml", ".yml")):
            for entry in self._find_entries(self._parse(name)):
                if (key := self._find_prompt_key(entry)) and SHOULD_TRIGGER in entry:
                    self._add_query(entry, key)
                else:
                    why = f"entries with no `query` or `{SHOULD_TRIGGER}` were not run in these"
                    self._left_out[why].append(name)
        elif not (name.endswith(".md") or is_script(name)):
            why = "trigger queries are read only from JSON and YAML, so these were not run"
            self._left_out[why].append(name)

    def _parse(self, name: str) -> Any:
        text, place = self._folder.text(name), self._folder.show(name)
        text = _OTHER_SPELLING.sub(f'"{SHOULD_TRIGGER}"', text)
        if name.endswith(".jsonl"):
            lines = enumerate(text.split("\n"), 1)
            return [parse_json(line, place, number) for number, line in lines if line.strip()]
        parse = parse_json if name.endswith(".json") else parse_yaml
        return parse(text, place) if text.strip() else []

    def _find_prompt_key(self, entry: Record) -> str | None:
        usable = {
            key: value
            for key, value in entry.items()
            if (isinstance(value, str) and value.strip()) or is_conversation(value)
        }
        return first_key(usable, (self._input, *_PROMPT_KEYS))

    def _find_entries(self, data: Any, name: str = "") -> Iterator[Record]:
        """Yields the evals and the queries in a file's data, whatever keys they are kept under."""
        if isinstance(data, list):
            entries = [item if isinstance(item, dict) else {"query": item} for item in data]
            if name in _QUERY_LISTS:
                yield from ({SHOULD_TRIGGER: _QUERY_LISTS[name]} | entry for entry in entries)
            elif name in ("", "evals") or any(map(self._is_entry, data)):
                for entry in entries:
                    inner = [] if self._is_entry(entry) else list(self._find_entries(entry))
                    yield from inner or [entry]
            elif data and name not in _LABEL_KEYS:
                inner = [entry for item in data for entry in self._find_entries(item)]
                if not inner:
                    self._left_out["these lists hold no eval and were not used"].append(name)
                yield from inner
        elif isinstance(data, dict):
            # A file may have a `task` of its own, beside its list of evals.
            holds_evals = any(
                isinstance(v, list) and any(map(self._is_case, v)) for v in data.values()
            )
            if self._is_entry(data) and not holds_evals:
                yield data if first_key(data, _ID_KEYS) or not name else {"id": name} | data
                return
            for key, value in data.items():
                yield from self._find_entries(value, key)

    def _is_entry(self, item: Any) -> bool:
        return isinstance(item, dict) and self._find_prompt_key(item) is not None

    def _is_case(self, item: Any) -> bool:
        keys = (*_ASSERTION_KEYS, *_EXPECTED_KEYS, SHOULD_TRIGGER)
        return self._is_entry(item) and first_key(item, keys) is not None

    def _add_query(self, entry: Record, key: str) -> bool:
        """Adds a trigger query. Returns whether the entry is an eval of the instructions too."""
        name = as_text(entry.get("id")) or fingerprint(entry[key])[:6]
        should = _TRUTHS.get(as_text(entry[SHOULD_TRIGGER]).lower())
        query = {self._input: entry[key], SHOULD_TRIGGER: should}
        if should is None:
            why = f"`{SHOULD_TRIGGER}` was not tested in these, as it is neither true nor false"
            self._left_out[why].append(name)
        elif not any(query.items() <= other.items() for other in self.queries):
            marks = {"must_pass": entry["must_pass"]} if "must_pass" in entry else {}
            self.queries.append({"id": self._make_unique(f"trigger-{name}"), **query, **marks})
        if should is False and first_key(entry, _ASSERTION_KEYS):
            why = "these should not trigger the skill, so their assertions were not graded"
            self._left_out[why].append(name)
        graded_by = first_key(entry, (*_ASSERTION_KEYS, *TYPES, *_EXPECTED_KEYS))
        return should is not False and graded_by is not None

    def _add_eval(self, entry: Record, key: str, kept_keys: tuple[str, ...] = ()) -> None:
        name = as_text(entry.get(first_key(entry, _ID_KEYS) or "")).strip()
        name = self._make_unique(name or fingerprint(entry[key])[:6])
        sentences = self._read_assertions(entry, name)
        message = self._attach_files(entry[key], entry, name)
        if self._keeps_columns:
            own = {k: sentences if k in _ASSERTION_KEYS else v for k, v in entry.items()}
            own.pop(SHOULD_TRIGGER, None)
        elif sentences:
            own = {"must_pass": entry.get("must_pass")}
            own |= {k: entry[k] for k in kept_keys if k in entry}
            known = (key, *kept_keys, *_KNOWN_KEYS)
            unused = [k for k in entry if k not in known and first_key(entry, [k])]
            for unknown in unused:
                self._left_out["these keys are not understood and were not used"].append(unknown)
        else:
            why = "these have no assertions and no `expected_output`, and were not run"
            self._left_out[why].append(name)
            return
        self.evals.append(own | {"id": name, self._input: message, ASSERTIONS: sentences})

    def _read_assertions(self, entry: Record, name: str) -> list[str]:
        keys = [key for key in (*_ASSERTION_KEYS, *TYPES) if first_key(entry, [key])]
        sentences = []
        for key in keys:
            given = [{key: entry[key]}] if key in TYPES else list_assertions(entry[key])
            for number, assertion in enumerate(given, 1):
                if not (found := to_sentences(assertion)):
                    why = "these assertions are not understood and were not graded"
                    self._left_out[why].append(f"{key} {number} of eval {name}")
                sentences += found
        expected = entry.get(first_key(entry, _EXPECTED_KEYS) or "", [])
        prose = expected if isinstance(expected, list) else [expected]
        return sorted(set(sentences)) or [text for text in map(as_text, prose) if text.strip()]

    def _attach_files(self, prompt: Any, entry: Record, name: str) -> Any:
        """Returns the user's message with the eval's input files, which no other case gets."""
        given = entry.get(first_key(entry, _FILES_KEYS) or "", [])
        if isinstance(given, dict) and not first_key(given, ("path", "name")):
            given = [{"path": path, "content": content} for path, content in given.items()]
        parts = [
            part
            for file in (given if isinstance(given, list) else [given])
            for part in self._describe_file(file, name)
        ]
        if not parts or isinstance(prompt, str):
            return "\n\n".join([prompt, *parts]) if parts else prompt
        return [*prompt, {"role": "user", "content": "\n\n".join(parts)}]

    def _describe_file(self, file: Any, eval_name: str) -> Iterator[str]:
        given = file if isinstance(file, dict) else {"path": file}
        path = as_text(given.get(first_key(given, ("path", "name", "filename", "source")) or ""))
        if (
            key := next((k for k in ("content", "contents", "text") if k in given), None)
        ) is not None:
            yield _as_attachment(path, as_text(given[key]))
            return
        if not (names := self._find_files(path)):
            why = "these input files are not in the skill, and their evals ran without them"
            self._left_out[why].append(path or f"a file of eval {eval_name}")
        for name in names:
            self._input_files.add(name)
            if (text := self._folder.texts[name]) is None:
                why = f"these input files are binary, links or over {MAX_FILE_BYTES // 1000} kB"
                self._left_out[f"{why}, and were left out"].append(name)
            elif not name.startswith(EVALS):
                # The model can read it. If it were a part of the case, a harmful edit to it would
                # be given to the base too, and so go unseen.
                yield f"Read the file {name}."
            else:
                yield _as_attachment(name, text)

    def _find_files(self, path: str) -> list[str]:
        """Finds a file or a folder's files, from the skill's root, `evals/` or the repository's."""
        path = posixpath.normpath(path.replace("\\", "/"))
        starts = [path, posixpath.normpath(f"{EVALS}{path}")]
        if not path.startswith(("/", "..")) and f"/{EVALS}" in path:
            starts.append(path[path.index(f"/{EVALS}") + 1 :])
        for start in starts:
            found = [n for n in self._folder.texts if n == start or n.startswith(f"{start}/")]
            if found and EVALS_FILE not in found:
                return found
        return []

    def _make_unique(self, name: str) -> str:
        self._ids[name] += 1
        return name if self._ids[name] == 1 else self._make_unique(f"{name}-{self._ids[name]}")


def _as_attachment(path: str, text: str) -> str:
    return f'<file path="{path}">\n{text.rstrip()}\n</file>'
