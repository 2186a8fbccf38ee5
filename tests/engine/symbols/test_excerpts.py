"""Symbols in code that is large, broken, or misleading in its indentation."""

import pytest

from support.symbols import described, source_of
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.symbols.lines import Lines
from tgrepd_engine.symbols.source import Sources


def test_an_excerpt_is_small_whatever_the_file():
    methods = "".join(f"  void m{n}() {{\n    call({n});\n  }}\n" for n in range(5000))
    source = Sources(lambda *_: f"class Big {{\n{methods}}}\n".encode(), Job(), 20_000).get("Big.java")
    assert described(source.around(3 * 4000 + 3)) == "class Big 1-15002; method m4000 12002-12004"
    assert source.symbols is None


def test_where_indentation_misleads_the_whole_file_is_parsed():
    text = b"int f(void) {\nint a;\n  use(a);\nreturn a; }\n"
    assert described(source_of("a.c", text).around(3)) == "function f 1-4"


def test_an_error_spoils_no_other_symbol():
    text = """\
class Limiter {
 public:
  Limiter(int most)
      :
#if !defined(NDEBUG)
        most_(most),
#endif
        left_(most) {
    check(most);
  }
};
#define STEP(x) \\
  first(x); /* then */ \\
  second(x)
int after() {
  return 1;
}
"""
    top = [each for each in source_of("a.cc", text.encode()).symbols if not each.depth]
    assert described(top) == "class Limiter 1-11; macro STEP 12-14; function after 15-17"


AWKWARD = {
    "items in a macro.rs": (
        "cfg_rt! {\n    cfg_fs! {\n        pub fn open() {\n            go();\n        }\n    }\n}\n",
        "function open 3-5",
    ),
    "methods of an enum.java": (
        "enum Kind {\n    A;\n    int size() {\n        return 1;\n    }\n}\n",
        "enum Kind 1-6; constant A 2-2; method size 3-5",
    ),
    "a comment after a body.scala": (
        "class A {\n  def f: Int =\n    1\n\n  /**\n   * Two.\n   */\n  def g: Int =\n    2\n}\n",
        "class A 1-10; method f 2-3; method g 8-9",
    ),
    "a refined type.scala": (
        "def f: A {\n  type B = Int\n} =\n  make(1)\n",
        "function f 1-4; type B 2-2",
    ),
    "a backslash in a raw string.go": (
        "func a() {\n\tuse(`\\`)\n}\nfunc b() {\n\tuse(`\\`)\n}\n",
        "function a 1-3; function b 4-6",
    ),
    "a here-document.php": (
        "<?php\nclass A\n{\n    function f()\n    {\n        say(<<<EOT\nAt the margin\nEOT\n"
        "        );\n    }\n    function g()\n    {\n        go();\n    }\n}\n",
        "class A 2-15; method f 4-10; method g 11-14",
    ),
    "a here-document.rb": (
        "class A\n  def f\n    say <<-TEXT\ndef no\nend\n    TEXT\n  end\nend\n",
        "class A 1-8; method f 2-7",
    ),
    "a here-document.sh": ("f() {\n  cat <<'EOF'\nno() {\n}\nEOF\n  go\n}\n", "function f 1-7"),
    "a long string.lua": ("function f()\n  say([[\nfunction no()\nend\n]])\nend\n", "function f 1-6"),
    "a second table.lua": (
        "function f()\n  return wrap({\n    1,\n  }, {\n    call = function()\n      go()\n"
        "    end,\n  })\nend\n",
        "function f 1-9; function call 5-7",
    ),
}


@pytest.mark.parametrize("path", AWKWARD)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_awkward_code_whole_and_by_excerpts(path, line_end):
    text, expected = AWKWARD[path]
    data = text.replace("\n", line_end).encode()
    whole = source_of(path, data).symbols
    assert described(whole) == expected
    for symbol in (each for each in whole if each.kind in ("function", "method")):
        for number in (symbol.line, symbol.last):
            assert described([symbol]) in described(source_of(path, data).around(number))


def test_what_the_grammar_loses_after_an_error_is_found_by_excerpts():
    text = "".join(
        f'function f{n}() {{\n\tout="$("__$n" "$@")"\n\techo "${{out:+${{out}};}}1"\n}}\n\n' for n in range(9)
    )
    expected = "; ".join(f"function f{n} {5 * n + 1}-{5 * n + 4}" for n in range(9))
    assert described(source_of("a.sh", text.encode()).symbols) == expected


def test_the_lines_of_a_block_comment_are_no_statements():
    text = b"class A {\n  /**\n Opens (a file).\n  */\n  void open() {\n    go();\n  }\n}\n"
    assert described(source_of("A.java", text).around(6)) == "class A 1-8; method open 5-7"


def test_lines_are_found_in_any_order():
    lines = [b"x" * (number * 37 % 90) * (number % 50 > 20) for number in range(1, 400)] + [b"last"]
    found = Lines(b"\n".join(lines))
    for number in (300, 301, 5, 400, 1, 150, 149):
        assert found.line(number) == lines[number - 1]
        assert found.number_at(found.start_of(number)) == number
    assert found.between(399, 900) == lines[398:]
