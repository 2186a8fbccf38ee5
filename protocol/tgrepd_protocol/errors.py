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


class Unavailable(TgrepdError):
    """No daemon can take the request: none runs, it is stopping, or its root is gone. Clients scan."""

    code = -32004


class Busy(Unavailable):
    """The daemon is at its limit of connections or requests."""

    code = -32005


class OtherView(Unavailable):
    """The client may not see the files as the daemon does, as in a sandbox. It scans its own view."""


class InternalError(Unavailable):
    """A fault of the daemon's own. Its log says where."""

    code = -32603


class Unauthorized(TgrepdError):
    """A TCP connection has not shown the token."""

    code = -32006
    outcome = "denied"


class InvalidRequest(InvalidInput):
    """A message is not a JSON-RPC request, or is past a limit."""

    code = -32600


class ParseError(InvalidInput):
    """A line is not JSON."""

    code = -32700


class UnknownMethod(InvalidInput):
    """The daemon has no such method."""

    code = -32601


# By name, as an error's `data.kind` gives it.
KINDS = {
    name: kind for name, kind in globals().items() if isinstance(kind, type) and issubclass(kind, TgrepdError)
}
