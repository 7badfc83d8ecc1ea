"""The suite file's JSON Schema, for editors."""

from typing import Any

from regress.checks import check_types
from regress.suite.config import SuiteFile
from regress.suite.harness import HarnessFile


def json_schema() -> dict[str, Any]:
    schema, harnessed = SuiteFile.model_json_schema(), HarnessFile.model_json_schema()
    checks = {kind.__name__: kind.model_json_schema() for kind in check_types().values()}
    for part in (harnessed, *checks.values()):
        # References are resolved from the root.
        schema["$defs"] |= part.pop("$defs", {})
    schema["$defs"] |= checks
    schema["properties"]["checks"]["items"] = {"oneOf": [{"$ref": f"#/$defs/{n}"} for n in checks]}
    schema["properties"]["harness"] = harnessed["properties"]["harness"]
    schema["oneOf"] = [{"required": schema.pop("required")}, {"required": harnessed["required"]}]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "regress.yaml",
    }
