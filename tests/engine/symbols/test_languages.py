"""Each language's symbols: from a parse of the whole file, from excerpts, and through the shape of a line."""

import re

import pytest

from support.symbols import described, source_of
from tgrepd_engine.symbols.languages import LANGUAGES, language_of
from tgrepd_engine.symbols.shapes import Shape, shape_of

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
