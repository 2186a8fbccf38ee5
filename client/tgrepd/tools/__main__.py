"""Prints the tools' schemas. The harness plugin ships this output as `tools.json`."""

import json

from tgrepd.tools import Registry

print(json.dumps(Registry().schemas(), indent=2))
