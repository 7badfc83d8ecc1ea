"""The GitHub workflows that `regress init` writes."""

import re
from pathlib import PurePosixPath

from regress.scaffold.starter import SUITE, format_inline_yaml
from regress.skills.skill_file import SKILL_FILE

PROMPTFOO_VERSION = "0.126.0"
# The variable in which promptfoo looks for each provider's key.
_PROVIDER_KEYS = {
    "anthropic": "ANTHROPIC_API_KEY",
    "azure": "AZURE_API_KEY",
    "deepseek": "DEEPSEEK_API_KEY",
    "google": "GOOGLE_API_KEY",
    "groq": "GROQ_API_KEY",
    "mistral": "MISTRAL_API_KEY",
    "openrouter": "OPENROUTER_API_KEY",
    "xai": "XAI_API_KEY",
}
_NAMED_VARIABLE = re.compile(
    r"""(?:\{\{\s*env\.|apiKeyEnvar["']?\s*:\s*["']?)(?!GITHUB_|RUNNER_)([A-Z][A-Z0-9_]*)\b"""
)
_MANUAL_RUN = """\
  workflow_dispatch:
    inputs:
      pull_request:
        description: A fork's pull request to evaluate, as NUMBER@SHA
"""
_SET_UP_PYTHON = """\
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
"""
_RUN_REGRESS = """\
      - run: pipx install git+https://github.com/org/llm-regression-detector@v1
      - run: regress ci
        env:
"""


def workflow_name(config: str) -> str:
    """Names the workflow and its job after a suite's path, so that each is a check of its own."""
    path = PurePosixPath(config)
    words = [word for word in path.stem.split(".") if word not in ("regress", "promptfooconfig")]
    if path.name == SKILL_FILE:
        return "regress-skills"
    name = "-".join(["regress", *path.parent.parts, *words])
    return re.sub(r"[^A-Za-z0-9_]+", "-", name).rstrip("-")


def runs_suite(workflow: str, config: str) -> bool:
    """Whether a workflow's text runs the suite at this path from the repository's root."""
    is_named = re.search(rf"(?<![\w/.-])(\./)?{re.escape(config)}(?![\w.])", workflow)
    return bool(is_named) or (config == SUITE and not re.search(r"(?i)config:", workflow))


def action_workflow(name: str, branch: str, config: str, model: str | None = None) -> str:
    """With a `model`, even an empty one, the workflow has that input."""
    line = "" if config == SUITE else f"          config: {format_inline_yaml(config)}\n"
    if model is not None:
        line += f"          model: {format_inline_yaml(model)}  # it answers, and it judges\n"
    return f"""{_render_workflow_start(name, branch, _MANUAL_RUN)}\
      - uses: org/llm-regression-detector@v1
        with:
{line}          openai_api_key: ${{{{ secrets.OPENAI_API_KEY }}}}
          pull_request: ${{{{ inputs.pull_request }}}}
"""


def function_workflow(name: str, branch: str, config: str, install: str | None) -> str:
    """Writes a workflow of plain steps, since the Action's image lacks the function's packages."""
    step = f"- run: {format_inline_yaml(install)}" if install else "# Install your packages here."
    return f"""{_render_workflow_start(name, branch, _MANUAL_RUN)}{_SET_UP_PYTHON}\
      {step}
{_RUN_REGRESS}\
          INPUT_CONFIG: {format_inline_yaml(config)}
          INPUT_GITHUB_TOKEN: ${{{{ github.token }}}}
          INPUT_PULL_REQUEST: ${{{{ inputs.pull_request }}}}
          OPENAI_API_KEY: ${{{{ secrets.OPENAI_API_KEY }}}}
"""


def promptfoo_workflow(name: str, branch: str, config: str, secrets: list[str]) -> str:
    """Writes a workflow of plain steps for promptfoo, since the Action's image has no Node."""
    keys = "".join(f"          {key}: ${{{{ secrets.{key} }}}}\n" for key in secrets)
    return f"""{_render_workflow_start(name, branch)}\
      - uses: actions/setup-node@v6
        with:
          node-version: "24"
          package-manager-cache: false
{_SET_UP_PYTHON}\
      # If your providers or assertions import packages, install those here.
      - run: npm install --global promptfoo@{PROMPTFOO_VERSION}
{_RUN_REGRESS}\
          INPUT_CONFIG: {format_inline_yaml(config)}
          INPUT_GITHUB_TOKEN: ${{{{ github.token }}}}
{keys}\
          # Even with these, promptfoo tries to send its makers one event when it runs.
          PROMPTFOO_DISABLE_TELEMETRY: "1"
          PROMPTFOO_DISABLE_SHARING: "1"
          PROMPTFOO_DISABLE_UPDATE: "1"
          PROMPTFOO_DISABLE_REMOTE_GENERATION: "1"
"""


def promptfoo_secrets(config: str) -> list[str]:
    """Lists the variables that a promptfoo config needs.

    OpenAI's key is always one, since its model grades by default.
    """
    text = re.sub(r"(?m)^\s*#.*", "", config)
    keys = [key for name, key in _PROVIDER_KEYS.items() if re.search(rf"\b{name}:\w", text)]
    return list(dict.fromkeys(["OPENAI_API_KEY", *keys, *_NAMED_VARIABLE.findall(text)]))


def _render_workflow_start(name: str, branch: str, other_events: str = "") -> str:
    job_name = "" if name == "regress" else f"    name: {name}\n"
    return f"""\
name: {name}
on:
  pull_request:
  push:
    branches: {format_inline_yaml([branch])}
{other_events}\
permissions:
  contents: write  # stores runs on the regress-data branch
  pull-requests: write  # keeps one comment
jobs:
  regress:
{job_name}\
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
"""
