"""Finds lines by number in a text, without splitting it."""

# Fewer lines than this are stepped over one by one. More are skipped by a guess at their length.
FEW_LINES = 8
SHORT_LINE = 20
# A line that is further back than this is counted to from the top.
LINES_BACK = 100


class Lines:
    """`text` has a line feed before its first line and after its last, so every line lies between two."""

    def __init__(self, text: bytes) -> None:
        self.text = b"".join((b"\n", text, b"" if text.endswith(b"\n") else b"\n"))
        # The last line that was asked for, and where it starts.
        self._line = self._start = 1
        self._numbers: dict[int, int] = {}

    def start_of(self, line: int) -> int:
        """The text's length, for a line past its end."""
        if line == self._line:
            return self._start
        text = self.text
        at, left = self._start, line - self._line
        while -LINES_BACK <= left < 0 and at > 1:
            at, left = self.before(at), left + 1
        if left < 0:
            at, left = 1, line - 1
        step = SHORT_LINE
        while left > FEW_LINES and step and at < len(text):
            passed = text.count(b"\n", at, stop := at + left * step)
            if passed < left:
                at, left = stop, left - passed
            else:
                step //= 2
        while left and at < len(text):
            at, left = text.index(b"\n", at) + 1, left - 1
        if at >= len(text):
            return len(text)
        self._line, self._start = line, at
        return at

    def number_at(self, start: int) -> int:
        if start not in self._numbers:
            low, high = sorted((start, self._start))
            between = self.text.count(b"\n", low, high)
            self._numbers[start] = self._line + (between if start == high else -between)
        return self._numbers[start]

    def after(self, at: int) -> int:
        """Where the next line starts."""
        return self.text.index(b"\n", at) + 1

    def before(self, start: int) -> int:
        """Where the line before the one at `start` starts."""
        return self.text.rfind(b"\n", 0, start - 1) + 1

    def line(self, number: int) -> bytes:
        start = self.start_of(number)
        return self.text[start : self.text.find(b"\n", start)].removesuffix(b"\r")

    def line_at(self, offset: int, number: int) -> bytes:
        """The same, where a search has said at what offset in the file it starts, which saves counting."""
        if offset >= 0 and self.text.startswith(b"\n", offset, len(self.text) - 1):
            self._line, self._start = number, offset + 1
        return self.line(number)

    def between(self, first: int, last: int) -> list[bytes]:
        """Without their line ends."""
        lines = self.text[self.start_of(first) : self.start_of(last + 1)].split(b"\n")[:-1]
        return [line.removesuffix(b"\r") for line in lines]
