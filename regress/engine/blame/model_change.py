"""A change to a prompt and its model. Mixes are made from the two stored targets, with no git."""

import posixpath
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from pydantic import ValidationError

from regress.blame.patch import FileFix, plain
from regress.blame.rewrite import rewritten
from regress.blame.split import Mix
from regress.engine.arm import Arm
from regress.engine.blame.change import Change
from regress.records.target import Prompt, Target
from regress.suite.config import short_form
from regress.suite.formats import structured
from regress.suite.suite import Suite
from regress.targets.model import ask_model
from regress.targets.session import Session


class ModelChange(Change):
    def __init__(
        self, old: Target, new: Target, suite: Suite, suite_path: str, session: Session
    ) -> None:
        super().__init__(suite, suite_path, session)
        split, self._new = self._splitter, new
        self._prompt = self._split_prompt(old.prompt, new.prompt)
        self._settings = {
            "model": split.whole("the model", old.model, new.model),
            "api": split.whole("the wire format", old.api, new.api),
            "params": split.keys("the parameter", old.params, new.params),
            "output_schema": split.whole("the output schema", old.output_schema, new.output_schema),
            "tools": split.items("a tool", old.tools or [], new.tools or []),
            "input": split.whole("the input column", old.input, new.input),
        }
        # White space is no edit, and yet it may be what did the harm.
        unedited = self._target(frozenset())
        self.may_miss_edits = not (unedited and _trimmed(unedited).same_as(_trimmed(old)))

    def arm(self, applied: frozenset[int]) -> Arm | None:
        if (target := self._target(applied)) is None:
            return None
        return Arm("mix", target, partial(ask_model, self._session, self._suite.connection, target))

    def undoing(self, edits: Collection[int]) -> list[FileFix] | None:
        wanted, suite, overrides = (
            self._target(self._all_but(edits)),
            self._suite,
            self._suite.overrides,
        )
        if wanted is None or not suite.target.same_as(self._new):
            return None
        if overrides.model and wanted.model != self._new.model:
            return None
        fixes = []
        for path, data in self._files_for(wanted):
            stored = suite.files.read(path).decode()
            now = plain(stored)
            fixed = (
                now.replace(now.strip(), data) if isinstance(data, str) else rewritten(now, data)
            )
            if fixed is None:
                return None
            fixes += [FileFix(self._from_root(path), stored, fixed)] if fixed != now else []
        return fixes or None

    def _split_prompt(self, old: Prompt | None, new: Prompt | None) -> Mix:
        split = self._splitter
        if old is None or new is None or bool(old.messages) != bool(new.messages):
            return split.whole("the prompt", old and old.model_dump(), new and new.model_dump())
        parts = {
            "system_prompt": split.prose(
                "the prompt", old.system_prompt or "", new.system_prompt or ""
            ),
            "few_shot_examples": split.items(
                "a few-shot example", old.few_shot_examples or [], new.few_shot_examples or []
            ),
            "user_prompt": split.prose("the prompt", old.user_prompt or "", new.user_prompt or ""),
            "messages": split.items("the prompt", old.messages or [], new.messages or []),
        }
        return lambda applied: {key: mix(applied) or None for key, mix in parts.items()}

    def _target(self, applied: frozenset[int]) -> Target | None:
        settings = {key: mix(applied) for key, mix in self._settings.items()}
        try:
            prompt = (parts := self._prompt(applied)) and Prompt.model_validate(parts)
        except ValidationError:
            return None
        return self._new.model_copy(
            update=settings | {"prompt": prompt, "tools": settings["tools"] or None}
        )

    def _files_for(self, wanted: Target) -> Iterator[tuple[str, Any]]:
        """Each file that may have to change, and the data or the plain text that it should hold."""
        new, config, files = self._new, self._suite.config, self._suite.files
        if new.prompt and wanted.prompt and (path := new.prompt_path):
            parts = _differences(
                new.prompt.model_dump(exclude={"version_id", "description"}),
                wanted.prompt.model_dump(),
            )
            if not path.lower().endswith(structured.SUFFIXES):
                yield path, wanted.prompt.system_prompt or wanted.prompt.user_prompt
            elif isinstance(data := files.data(path), dict):
                yield path, _updated(data, parts)
            else:
                yield path, wanted.prompt.messages
        keys = _differences({key: getattr(new, key) for key in self._settings}, vars(wanted))
        for key, source in (("output_schema", config.output_schema), ("tools", config.tools)):
            if isinstance(source, str) and keys.get(key):
                yield source, keys.pop(key)
        if "output_schema" in keys and not config.output_schema:
            keys["output"] = (schema := keys.pop("output_schema")) and short_form(schema)
        name = posixpath.basename(self._suite_path)
        if isinstance(data := files.data(name), dict):
            yield name, _updated(data, keys)


def _trimmed(target: Target) -> Target:
    """Without the white space around its prompt, which is too slight to pay calls for."""
    if (prompt := target.prompt) is None:
        return target
    texts = {key: text.strip() for key, text in vars(prompt).items() if isinstance(text, str)}
    return target.model_copy(update={"prompt": prompt.model_copy(update=texts)})


def _differences(now: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
    return {key: wanted[key] for key in now if (now[key] or None) != (wanted[key] or None)}


def _updated(data: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A key whose value becomes empty is removed."""
    return {key: value for key, value in (data | changes).items() if value or key not in changes}
