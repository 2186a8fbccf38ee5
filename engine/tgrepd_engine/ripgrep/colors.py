"""`--colors` specs, and the terminal escapes that they stand for."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from tgrepd_protocol.errors import InvalidInput

RESET = b"\x1b[0m"
PARTS = ("path", "line", "column", "match", "highlight")
# In the order of their ANSI codes.
NAMES = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
STYLE_CODES = {"bold": "1", "italic": "3", "underline": "4"}
STYLES = (*STYLE_CODES, "intense")

# A name, an index into the 256 colours, or red, green and blue.
Color = str | tuple[int, ...]


class ColorSpec(NamedTuple):
    part: str
    attribute: str  # fg, bg, one of STYLES, or none
    value: Color | bool


DEFAULT_SPECS = (
    ColorSpec("path", "fg", "magenta"),
    ColorSpec("line", "fg", "green"),
    ColorSpec("match", "fg", "red"),
    ColorSpec("match", "bold", True),
)


class Palette(NamedTuple):
    """The escape that starts each part. All are empty without colour; `RESET` alone is an unstyled part."""

    path: bytes = b""
    line: bytes = b""
    column: bytes = b""
    match: bytes = b""
    highlight: bytes = b""
    reset: bytes = b""


PLAIN = Palette()


def parse_spec(text: str) -> ColorSpec:
    match text.lower().split(":"):
        case [part, "none"] | [part, "none", _] if part in PARTS:
            return ColorSpec(part, "none", True)
        case [part, "style", style] if part in PARTS and style.removeprefix("no") in STYLES:
            return ColorSpec(part, style.removeprefix("no"), style in STYLES)
        case [part, "fg" | "bg" as layer, color] if part in PARTS:
            return ColorSpec(part, layer, _parse_color(color))
    raise InvalidInput(
        f"'{text}' is not PART:fg:COLOR, PART:bg:COLOR, PART:style:STYLE or PART:none, where PART is one of "
        f"{', '.join(PARTS)} and STYLE one of {', '.join(STYLES)}, with or without a leading 'no'"
    )


def _parse_color(text: str) -> Color:
    if text in NAMES:
        return text
    fields = text.split(",")
    if len(fields) in (1, 3) and all(re.fullmatch(r"0x[0-9a-f]{1,8}|[0-9]{1,8}", field) for field in fields):
        numbers = tuple(int(field, 16 if "x" in field else 10) for field in fields)
        if max(numbers) < 256:
            return numbers
    raise InvalidInput(f"'{text}' is not a color: use {', '.join(NAMES)}, 0 to 255, or RED,GREEN,BLUE")


def make_palette(specs: Iterable[ColorSpec]) -> Palette:
    looks: dict[str, dict[str, Color | bool]] = {part: {} for part in PARTS}
    for part, attribute, value in (*DEFAULT_SPECS, *specs):
        if attribute == "none":
            looks[part].clear()
        else:
            looks[part][attribute] = value
    return Palette(**{part: _escape(look) for part, look in looks.items()}, reset=RESET)


def _escape(look: dict[str, Color | bool]) -> bytes:
    codes = [code for style, code in STYLE_CODES.items() if look.get(style)]
    for layer, digit in ("fg", 3), ("bg", 4):
        color = look.get(layer)
        if isinstance(color, tuple):
            codes.append(f"{digit}8;{5 if len(color) == 1 else 2};{';'.join(map(str, color))}")
        elif isinstance(color, str):
            index = NAMES.index(color)
            codes.append(f"{digit}8;5;{index + 8}" if look.get("intense") else f"{digit}{index}")
    return RESET + "".join(f"\x1b[{code}m" for code in codes).encode()
