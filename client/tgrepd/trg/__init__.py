"""`trg`: send the arguments to the daemon, and relay the bytes that come back.

With a daemon up, a search takes less time than importing `re`, `json` or `socket` would. So this module
imports nothing slow until it has to search by itself.
"""

import _signal  # type: ignore[import-not-found]
import os
import sys

from tgrepd.library.link import connect
from tgrepd.trg.invocation import ERROR, Invocation, write_all
from tgrepd.trg.relay import Shown, relay
from tgrepd_platform import use_one_numpy_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_YOUNG_OBJECTS = 100_000


def _import_lightly() -> None:
    """Call ahead of whatever needs msgspec. A small search spends most of its time on imports."""
    import gc

    gc.set_threshold(_YOUNG_OBJECTS)
    if "typing_extensions" not in sys.modules:
        # msgspec works without it, and it would bring in `inspect` and `ast`: a fifth of the time.
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        import msgspec  # noqa: F401

        del sys.modules["typing_extensions"]


def _start_daemon(invocation: Invocation, root: str) -> None:
    from tgrepd.library.start_rules import why_not_to_start

    if why_not_to_start(root):
        return
    _import_lightly()
    from tgrepd_protocol.settings import load_settings

    if not load_settings().autostart:
        return
    from tgrepd.library.spawn import start_in_background
    from tgrepd_protocol.index_path import require_dedicated

    options = []
    if named := invocation.arguments.flags.get("index-path"):
        require_dedicated(os.path.realpath(named))
        options.append(f"--index-path={os.path.realpath(named)}")
    if problem := start_in_background(root, options):
        invocation.complain(problem)


def run(invocation: Invocation, hand_over: "Callable[[], None] | None") -> int:
    root = invocation.root
    connection = connect(root) if root else None
    shown: Shown = {1: [], 2: []}
    if connection:
        try:
            if not hand_over:
                invocation.take_finished_input()
            code = relay(connection, invocation.request(connection.root), shown)
        except BrokenPipeError:
            return 0  # The reader has all that it wants, as with `| head`.
        except OSError as error:
            return invocation.complain(f"cannot write: {error.strerror}")
        finally:
            connection.close()
        if code is not None:
            return code
    from tgrepd_protocol.errors import TgrepdError

    try:
        if root and not connection and invocation.could_use_index:
            _start_daemon(invocation, root)
        if hand_over and not any(shown.values()):
            hand_over()
        use_one_numpy_thread()
        _import_lightly()
        from tgrepd.trg.fallback import run_here

        return run_here(invocation, shown)
    except TgrepdError as error:
        return invocation.complain(str(error))


def main(
    argv: list[str] | None = None, *, program: str = "trg", hand_over: "Callable[[], None] | None" = None
) -> None:
    """`hand_over` is called ahead of a scan, and may put another program in our place."""
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    code = ERROR  # Python ends a crash with 1, which would mean that nothing matched.
    try:
        try:
            invocation = Invocation(sys.argv[1:] if argv is None else argv, program)
        except FileNotFoundError as error:
            write_all(2, f"{program}: cannot find the current directory: {error.strerror}\n".encode())
        else:
            code = run(invocation, hand_over)
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
    finally:
        # Everything was written unbuffered, and tearing the interpreter down takes milliseconds.
        os._exit(code)
