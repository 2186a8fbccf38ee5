"""What work costs, as the bytes that a kernel could search in the same time. See `Job.spend`."""

KIB, MIB = 1 << 10, 1 << 20

# In place of a count that has no limit.
UNLIMITED = 1 << 40
# All that a quick job may spend: a few milliseconds.
QUICK_ALLOWANCE = 32 * MIB
# The same in a busy daemon.
CROWDED_ALLOWANCE = 4 * MIB
# Work that has no small bound, such as a walk or a wait.
UNBOUNDED = QUICK_ALLOWANCE + 1

# Choosing files.
CATALOG_ENTRY = 256
STAT = 16 * KIB
GLOB_MATCH = 8 * KIB
CHANGED_PATH = 2 * MIB
SCOPE_ARGUMENT = MIB
LISTED_PATH = KIB

# Reading a pattern.
PATTERN_STATE = 48 * KIB
ARM = MIB

# Searching.
BLOCK = 7 * KIB
OPENED_FILE = 64 * KIB
UNINDEXED_BYTE = 8
OUTPUT_BYTE = 16
# What Python does for each, where no kernel serves.
PYTHON_FILE = 512 * KIB
PYTHON_BYTE = 32
STATE_VISIT = 2
PYTHON_MATCH = 16 * KIB
PYTHON_ROW = 4 * KIB
INTERPRETED_ROW = 128 * KIB
# Importing NumPy and llvmlite, in a process that has not yet.
LOADING_KERNELS = 600 * MIB

# Finding symbols.
SOURCE_FILE = 128 * KIB
SOURCE_BYTE = 8
PARSE = 256 * KIB
PARSED_BYTE = KIB
RANKED_FILE = 16 * KIB
RANKED_LINE = 24 * KIB
