"""Which lines look like definitions."""

import re

import pytest

from tgrepd_engine.symbols.shapes import Shape, ShapedLines, shape_of


@pytest.mark.parametrize(
    "line",
    ["\tname(x);", "return name(x)", "x = name(1,", "if (name(x)) {", "struct name *next;", "a->name = 1;"],
)
def test_a_use_does_not_look_like_a_definition(line):
    assert shape_of(line, *re.search("name", line).span()) is not Shape.LIKELY


@pytest.mark.parametrize(
    "line",
    [
        "    name<T extends Row>(",
        "    name() {},",
        "    *name(fixer) {",
        "module.exports = class name extends Base {",
        "  return function name(request) {",
        "sealed private[data] class name extends Base {",
        'unsafe extern "system" fn name(kind: u32) {',
        "    public Task<(bool, int)> name(string key) =>",
    ],
)
def test_an_unusual_definition_has_a_shape_both_alone_and_among_many(line):
    shape = shape_of(line, *re.search("name", line).span())
    assert shape is not Shape.USE
    assert list(ShapedLines(shape, ["name"], False).starts(f"x\n{line}\n".encode())) == [2]
