"""Answers that are sent while they are being found, so that their size is not bounded by memory."""

import base64
import os
from collections.abc import Callable
from functools import partial
from tempfile import SpooledTemporaryFile

import msgspec
from xxhash import xxh3_64_hexdigest

from tgrepd_daemon.rpc.call import Call
from tgrepd_engine.output import pages
from tgrepd_engine.output.paging import EMIT_BYTES, Emit
from tgrepd_engine.output.rows import ROW_START
from tgrepd_engine.ripgrep.run import Caller
from tgrepd_engine.ripgrep.run import run as run_command
from tgrepd_protocol.errors import InvalidInput, TimedOut
from tgrepd_protocol.framing import encode, request_line, success
from tgrepd_protocol.messages import RunParams, RunResult
from tgrepd_protocol.search import FileError, FilesResult, Scope, SearchParams, SearchResult

_ROWS_NOTICE = b'{"jsonrpc":"2.0","method":"rows","params":{"id":%b,"matches":['


def _incomplete(*, timed_out: bool = False, errors: list[FileError] | None = None) -> SearchResult:
    return SearchResult(
        matches=[], num_matches=0, total=None, truncated=True, timed_out=timed_out, errors=errors or []
    )


def _search(call: Call, params: SearchParams, emit: Emit) -> SearchResult:
    call.pattern = params.pattern
    call.job.limit(params.timeout_ms)
    try:
        source = call.source()
    except TimedOut:
        return _incomplete(timed_out=True)
    return pages.search(params, source, call.job, emit)


def _break_off(call: Call) -> None:
    """In the middle of a very long row, nothing could end the line as JSON."""
    call.peer.loop.call_soon_threadsafe(call.peer.hang_up)


class _LongReply:
    """One JSON-RPC response, whose first field is a list that is written a few items at a time.

    In a batch it is held until it is whole.
    """

    def __init__(self, call: Call, field: bytes) -> None:
        self._call, self._opening = call, b'{"%b":[' % field
        self._held: list[bytes] = []
        self._is_begun, self._ends_a_row = False, True
        self.rows = 0

    def add(self, json: bytes, ends_a_row: bool) -> None:
        call = self._call
        if not call.wants_reply:
            return
        piece = json if self._is_begun else success(call.id, msgspec.Raw(self._opening))[:-1] + json[1:]
        self.rows += json.count(ROW_START)
        self._is_begun, self._ends_a_row = True, ends_a_row
        if call.batch:
            call.peer.hold_for_batch(len(piece))
            self._held.append(piece)
        else:
            call.send_ahead(piece, continues=True, in_a_row=not ends_a_row)

    def errors_for(self, error: Exception) -> list[FileError]:
        """For when it is too late for an error response."""
        if not self._ends_a_row:
            _break_off(self._call)
        return [FileError("", str(self._call.explain(error)))]

    def end(self, result: object) -> object:
        if not self._is_begun:
            return result
        rest = encode(result).removeprefix(self._opening)
        return b"".join((*self._held, b"" if rest.startswith(b"]") else b",", rest, b"}"))


def search(call: Call, params: SearchParams) -> object:
    reply = _LongReply(call, b"matches")
    try:
        result = _search(call, params, reply.add)
    except Exception as error:
        if not call.line_is_begun:
            raise
        result = _incomplete(errors=reply.errors_for(error))
    result.num_matches = result.num_matches or reply.rows
    return reply.end(result)


def _once_whole(list_files: Callable[[Emit], FilesResult], reply: _LongReply) -> FilesResult:
    """A deadline ends in an error response, so nothing may be sent before the list is whole."""
    with SpooledTemporaryFile(EMIT_BYTES) as held:
        result = list_files(lambda json, _: held.writelines((json, b"\n")))
        held.seek(0)
        for json in held:
            reply.add(json[:-1], True)
    return result


def files(call: Call, scope: Scope) -> object:
    reply = _LongReply(call, b"files")
    call.job.limit(scope.timeout_ms)
    try:
        list_files = partial(pages.files, scope, call.source(), call.job)
        result = list_files(reply.add) if scope.timeout_ms is None else _once_whole(list_files, reply)
    except Exception as error:
        if not call.line_is_begun:
            raise
        result = FilesResult(files=[], errors=reply.errors_for(error))
    return reply.end(result)


def stream(call: Call, params: SearchParams) -> SearchResult:
    sent, is_between_rows = 0, True

    def emit(json: bytes, ends_a_row: bool) -> None:
        nonlocal sent, is_between_rows
        sent += json.count(ROW_START)
        if is_between_rows:
            json = _ROWS_NOTICE % encode(call.id) + json[1:]
        call.send_ahead(
            json + b"]}}\n" if ends_a_row else json, continues=not ends_a_row, in_a_row=not ends_a_row
        )
        is_between_rows = ends_a_row

    try:
        result = _search(call, params, emit)
    finally:
        if call.line_is_begun:
            _break_off(call)
    result.num_matches -= sent
    return result


def _from_hex(text: str) -> bytes:
    try:
        return bytes.fromhex(text)
    except ValueError:
        raise InvalidInput("invalid parameters: `stdin_hex` is not hexadecimal") from None


def run(call: Call, params: RunParams) -> RunResult:
    def write(descriptor: int, data: bytes) -> None:
        header: dict[str, object] = {"id": call.id, "fd": descriptor}
        if params.raw:
            header |= {"length": len(data), "xxh3": xxh3_64_hexdigest(data)}
            call.send_ahead(request_line("output", header) + data)
            return
        try:
            header["text"] = data.decode()
        except UnicodeDecodeError:
            header["b64"] = base64.b64encode(data).decode()
        call.send_ahead(request_line("output", header))

    call.pattern = params.argv
    caller = Caller(
        cwd=os.path.join(call.server.root, params.cwd) if params.cwd else call.server.root,
        env=params.env,
        tty=params.tty,
        stdin_readable=params.stdin_readable,
        stdin_content=None if params.stdin_hex is None else _from_hex(params.stdin_hex),
        output_file=params.output_file,
        program=params.program,
    )
    return RunResult(run_command(params.argv, caller, call.source(), call.job, write))
