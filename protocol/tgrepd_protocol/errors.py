"""The one error family. Each class carries its JSON-RPC code and its tool outcome."""


class TgrepdError(Exception):
    """A failure whose message names its cause and can be shown to the user."""

    code = -32603
    outcome = "failed"


class InvalidInput(TgrepdError):
    """A bad parameter, flag or glob."""

    code = -32602
    outcome = "invalid-input"


class InvalidPattern(InvalidInput):
    """A pattern that does not compile."""


class OutsideRoot(TgrepdError):
    """A path or followed link leaves the daemon's root. The client scans it with its own permissions."""

    code = -32001
    outcome = "denied"


class NotFound(TgrepdError):
    """None of the named paths exists."""

    code = -32002
    outcome = "not-found"


class Cancelled(TgrepdError):
    """The caller withdrew the request."""

    code = -32800
    outcome = "cancelled"


class TimedOut(Cancelled):
    """The request's deadline passed."""

    code = -32003
