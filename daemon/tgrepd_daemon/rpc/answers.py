"""Answers that are sent while they are being found, so that their size is not bounded by memory."""

import base64
import os

import msgspec
from xxhash import xxh3_64_hexdigest

from tgrepd_daemon.rpc.call import Call
from tgrepd_engine.output import pages
from tgrepd_engine.output.paging import Emit
from tgrepd_engine.output.rows import ROW_START
from tgrepd_engine.ripgrep.run import Caller
from tgrepd_engine.ripgrep.run import run as run_command
from tgrepd_protocol.errors import InvalidRequest, TimedOut
from tgrepd_protocol.framing import MAX_BATCH_ROW_BYTES, encode, request_line, success
from tgrepd_protocol.messages import RunParams, RunResult
from tgrepd_protocol.search import FileError, SearchParams, SearchResult

_ROWS_BEGIN = b'{"matches":['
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
    """One JSON-RPC response, written a few rows at a time. In a batch it is held until it is whole."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._held: list[bytes] = []
        self.rows = 0
        self.ends_a_row = True

    def add(self, json: bytes, ends_a_row: bool) -> None:
        call = self._call
        if not call.wants_reply:
            return
        piece = json if self.rows else success(call.id, msgspec.Raw(_ROWS_BEGIN))[:-1] + json[1:]
        self.rows += json.count(ROW_START)
        self.ends_a_row = ends_a_row
        if not call.batch:
            call.send_ahead(piece, continues=True, in_a_row=not ends_a_row)
            return
        self._held.append(piece)
        call.batch.row_bytes += len(piece)
        if call.batch.row_bytes > MAX_BATCH_ROW_BYTES:
            raise InvalidRequest(f"a batch's rows pass {MAX_BATCH_ROW_BYTES} bytes; send this one alone")

    def end(self, result: SearchResult) -> bytes:
        result.num_matches = result.num_matches or self.rows
        rest = encode(result).removeprefix(_ROWS_BEGIN)
        return b"".join((*self._held, b"," if result.matches else b"", rest, b"}"))


def search(call: Call, params: SearchParams) -> SearchResult | bytes:
    reply = _LongReply(call)
    try:
        result = _search(call, params, reply.add)
    except Exception as error:
        if not call.line_is_begun:
            raise
        if not reply.ends_a_row:
            _break_off(call)
        # It is too late for an error response.
        result = _incomplete(errors=[FileError("", str(call.explain(error)))])
    return reply.end(result) if reply.rows else result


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
        output_file=params.output_file,
        program=params.program,
    )
    return RunResult(run_command(params.argv, caller, call.source(), call.job, write))
