"""Each language's symbols: from a parse of the whole file, from excerpts, and through the shape of a line."""

import re

import pytest

from tgrepd_engine.runtime.job import Job
from tgrepd_engine.symbols.languages import LANGUAGES, language_of
from tgrepd_engine.symbols.lines import Lines
from tgrepd_engine.symbols.shapes import Shape, ShapedLines, shape_of
from tgrepd_engine.symbols.source import Sources

SAMPLES = {
    "a.c": (
        """\
#define TWICE(x) \\
	((x) * 2)
struct point {
	int x;
};
typedef struct {
	int n;
} list_t;
enum colour {
	RED,
};
int declared(int a,
	int b);
static const char *
name_of(int kind)
{
	int local = 1;
out:
#ifdef DEBUG
	return 0;
#endif
}
static int __init start(void)
{
	return 0;
}
""",
        "macro TWICE 1-2; struct point 3-5; field x 4-4; type list_t 6-8; field n 7-7; enum colour 9-11; "
        "constant RED 10-10; declaration declared 12-13; function name_of 14-22; function start 23-26",
    ),
    "a.cc": (
        """\
class EXPORTED Table : public Base {
 public:
  int size() const {
    return 1;
  }
  void clear();
};
template <typename T>
void Table::put(T value) {
  use(value);
}
using Key = int;
""",
        "class Table 1-7; method size 3-5; declaration clear 6-6; function Table::put 9-11; type Key 12-12",
    ),
    "a.cs": (
        """\
namespace Shop
{
    public class Cart
    {
        public int Count { get; }
        [Obsolete]
        public void Add(Item item)
        {
            items.Add(item);
        }
    }
}
""",
        "namespace Shop 1-12; class Cart 3-11; property Count 5-5; method Add 6-10",
    ),
    "a.go": (
        """\
package store

const (
	Small = iota
)

type Store struct {
	path string
}

func (s *Store) Open(
	name string,
) error {
	var text = `
func Fake() {
}
`
	return use(text)
}
""",
        "constant Small 4-4; struct Store 7-9; field path 8-8; method Store.Open 11-19",
    ),
    "A.java": (
        """\
public class Cart {
  static final int MOST = 9;
  Cart() {
    clear();
  }
  @Override
  public <T> List<T> items(int from,
      int to) {
    int local = 0;
  }
  interface Listener {
    void changed();
  }
}
""",
        "class Cart 1-14; constant MOST 2-2; constructor Cart 3-5; method items 6-10; "
        "interface Listener 11-13; declaration changed 12-12",
    ),
    "a.js": (
        """\
const fs = require("fs");
export const LIMIT = 3;
export async function load({
  path,
}) {
  const local = 1;
  const parse = (text) => {
    return text;
  };
}
class Cart {
  add(item) {
    this.items.push(item);
  }
}
it("adds", () => {
  check();
});
exports.SIZES = [1, 2];
exports.load = load;
""",
        "import fs 1-1; constant LIMIT 2-2; function load 3-10; function parse 7-9; class Cart 11-15; "
        'method add 12-14; test "adds" 16-18; constant SIZES 19-19',
    ),
    "a.ts": (
        """\
export interface Tool {
  run(): void;
}
export type Name = string;
export abstract class ToolRuntime<T> extends Base {
  private async call(name: Name): Promise<T> {
    return go(name);
  }
}
""",
        "interface Tool 1-3; declaration run 2-2; type Name 4-4; class ToolRuntime 5-9; method call 6-8",
    ),
    "a.tsx": ("export const Button = () => {\n  return <b>ok</b>;\n};\n", "function Button 1-3"),
    "a.py": (
        '''\
LIMIT = 3
class Cart(Base):
    size: int = 0

    @property
    def total(
        self,
    ) -> int:
        text = """
def fake():
"""
# A comment at the margin.
        if text:
            def inner():
                return 1
        return 2

async def load(): ...
''',
        "variable LIMIT 1-1; class Cart 2-16; field size 3-3; method total 5-16; function inner 14-15; "
        "function load 18-18",
    ),
    "a.rs": (
        """\
pub struct Unit;
impl<T> Show for Cart<T>
where
    T: Clone,
{
    pub(crate) fn show(&self) -> u8 {
        1
    }
}
macro_rules! twice {
    ($x:expr) => {};
}
""",
        "struct Unit 1-1; impl Cart 2-9; method show 6-8; macro twice 10-12",
    ),
    "a.rb": (
        """\
module Shop
  class Cart < Base
    LIMIT = 3
    def empty?
      items.none?
    rescue Error
      true
    end
  end
end
""",
        "module Shop 1-10; class Cart 2-9; constant LIMIT 3-3; method empty? 4-8",
    ),
    "a.php": (
        """\
<?php
final class Cart
{
    public static function make(array $items): self
    {
        return new self($items);
    }
}
""",
        "class Cart 2-8; method make 4-7",
    ),
    "a.kt": (
        """\
object Shop {
  fun String.price(): Int {
    val local = 1
    return local
  }
}
typealias Price = Int
""",
        "object Shop 1-6; method price 2-5; type Price 7-7",
    ),
    "a.swift": (
        """\
public struct Cart {
    var count = 0
}
extension Cart {
    func add(_ item: Item) {
        count += 1
    }
}
""",
        "struct Cart 1-3; field count 2-2; extension Cart 4-8; method add 5-7",
    ),
    "a.scala": (
        """\
trait Priced {
  def price: Int
}
case class Cart(n: Int) {
  def total(tax: Int): Int = {
    n + tax
  }
}
package object shop extends Priced
""",
        "trait Priced 1-3; declaration price 2-2; class Cart 4-8; method total 5-7; object shop 9-9",
    ),
    "a.lua": (
        "local cart = {}\nfunction cart.add(item)\n  if item then\n    use(item)\n  end\nend\n"
        "cart.size = make()\n",
        "variable cart 1-1; function cart.add 2-6; variable cart.size 7-7",
    ),
    "a.sh": (
        'LIMIT=3\nbuild() {\n  if true; then\n    make "$1"\n  fi\n}\n',
        "variable LIMIT 1-1; function build 2-6",
    ),
    "a.md": (
        "---\ntitle: x\n---\n# Top\n```\n# code\n```\n## Inner ##\ntext\n\nUnderlined\n===\nend\n",
        "heading Top 4-10; heading Inner 8-10; heading Underlined 11-13",
    ),
}


