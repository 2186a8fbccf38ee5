"""How many threads are worth running."""

from tgrepd_platform.processes import usable_cores

# Past this many, the parts that hold the GIL leave nothing to gain.
MOST_THREADS = 8
CORES = min(MOST_THREADS, usable_cores())
