import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tgrepd_protocol import framing
from tgrepd_protocol.errors import KINDS, InvalidRequest, ParseError

TEXT = st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from("\n\udc80\udcff"))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=10,
)


@given(VALUES)
def test_any_value_survives_on_one_line(value):
    line = framing.encode(value)
    assert b"\n" not in line
    assert framing.decode_request(line) == json.loads(line) == value


@pytest.mark.parametrize(
    "line", [b"{", b"nul", b'"\xff"', b"NaN", b"[1,]", b"{} {}", b"\0", b"9" * 5000 + b"x"]
)
def test_what_is_not_json_is_a_parse_error(line):
    with pytest.raises(ParseError):
        framing.decode_request(line)


def test_nesting_is_limited_by_depth_and_not_by_brackets():
    assert framing.decode_request(b"[" * 64 + b"]" * 64)
    assert framing.decode_request(b'["' + b"[" * 500 + b'"' + b",[]" * 500 + b"]")
    for depth in (65, 200_000):
        with pytest.raises(InvalidRequest, match="nested more than 64"):
            framing.decode_request(b"[" * depth + b"]" * depth)


@pytest.mark.parametrize("kind", KINDS.values())
def test_an_error_arrives_as_its_own_class(kind):
    body = json.loads(framing.failure(7, kind("why")))["error"]
    error = framing.Error(body["code"], body["message"], framing.ErrorData(**body["data"])).exception()
    assert (type(error), str(error), body["code"]) == (kind, "why", kind.code)
