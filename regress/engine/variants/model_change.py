"""A change to a prompt and its model. Mixes are made from the two stored targets, with no git."""

import posixpath
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import ValidationError

from regress.edits.data_files import rewrite_data
from regress.edits.patch import FileFix, normalise_text
from regress.edits.prompt_files import apply_changes, rewrite_prompt_files, trim_prompt
from regress.edits.split import Mix
from regress.engine.arm import Arm
from regress.engine.variants.change import SplitChange
from regress.files.access import NoSuchFileError
from regress.prompt.includes import find_used_includes
from regress.prompt.prompt_file import PromptFile
from regress.records.target import Prompt, Target
from regress.skills.folder import rewrite_skill
from regress.suite.config import short_form
from regress.suite.suite import Suite
from regress.targets.model import ask_model
from regress.targets.session import Session
from regress.targets.tools import allow_functions


class ModelChange(SplitChange):
    def __init__(
        self, old: Target, new: Target, suite: Suite, suite_path: str, session: Session
    ) -> None:
        super().__init__(suite, suite_path, session)
        allow_functions(session, suite.tool_functions, suite.folder)
        split, self._new = self._splitter, new
        self._prompt = self._split_prompt(old.prompt, new.prompt)
        self._settings = {
            "model": split.whole("the model", old.model, new.model),
            "api": split.whole("the wire format", old.api, new.api),
            "params": split.keys("the parameter", old.params, new.params),
            "output_schema": split.whole("the output schema", old.output_schema, new.output_schema),
            "tools": split.items("a tool", old.tools or [], new.tools or []),
            "input": split.whole("the input column", old.input, new.input),
            "turns": split.whole("the column of turns", old.turns, new.turns),
            "max_steps": split.whole("the limit on steps", old.max_steps, new.max_steps),
        }
        # A change of white space is not counted as an edit, though it may be what did the harm.
        unedited = self._build_target(frozenset())
        self.may_miss_edits = not (unedited and _trim_target(unedited).same_as(_trim_target(old)))

    def arm(self, applied: frozenset[int]) -> Arm | None:
        if (target := self._build_target(applied)) is None:
            return None
        return Arm("mix", target, partial(ask_model, self._session, self._suite.connection, target))

    def build_undo_fixes(self, edits: Collection[int]) -> list[FileFix] | None:
        wanted = self._build_target(self._all_but(edits))
        suite, overrides = self._suite, self._suite.overrides
        if wanted is None or not suite.target.same_as(self._new):
            return None
        if overrides.model and wanted.model != self._new.model:
            return None
        file = suite.prompt_file
        texts: dict[str, str | None] = {}
        keys = _find_differences(
            {key: getattr(self._new, key) for key in self._settings}, vars(wanted)
        )
        if file:
            if wanted.prompt is None:
                return None
            should_be = replace(
                file, prompt=wanted.prompt, **self._take_prompt_file_settings(file, keys)
            )
            rewrite = rewrite_skill if file.form == "skill" else rewrite_prompt_files
            if (restored := rewrite(file, should_be)) is None:
                return None
            texts |= restored
        if keys and file and file.source.path == posixpath.basename(self._suite_path):
            return None  # A prompt file that is a whole suite has no place for a suite's keys.
        for path, data in self._list_settings_files(keys):
            if (
                text := rewrite_data(normalise_text(suite.files.read(path).decode()), data)
            ) is None:
                return None
            texts[path] = text
        fixes = [
            FileFix(self._from_root(path), self._read_if_present(path), texts[path])
            for path in texts
        ]
        return [
            fix for fix in fixes if fix.now is None or normalise_text(fix.now) != fix.fixed
        ] or None

    def _read_if_present(self, path: str) -> str | None:
        try:
            return self._suite.files.read(path).decode()
        except NoSuchFileError:
            return None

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
        parts["files"] = split.files(old.files or {}, new.files or {})
        if old.skill and new.skill:
            parts["skill"] = split.keys("the skill's", vars(old.skill), vars(new.skill))
        else:
            parts["skill"] = split.whole("the skill's description", old.skill, new.skill)
        parts["defaults"] = split.keys("the default of", old.defaults or {}, new.defaults or {})
        # A file that only one side includes comes and goes with the sentence that names it.
        before, after = old.includes or {}, new.includes or {}
        shared = {
            name: split.prose(f"the included {name}", before[name], text)
            for name, text in after.items()
            if name in before
        }
        parts["includes"] = lambda applied: (
            before | after | {n: m(applied) for n, m in shared.items()}
        )
        return lambda applied: {key: mix(applied) or None for key, mix in parts.items()}

    def _build_target(self, applied: frozenset[int]) -> Target | None:
        settings = {key: mix(applied) for key, mix in self._settings.items()}
        try:
            prompt = (parts := self._prompt(applied)) and Prompt.model_validate(parts)
        except ValidationError:
            return None
        if prompt and prompt.includes:
            prompt.includes = find_used_includes(prompt, prompt.includes) or None
        return self._new.model_copy(
            update=settings | {"prompt": prompt, "tools": settings["tools"] or None}
        )

    def _take_prompt_file_settings(self, file: PromptFile, keys: dict[str, Any]) -> dict[str, Any]:
        """Removes from `keys` the settings that belong in the prompt file, and returns them."""
        if not file.key_paths:
            return {}
        config, new, own = self._suite.config, self._new, {}
        if "model" in keys and not config.model:
            # If the file puts a publisher before the model's name, the fix keeps it.
            own["model"] = (file.model or "").removesuffix(new.model or "") + keys.pop("model")
        suite_has_schema = config.output or config.output_schema
        if "output_schema" in keys and file.output_schema and not suite_has_schema:
            own["output_schema"] = keys.pop("output_schema")
        if "tools" in keys and file.tools and not config.tools:
            own["tools"] = keys.pop("tools")
        if "params" in keys:
            wanted, in_file, in_suite = keys["params"], dict(file.params), dict(config.params)
            for name in new.params | wanted:
                if name not in wanted:
                    in_file.pop(name, None)
                    in_suite.pop(name, None)
                elif wanted[name] != new.params.get(name):
                    if name in file.params and wanted[name] == file.params[name]:
                        in_suite.pop(name, None)
                    else:
                        (in_suite if name in config.params else in_file)[name] = wanted[name]
            own["params"], keys["params"] = in_file, in_suite
            if in_suite == config.params:
                del keys["params"]
        return own

    def _list_settings_files(self, keys: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        """Yields each file that must change for these settings, with the data it should hold."""
        config, files = self._suite.config, self._suite.files
        for key, source in (("output_schema", config.output_schema), ("tools", config.tools)):
            if isinstance(source, str) and keys.get(key):
                yield source, keys.pop(key)
        if "output_schema" in keys and not config.output_schema:
            keys["output"] = (schema := keys.pop("output_schema")) and short_form(schema)
        name = posixpath.basename(self._suite_path)
        if keys and isinstance(data := files.data(name), dict):
            yield name, apply_changes(data, keys)


def _trim_target(target: Target) -> Target:
    """Strips the white space around a target's prompt, which is too slight to pay calls for."""
    return target.model_copy(update={"prompt": target.prompt and trim_prompt(target.prompt)})


def _find_differences(now: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
    return {key: wanted[key] for key in now if (now[key] or None) != (wanted[key] or None)}
