"""llama-server on a model that `tools/live_model.sh` has prepared."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import urlopen

LIVE = Path(__file__).parent.parent / ".live"
STARTUP_SECONDS = 120


@contextmanager
def llama_server(model: str, base_url: str) -> Iterator[None]:
    url = urlsplit(base_url)
    # One thread, since several wait on each other whenever the machine is busy.
    options = f"-m {model}.gguf --alias {model} --host {url.hostname} --port {url.port} -t 1"
    command = [str(LIVE / "bin/llama-server"), *options.split(), "-c", "4096", "--jinja"]
    # SmolLM3 would otherwise reason at length before each answer.
    command += ["--chat-template-kwargs", '{"enable_thinking": false}']
    with subprocess.Popen(command, cwd=LIVE, stderr=subprocess.DEVNULL) as server:
        try:
            _wait_until_healthy(f"http://{url.netloc}/health")
            yield
        finally:
            server.terminate()


def _wait_until_healthy(url: str) -> None:
    deadline = time.monotonic() + STARTUP_SECONDS
    while time.monotonic() < deadline:
        with suppress(OSError), urlopen(url):
            return
        time.sleep(0.5)
    raise TimeoutError(f"llama-server did not answer at {url}.")
