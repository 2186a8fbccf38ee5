"""What differs between operating systems. `trg` loads this, so it imports only what Python starts with."""

import os


def use_one_numpy_thread() -> None:
    """Call before importing NumPy, which starts a thread a core, and ends the process if it cannot."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
