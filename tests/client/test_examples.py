"""The Python examples in the manual run as they are printed."""

import os
import re
import sys
from pathlib import Path

import pytest

from support.daemons import run

DOCS = Path(__file__).parents[2] / "docs"
OUTPUTS = {
    "protocol.md": [b"a.txt:1:one needle\nsrc/b.py:2:two needle\n"],
    "library.md": [b"src/b.py 2 two needle\n1\n", b"[1, 1]\n"],
}


@pytest.mark.parametrize("page", OUTPUTS)
def test_the_examples_print_what_they_should(needles, daemons, page):
    examples = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    env = {"PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]}
    daemons.adopt(needles)
    printed = [run([sys.executable, "-c", example], cwd=needles, env=env).stdout for example in examples]
    assert printed == OUTPUTS[page]
