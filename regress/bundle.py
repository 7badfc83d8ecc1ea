"""The example and the dashboard: inside the package in a wheel, and beside it in a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).parent


def bundled(path: str) -> Path:
    packed = PACKAGE / "bundled"
    return (packed if packed.is_dir() else PACKAGE.parent) / path
