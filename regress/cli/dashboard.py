"""`regress dashboard`."""

import subprocess
import sys
from argparse import Namespace
from importlib.util import find_spec

from regress.bundle import bundled
from regress.console import Console
from regress.records.errors import CannotEvaluateError, UsageError

MAX_PORT = 65535


def main(arguments: Namespace, env: dict[str, str], console: Console) -> int:
    if find_spec("streamlit") is None:
        raise UsageError(
            "The dashboard needs Streamlit, which is not installed. Install it with "
            "`pip install streamlit`, or with pipx: "
            "`pipx inject llm-regression-detector streamlit`."
        )
    if arguments.data_branch and not arguments.repo:
        raise UsageError("--data-branch needs --repo, to name the repository that has it.")
    if arguments.port > MAX_PORT:
        raise UsageError(f"--port takes a number up to {MAX_PORT}.")
    settings = {
        "REGRESS_RUNS_DIR": str(arguments.runs_dir.absolute()),
        "REGRESS_REPO": arguments.repo or "",
        "REGRESS_DATA_BRANCH": arguments.data_branch or "",
    }
    command = [
        # With -P, a module in the user's project cannot stand in for one of ours.
        *(sys.executable, "-P", "-m", "streamlit", "run", str(bundled("dashboard") / "app.py")),
        f"--server.port={arguments.port}",
        # Runs hold prompts and answers, and there is no login, so other machines are opt-in.
        f"--server.address={env.get('STREAMLIT_SERVER_ADDRESS') or 'localhost'}",
        "--server.fileWatcherType=none",
        "--browser.gatherUsageStats=false",
    ]
    with subprocess.Popen(command, env=env | settings) as server:
        try:
            code = server.wait()
        except KeyboardInterrupt:
            server.terminate()
            return 0
    if code:
        raise CannotEvaluateError(
            "The dashboard stopped. If its port is taken, give another --port."
        )
    return 0
