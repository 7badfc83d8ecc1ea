"""The `regress` command. A subcommand's module is imported only when it runs."""

import atexit
import gc
import os
import signal
import threading
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from regress.cli.arguments import build_parser

__all__ = ["main"]

_NUMPY_THREADS = "OPENBLAS_NUM_THREADS"


def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = build_parser().parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)

    with _seldom_collecting():
        return _run_command(arguments)


def _run_command(arguments: Namespace) -> int:
    from regress.cli.lazy_sdk import lazy_sdk_types
    from regress.console import Console
    from regress.providers.network import trusting_private_ca
    from regress.records.errors import RegressError

    env = dict(os.environ)
    console = Console(env)
    try:
        with (
            _interruptible(),
            _one_numpy_thread(),
            lazy_sdk_types(),
            trusting_private_ca(console.say),
        ):
            code: int = import_module(f"regress.cli.{arguments.module}").main(
                arguments, env, console
            )
            return code
    except KeyboardInterrupt:
        fault = RegressError("Interrupted. Run again to carry on from the cached replies.")
    except Exception as error:
        fault = console.as_our_error(error)
    console.say(f"error: {fault}")
    if getattr(arguments, "json", False):
        from regress.report.formats import json_result
        from regress.report.view import build_error_report

        report = build_error_report("", console.secrets.hide(str(fault)))
        console.show_json(json_result.render(report))
    return fault.exit_code


@contextmanager
def _interruptible() -> Iterator[None]:
    """Makes SIGTERM act as Ctrl-C. As a container's first process, Python would ignore it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = {
        signal.SIGINT: signal.signal(signal.SIGINT, signal.default_int_handler),
        signal.SIGTERM: signal.signal(
            signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT)
        ),
    }
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextmanager
def _one_numpy_thread() -> Iterator[None]:
    """Keeps numpy from starting a busy thread for each core. Our arrays are too small to gain."""
    if _NUMPY_THREADS in os.environ:
        yield
        return
    os.environ[_NUMPY_THREADS] = "1"
    try:
        yield
    finally:
        del os.environ[_NUMPY_THREADS]


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Searches only young objects for cycles, since modules and samples live to the end."""
    earlier = gc.get_threshold()
    gc.set_threshold(10_000, 1_000, 100)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        # Marks everything as old, or the usual threshold would set off one long collection.
        gc.freeze()
        gc.unfreeze()
        gc.set_threshold(*earlier)
