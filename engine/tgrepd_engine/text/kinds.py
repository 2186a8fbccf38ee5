"""What kind of file this is, as ripgrep sees it by default. A kind is a sum of flags, and plain text is 0.

The kernels compile these same functions, so they use nothing but integers.
"""

# The file starts with a byte-order mark, which is no part of its text.
HAS_BOM = 1
# Its text has a NUL. A late one lies past ripgrep's first read, so the lines before it may be searched.
HAS_NUL = 2
HAS_LATE_NUL = 4
# The mark is UTF-16's, and the text is the file decoded.
IS_UTF16 = 8
IS_BIG_ENDIAN = 16

# ripgrep first reads this much, to look for a mark. It is the length of UTF-8's.
MARK_SIZE = 3
# It then fills a buffer of this size, and looks there for a NUL before it searches anything.
FIRST_READ = 64 << 10
# How far past its last line ripgrep lets a multiline match look, when it finds that match again.
LOOK_AHEAD = 128
# Under `-E`, ASCII reads as itself but for some of the control characters in this range, and in UTF-16.
FIRST_SHIFT, LAST_SHIFT = b"\x0e\x1b"


def kind_by_mark(head: int) -> int:
    """`head` is a file's first bytes, the first lowest. Missing ones are 0."""
    if head & 0xFFFF == 0xFEFF:
        return HAS_BOM | IS_UTF16
    if head & 0xFFFF == 0xFFFE:
        return HAS_BOM | IS_UTF16 | IS_BIG_ENDIAN
    return HAS_BOM if head & 0xFFFFFF == 0xBFBBEF else 0


def kind_by_nul(offset: int) -> int:
    """What a first NUL at this offset in the text adds."""
    return HAS_NUL if offset < FIRST_READ else HAS_NUL | HAS_LATE_NUL
