"""Gathers what the command prints into few, large writes."""

import os
from collections.abc import Callable

from tgrepd_engine.runtime.job import Job

STDOUT, STDERR = 1, 2
WRITE_SIZE = 256 * 1024


class WriteFailed(Exception):
    """Carries the OSError of a write past the code that handles the OSErrors of reads."""

    def __init__(self, error: OSError) -> None:
        super().__init__(error)
        self.error = error


class Output:
    """Standard output and messages. A quick job may be run again, so its output waits for `flush`."""

    def __init__(self, write: Callable[[int, bytes], None], job: Job, program: str) -> None:
        self._program = os.fsencode(program)
        self._write = write
        self._job = job
        self._pieces: list[bytes] = []
        self._messages: list[bytes] = []
        self._waiting = 0
        # Write once this much is waiting.
        self.write_size = WRITE_SIZE
        # Somebody is watching, so write after each batch.
        self.interactive = False

    def add(self, data: bytes) -> None:
        self._pieces.append(data)
        self._waiting += len(data)
        if self._waiting >= self.write_size and not self._job.quick:
            self.flush()

    def message(self, text: str, path: bytes = b"") -> None:
        try:
            encoded = os.fsencode(text)
        except UnicodeEncodeError:
            encoded = text.encode(errors="backslashreplace")
        self._messages.append(b"%s: %s%s\n" % (self._program, path + b": " if path else b"", encoded))

    def end_batch(self) -> None:
        if self.interactive and not self._job.quick:
            self.flush()

    def flush(self) -> None:
        output, messages = b"".join(self._pieces), b"".join(self._messages)
        self._pieces.clear()
        self._messages.clear()
        self._waiting = 0
        try:
            if output:
                self._write(STDOUT, output)
            if messages:
                self._write(STDERR, messages)
        except OSError as error:
            raise WriteFailed(error) from error
