"""The Action's entry point."""

from regress.cli import main

raise SystemExit(main(["ci"]))
