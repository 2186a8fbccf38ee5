"""`--json`: ripgrep's begin, match, context, end and summary messages."""

from typing import Any

import msgspec

from tgrepd_engine.ripgrep.printer import Printer, Stats, numbered_lines

NANOSECONDS = 1_000_000_000


def _data(raw: bytes) -> dict[str, str | bytes]:
    try:
        return {"text": raw.decode()}
    except UnicodeDecodeError:
        return {"bytes": raw}  # msgspec writes bytes as base64


def _duration(nanoseconds: int) -> dict[str, Any]:
    seconds, rest = divmod(nanoseconds, NANOSECONDS)
    return {"secs": seconds, "nanos": rest, "human": f"{nanoseconds / NANOSECONDS:.6f}s"}


def _stats(stats: Stats) -> dict[str, Any]:
    return msgspec.structs.asdict(stats) | {"elapsed": _duration(stats.elapsed)}


def summary_message(totals: Stats, seconds: float, extra: dict[str, Any]) -> bytes:
    data = {"stats": _stats(totals), "elapsed_total": _duration(int(seconds * NANOSECONDS)), **extra}
    return msgspec.json.encode({"type": "summary", "data": data}, order="sorted") + b"\n"


class JsonPrinter(Printer):
    def matched(self, text: bytes, start: int, end: int, line_number: int, offset: int) -> bool:
        self.found = True
        submatches = self._submatches(text, start, end)
        self.count_match(text, start, end, len(submatches))
        self._print_lines("match", text[start:end], line_number, offset, submatches)
        return True

    def context(self, text: bytes, start: int, end: int, line_number: int, offset: int) -> bool:
        for line, number, line_offset in numbered_lines(text[start:end], line_number, offset):
            submatches = self._submatches(line, 0, len(line)) if self.options.invert_match else []
            self._print_lines("context", line, number, line_offset, submatches)
        return True

    def finish(self, bytes_searched: int) -> None:
        self.close_account(bytes_searched)
        if self.file_has_output:
            self._print("end", binary_offset=self.nul_offset, stats=_stats(self.file))
            self.output.end_file()

    def _submatches(self, text: bytes, start: int, end: int) -> list[dict[str, Any]]:
        if self.template is None:
            return [
                {"match": _data(text[start + left : start + right]), "start": left, "end": right}
                for left, right in self.spans(text, start, end)
            ]
        return [
            {
                "match": _data(text[start + left : start + right]),
                "replacement": _data(new),
                "start": left,
                "end": right,
            }
            for left, right, new in self.edits(text, start, end, self.template)
        ]

    def _print_lines(
        self, kind: str, lines: bytes, number: int, offset: int, submatches: list[dict[str, Any]]
    ) -> None:
        if not self.file_has_output:
            self._print("begin")
        shown_number = number if self.options.line_number else None
        self._print(
            kind, lines=_data(lines), line_number=shown_number, absolute_offset=offset, submatches=submatches
        )

    def _print(self, kind: str, **data: Any) -> None:
        self.output.add(
            msgspec.json.encode({"type": kind, "data": {"path": _data(self.path), **data}}) + b"\n"
        )
