"""Adds the planned files to a repository, and overwrites nothing."""

import os
import re
from pathlib import Path

from regress.scaffold import workflows
from regress.scaffold.plan import Plan
from regress.store.git import Git


def write_new(path: str, text: str) -> str:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "x", encoding="utf-8") as file:
        file.write(text)
    return f"Wrote {path}"


def write_workflow(plan: Plan, config: str, git: Git) -> str:
    """Writes the suite's workflow unless it has one, and returns a line that says which."""
    root, usual = git.ask("rev-parse", "--show-cdup") or "", workflows.workflow_name(config)
    name, number = usual, 1
    while os.path.lexists(path := f"{root}.github/workflows/{name}.yml"):
        if workflows.runs_suite(Path(path).read_text("utf-8", errors="replace"), config):
            return f"Kept your {path}"
        number += 1
        name = f"{usual}-{number}"
    wrote = write_new(path, plan.workflow(name, _default_branch(git), config))
    return f"{wrote} (in it, replace `org` with the GitHub account that hosts regress)"


def ignore_dotenv(git: Git) -> bool:
    """Adds `.env` to the folder's .gitignore unless it is ignored, and returns whether it did."""
    # A rule in one person's own git settings would not protect a colleague's key.
    rule = git.ask("-c", "core.excludesFile=", "check-ignore", "--no-index", "-v", ".env") or ""
    if re.match(r"(.*/)?\.gitignore:\d+:[^!]", rule):
        return False
    path = Path(".gitignore")
    own = path.read_bytes() if path.exists() else b""
    if own.splitlines()[-1:] == [b".env"]:
        return False
    newline = b"\r\n" if b"\r\n" in own else b"\n"
    with path.open("ab") as file:
        if own and not own.endswith(b"\n"):
            file.write(newline)
        file.write(b".env" + newline)
    return True


def _default_branch(git: Git) -> str:
    head = git.ask("symbolic-ref", "--short", "refs/remotes/origin/HEAD") or ""
    branches = (git.ask("branch", "--format=%(refname:short)") or "").split()
    current = git.ask("branch", "--show-current")
    return (
        head.removeprefix("origin/")
        or next((b for b in ("main", "master") if b in branches), current)
        or "main"
    )
