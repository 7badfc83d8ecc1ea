"""`regress init`."""

import os
from argparse import Namespace
from pathlib import Path

from regress.ci.console import Console
from regress.records.errors import UsageError
from regress.store.git import Git
from regress.suite import starter
from regress.suite.dataset import read_records
from regress.suite.files import FolderFiles
from regress.suite.formats import load_prompt
from regress.targets.messages import prompt_columns


def main(arguments: Namespace, env: dict[str, str], console: Console) -> int:
    here, git = Path.cwd(), Git(Path.cwd())
    if (here / "regress.yaml").exists():
        raise UsageError(
            "regress.yaml is already here, and nothing is overwritten. Edit it, or move it away."
        )
    files = FolderFiles(here)
    dataset, prompt = (
        Path(os.path.relpath(given, here)).as_posix() if given else default
        for given, default in (
            (arguments.dataset, starter.DATASET_PATH),
            (arguments.prompt, starter.PROMPT_PATH),
        )
    )
    has_dataset = arguments.dataset or (here / dataset).exists()
    has_prompt = arguments.prompt or (here / prompt).exists()
    # No `input` is known yet, so a plain file is read as the system prompt.
    written = load_prompt(files, prompt, "?") if has_prompt else None
    used = prompt_columns(written)
    reading = {key: value for key in ("encoding", "sheet") if (value := getattr(arguments, key))}
    cases = (
        [values for _, values in read_records(files, dataset, used, **reading)]
        if has_dataset
        else starter.cases(used)
    )
    writes_the_turn = written and (written.user_prompt or (written.messages and used))
    columns = starter.read_columns(cases, used, may_be_unused=not writes_the_turn)
    output = starter.output_fields(columns, (written and written.few_shot_examples) or [])
    suite = starter.suite_file(columns, output, dataset, prompt, arguments.model)

    root = here / (git.ask("rev-parse", "--show-cdup") or "")
    prefix = git.ask("rev-parse", "--show-prefix") or ""
    head = git.ask("symbolic-ref", "--short", "refs/remotes/origin/HEAD") or ""
    branches = (git.ask("branch", "--format=%(refname:short)") or "").split()
    current = git.ask("branch", "--show-current")
    branch = (
        head.removeprefix("origin/")
        or next((b for b in ("main", "master") if b in branches), current)
        or "main"
    )
    workflow = "-".join(["regress", *Path(prefix).parts]) + ".yml"
    planned = {
        here / "regress.yaml": suite + (starter.as_yaml(reading) if reading else ""),
        root / ".github/workflows" / workflow: starter.workflow(branch, prefix),
    }
    planned |= {} if has_dataset else {here / dataset: starter.as_yaml(cases)}
    planned |= {} if has_prompt else {here / prompt: starter.prompt_file(columns)}

    lines = []
    for path, text in planned.items():
        lines.append(f"{'Kept your' if path.exists() else 'Wrote'} {os.path.relpath(path)}")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
    steps = [
        *([] if arguments.model else ["Name your model in regress.yaml."]),
        *([] if has_prompt else [f"Put your prompt in {prompt}."]),
        "Run `regress validate`, then `regress run` with OPENAI_API_KEY set.",
        "Add OPENAI_API_KEY to the repository's secrets, and commit these files.",
    ]
    console.show([*lines, "", *(f"{number}. {step}" for number, step in enumerate(steps, 1))])
    return 0
