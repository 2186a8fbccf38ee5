"""How a kernel turns to Python: to let a job stop it, and for what no kernel can settle."""

from tgrepd_engine.kernels.machine import Record, call_back, kernel
from tgrepd_engine.kernels.pattern.layout import (
    ALL_LINES,
    ASCII_LINES,
    MAKE_NFA,
    ONLY_PYTHON,
    POLL,
    STOPPED,
)


@kernel
def ask(matching: Record, question: int, text: int, length: int, target: int, room: int) -> int:
    """Python's answer, or STOPPED."""
    matching.text, matching.length, matching.target, matching.room = text, length, target, room
    answer: int = call_back(matching.callback, question)
    return answer


@kernel
def must_stop(matching: Record, work: int) -> bool:
    """Count some work, and now and then ask whether the job may go on."""
    matching.work += work
    stopped: bool = matching.work > matching.patience and call_back(matching.callback, POLL) < 0
    return stopped


@kernel
def fetch_nfa(matching: Record, non_ascii: bool) -> int:
    """0 once there is an NFA for such a line; else ONLY_PYTHON or STOPPED."""
    lines = ALL_LINES if non_ascii else ASCII_LINES
    if matching.asked < lines:
        matching.asked = lines
        if call_back(matching.callback, MAKE_NFA) < 0:
            return STOPPED
    return 0 if matching.served >= lines else ONLY_PYTHON
