"""Prints what the harness plugin needs to know of the Python side. The plugin ships this as `tools.json`."""

import json
from typing import Any

from tgrepd.tools import Budget, Registry
from tgrepd_protocol.search import IGNORE_ENVIRONMENT


def for_the_harness(node: Any) -> Any:
    """It gives programs no types for a schema with bounds or `anyOf`. Python still checks the bounds."""
    if isinstance(node, list):
        return list(map(for_the_harness, node))
    if not isinstance(node, dict):
        return node
    kept = {key: value for key, value in node.items() if key not in ("minimum", "maximum")}
    return {"oneOf" if key == "anyOf" else key: for_the_harness(value) for key, value in kept.items()}


facts = {
    "tools": for_the_harness(Registry().schemas()),
    "environment": IGNORE_ENVIRONMENT,
    "textBytes": Budget().text_bytes,
}
print(json.dumps(facts, indent=2))
