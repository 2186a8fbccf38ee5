"""The one kernel that writes hits out, in every format.

`format.py`, `programs.py` and `line_text.py` are plain Python over a few primitives. So they also run as they
are, with those of `interpreted.py`, where the kernels are not compiled or not worth loading. `compiled.py`
compiles the same functions with primitives of its own.
"""
