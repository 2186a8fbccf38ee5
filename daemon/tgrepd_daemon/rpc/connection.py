"""One client's byte stream: lines in, messages out, and flow control both ways.

Memory stays bounded whatever the client does. While it leaves answers unread, its further requests wait.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple, cast

from tgrepd_protocol.errors import InvalidRequest, TgrepdError
from tgrepd_protocol.framing import MAX_REQUEST_BYTES, failure

# A client that pipelines gets this long before the others have their turn.
_TURN_SECONDS = 0.001
_READ_AHEAD_BYTES = 1 << 18
_WRITE_AHEAD_BYTES = 1 << 16
_MAX_CANCELS_AHEAD = 1024
_PROBE_SECONDS = 0.02
# Closing with unread input resets the connection, and the client could lose our last words.
_LINGER_SECONDS = 2.0


class Piece(NamedTuple):
    data: bytes
    sender: object = None
    # The line goes on in the sender's next piece, and nobody else may write until then.
    continues: bool = False
    # It ends inside a row, where not even a space may be written.
    in_a_row: bool = False
    on_written: Callable[[], None] | None = None


class Connection(asyncio.Protocol):
    max_line_bytes = MAX_REQUEST_BYTES

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.is_open = True
        self._input = bytearray()
        self._scanned = 0  # so much of the input has no line end
        self._input_ended = False
        self._turn_is_queued = False
        self._outbox: deque[Piece] = deque()
        self._line_owner: object = None
        self._in_a_row = False
        self._writing_paused = False
        self._cancels_ahead = 0
        self._last_written = 0.0

    def line_received(self, line: bytearray) -> None:
        raise NotImplementedError

    def is_working(self) -> bool:
        raise NotImplementedError

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.transport.set_write_buffer_limits(_WRITE_AHEAD_BYTES)

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_open = False
        self._input.clear()
        self._outbox.clear()

    def data_received(self, data: bytes) -> None:
        if self.is_open:
            self._input += data
            if not self._turn_is_queued:
                self._take_turn()
            elif len(self._input) > _READ_AHEAD_BYTES:
                self.transport.pause_reading()

    def eof_received(self) -> bool:
        if not self.is_open:
            return False
        self._input_ended = True
        self.data_received(b"\n")
        self._finish_or_probe(probe=False)
        return True

    def _finish_or_probe(self, probe: bool = True) -> None:
        """A client that has only finished writing looks like one that has gone, until we write to it.

        A space is harmless between messages and between rows, and fails if nobody is there.
        """
        if not self.is_open or self.transport.is_closing():
            return
        if not (self._input or self._outbox or self.is_working()):
            self.transport.close()
            return
        if probe and not (self._writing_paused or self._in_a_row):
            self.transport.write(b" ")
        self.loop.call_later(_PROBE_SECONDS, self._finish_or_probe)

    def _take_turn(self) -> None:
        self._turn_is_queued = False
        turn_ends = time.monotonic() + _TURN_SECONDS
        while self.is_open:
            end = self._input.find(b"\n", self._scanned)
            self._scanned = len(self._input) if end < 0 else end
            if self._scanned > self.max_line_bytes:
                self.hang_up(InvalidRequest(f"the request is longer than {self.max_line_bytes} bytes"))
            elif end < 0:
                if not self._input_ended:
                    self.transport.resume_reading()
                return
            elif self._must_wait(end):
                break
            elif time.monotonic() > turn_ends:
                self._queue_turn()
                break
            else:
                line = self._input[:end]
                del self._input[: end + 1]
                self._scanned = 0
                self.line_received(line)
        if len(self._input) > _READ_AHEAD_BYTES:
            self.transport.pause_reading()

    def _queue_turn(self) -> None:
        if self._input and not self._turn_is_queued:
            self._turn_is_queued = True
            self.loop.call_soon(self._take_turn)

    def _must_wait(self, end: int) -> bool:
        if not self._writing_paused and self._line_owner is None:
            self._cancels_ahead = 0
            return False
        # A client that is flooded with an answer must still be able to stop it.
        if self._cancels_ahead < _MAX_CANCELS_AHEAD and self._input.find(b'"cancel"', 0, end) >= 0:
            self._cancels_ahead += 1
            return False
        return True

    def send(self, piece: Piece) -> None:
        if self.is_open:
            self._outbox.append(piece)
            self._flush()

    def _flush(self) -> None:
        while self._outbox and not self._writing_paused and not self.transport.is_closing():
            owner = self._line_owner
            if owner is None:
                piece = self._outbox.popleft()
            elif owned := [each for each in self._outbox if each.sender is owner]:
                self._outbox.remove(piece := owned[0])
            else:
                return
            self._line_owner = piece.sender if piece.continues else None
            self._in_a_row = piece.in_a_row
            self.transport.write(piece.data)
            self._last_written = time.monotonic()
            if piece.on_written:
                piece.on_written()
            if owner is not None and not piece.continues:
                self._queue_turn()

    def pause_writing(self) -> None:
        self._writing_paused = True

    def resume_writing(self) -> None:
        self._writing_paused = False
        self._last_written = time.monotonic()
        self.loop.call_soon(self._flush)
        self._queue_turn()

    def has_unsent(self) -> bool:
        return bool(self._outbox) or self.transport.get_write_buffer_size() > 0

    def stalled_seconds(self) -> float:
        """For how long the client has left what we wrote unread."""
        is_stalled = self.is_open and self.transport.get_write_buffer_size() > 0
        return time.monotonic() - self._last_written if is_stalled else 0.0

    def hang_up(self, error: TgrepdError | None = None) -> None:
        """Say why, if there is anyone to tell, and take no more requests."""
        if error is None or self._line_owner is not None:
            self.transport.abort()
        elif self.is_open and not self.transport.is_closing():
            self.transport.write(failure(None, error) + b"\n")
            self.transport.write_eof()
            self.transport.resume_reading()
            self.loop.call_later(_LINGER_SECONDS, self.transport.abort)
        self.is_open = False
        self._input.clear()
