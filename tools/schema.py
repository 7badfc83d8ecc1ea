"""Writes the suite file's JSON Schema, from the models."""

import json

from regress.bundle import PACKAGE
from regress.suite.schema import json_schema

if __name__ == "__main__":
    (PACKAGE / "regress.schema.json").write_text(json.dumps(json_schema(), indent=1) + "\n")