def source_of(path, data):
    return Sources(lambda *_: data, Job(), 1 << 20).get(path)


def described(symbols):
    return "; ".join(f"{each.kind} {each.name} {each.first}-{each.last}" for each in symbols)


def test_every_language_has_a_sample():
    assert set(map(language_of, SAMPLES)) == set(LANGUAGES)


@pytest.mark.parametrize("path", SAMPLES)
@pytest.mark.parametrize(("line_end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\n", "utf-16")])
def test_the_symbols_of_a_file(path, line_end, encoding):
    text, expected = SAMPLES[path]
    assert described(source_of(path, text.replace("\n", line_end).encode(encoding)).symbols) == expected


@pytest.mark.parametrize("path", [path for path in SAMPLES if path != "a.md"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_excerpt_tells_what_the_whole_file_does(path, line_end):
    text = SAMPLES[path][0]
    data = text.replace("\n", line_end).encode()
    whole, by_excerpts = source_of(path, data).symbols, source_of(path, data)
    for number, line in enumerate(text.splitlines(), 1):
        # A comment's indentation says nothing about its place.
        if line.strip() and not line.startswith("# "):
            holding = [each for each in whole if each.first <= number <= each.last]
            assert described(by_excerpts.around(number)) == described(holding), line
    assert "symbols" not in vars(by_excerpts), "it parsed the whole file"


@pytest.mark.parametrize("path", [path for path in SAMPLES if path != "a.md"])
def test_the_line_of_each_definition_has_a_shape(path):
    text = SAMPLES[path][0]
    for symbol in source_of(path, text.encode()).symbols:
        if symbol.kind not in ("test", "impl", "extension", "namespace"):
            line = text.splitlines()[symbol.line - 1]
            name = re.search(rf"\b{symbol.bare_name.rstrip('?')}\b", line)
            assert shape_of(line, *name.span()) is not Shape.USE, line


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
