"""The `outline` tool."""

import pytest

from support.tool_calls import call, write

CART = "LIMIT = 3\n\nclass Cart:\n    size = 0\n\n    def add(self):\n        pass\n"


@pytest.fixture
def root(tmp_path):
    files = {
        "cart.py": CART,
        "lib/shop.cc": "namespace shop {\nclass Till {\n  void open() {}\n};\n}\n",
        "README.md": "# Shop\n## Use\n",
        "data.json": "{}",
        ".hidden.py": "def concealed(): ...\n",
    }
    write(tmp_path / "root", files)
    return tmp_path / "root"


def outline(root, path=None, budget=None, host=None, **arguments):
    return call(root, "outline", {"path": path, **arguments}, budget, **host or {})


def test_a_file_has_all_its_levels(root):
    result = outline(root, "cart.py")
    assert result.text == "Found 3 symbols\n\ncart.py\n1: variable LIMIT\n3-7: class Cart\n  6-7: method add"
    add = {"path": "cart.py", "kind": "method", "name": "add", "startLine": 6, "endLine": 7, "depth": 1}
    assert result.value["symbols"][2] == add
    assert call(root, "outline", {"file_path": str(root / "cart.py")}).text == result.text
    assert "method open" in outline(root, "./shop.cc", host={"cwd": "lib"}).text


def test_a_directory_has_the_top_level_of_each_file(root):
    assert outline(root).text == (
        "Found 5 top-level symbols in 3 files\n\ncart.py\n1: variable LIMIT\n3-7: class Cart\n\n"
        "lib/shop.cc\n1-5: namespace shop\n  2-4: class Till\n\nREADME.md\n1-2: heading Shop\n\n"
        "(Left out 1 file in other languages; grep searches any file.)"
    )
    assert "method open" not in outline(root, "lib").text


def test_a_file_without_symbols_says_why(root):
    write(root, {"binary.py": b"\0", "huge.py": "#" * (3 << 20)})
    assert "in other languages" in outline(root, "data.json").text
    assert (
        "huge.py is unreadable, binary, too broken to parse, or over 2 MiB" in outline(root, "huge.py").text
    )
    assert "No symbols from binary.py, huge.py" in outline(root).text
    assert outline(root, "absent.py").outcome == "not-found"


def test_deny_and_confinement_hold(root):
    write(root.parent, {"outside.py": "def secret(): ...\n"})
    write(root, {"keys/secret.py": "def secret(): ...\n"})
    (root / "out.py").symlink_to(root.parent / "outside.py")
    (root / "in.py").symlink_to("keys/secret.py")
    (root / "alias.py").symlink_to("cart.py")
    host = {"deny": ("keys",)}
    for path in ("keys", "keys/secret.py", "in.py", "out.py", "../outside.py"):
        assert outline(root, path, host=host).outcome == "denied"
    assert "secret" not in outline(root, host=host).text
    assert "class Cart" in outline(root, "alias.py", host=host).text
    assert "function secret" in outline(root, "../outside.py", host={"confined": False}).text


@pytest.mark.parametrize("bounds_value", [False, True])
@pytest.mark.parametrize("path", ["many.py", "few"])
def test_pages_fit_and_join(root, path, bounds_value):
    write(root, {"many.py": "".join(f"def é{n}(): ...\n" for n in range(200))})
    write(root, {f"few/{n}.py": CART for n in range(60)})
    symbols, cursor = [], None
    while True:
        page = outline(root, path, {"text_bytes": 1200, "bounds_value": bounds_value}, cursor=cursor)
        assert len(page.text.encode()) <= 1200
        assert "…" not in page.text.partition("\n(")[0]
        symbols += page.value["symbols"]
        if not (cursor := page.caveats.cursor):
            break
    assert len(page.value["symbols"]) < len(symbols)
    assert symbols == outline(root, path).value["symbols"]


def test_a_file_too_large_for_a_directorys_page_is_named(root):
    write(root, {"big/many.py": "".join(f"def f{n}(): ...\n" for n in range(200))})
    assert (
        "of 200 symbols fit; outline big/many.py for all." in outline(root, "big", {"text_bytes": 1200}).text
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.c", "(" * 200_000), ("a.scala", "a = " + "[" * 50_000 + "]" * 50_000)],
    ids=["slow to query", "slow to parse"],
)
def test_a_file_that_would_take_minutes_is_given_up(root, name, text):
    write(root, {name: text})
    assert "too broken to parse" in outline(root, name).text
