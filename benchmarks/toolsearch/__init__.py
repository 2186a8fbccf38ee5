"""The tool search benchmark. It drives the harness with the tests' scripted model."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "tests"))
