"""Compiled kernels run only if they are ours and whole. Each test has a copy of the installation."""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import pytest

from support.daemons import TRG, run
from support.programs import lacking
from tgrepd_engine.kernels import loader, objects, sources

PACKAGES = ("tgrepd", "tgrepd_daemon", "tgrepd_engine", "tgrepd_platform", "tgrepd_protocol")
PYTHON = [sys.executable, "-P", "-c"]
NOBODY = 65534
# Enough for a scan to want the kernels.
FILES = 1100
# The quickest to compile.
SUBJECT = "files"


@pytest.fixture(scope="module")
def compiled():
    loader.compile_kernels()
    return {name: loader._objects[subject] for subject, name in loader._object_names().items()}


@pytest.fixture(scope="module")
def tree(open_directory):
    (root := open_directory / "tree").mkdir()
    for number in range(FILES):
        (root / f"{number}.txt").write_text("needle\n" if number == 7 else "hay\n")
    return root


@pytest.fixture(scope="module")
def open_directory():
    """One that other users can enter, unlike pytest's."""
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        yield Path(directory)


class Installation:
    def __init__(self, directory):
        self.directory = directory
        for package in PACKAGES:
            source = import_module(package).__path__[0]
            shutil.copytree(source, directory / package, ignore=shutil.ignore_patterns("kernels-*"))
        self.kernels = directory / "tgrepd_engine/kernels"
        self.beside = self.kernels / "__pycache__"
        self.env = {"PYTHONPATH": str(directory), "XDG_CACHE_HOME": str(directory / "cache")}

    def python(self, code, *, env=None, **options):
        code = f"import sys; from tgrepd_engine.kernels import loader, sources; {code}"
        done = run(PYTHON, code, env=self.env | (env or {}), **options)
        assert (done.returncode, done.stderr.decode()) == (0, "")
        return done.stdout.decode().strip()

    def is_compiled(self, **options):
        return {"True": True, "False": False}[self.python("print(loader.are_compiled())", **options)]

    def assert_searches(self, tree, *, env=None, **options):
        found = run(TRG, "needle", cwd=tree, env=self.env | (env or {}), **options)
        assert (found.returncode, found.stdout, found.stderr) == (0, b"7.txt:needle\n", b"")


@pytest.fixture
def installation(open_directory):
    made = Installation(open_directory / "installation")
    yield made
    shutil.rmtree(made.directory)


def put(compiled, directory, *, shared=True):
    shelf = objects.Shelf(str(directory), shared=shared)
    assert shelf.make_writable()
    for name, code in compiled.items():
        shelf.write(name, code)
    return next(directory.glob(f"kernels-{SUBJECT}-*"))


DAMAGE = {
    "cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
    "empty": lambda path: os.truncate(path, 0),
    "one changed bit": lambda path: path.write_bytes(
        (data := path.read_bytes())[:-1] + bytes([data[-1] ^ 1])
    ),
    "another subject's": lambda path: shutil.copy(next(path.parent.glob("kernels-index-*")), path),
    "writable by all": lambda path: path.chmod(0o666),
    "a link": lambda path: path.symlink_to(path.rename(path.with_name("elsewhere"))),
    "a pipe": lambda path: path.unlink() or os.mkfifo(path),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_an_unsound_object_is_not_read(compiled, tmp_path, damage):
    path, shelf = put(compiled, tmp_path), objects.Shelf(str(tmp_path), shared=True)
    assert shelf.read(path.name) == compiled[path.name]
    DAMAGE[damage](path)
    assert shelf.read(path.name) is None


def test_a_search_scans_until_a_damaged_object_alone_is_rebuilt(compiled, installation, tree):
    path = put(compiled, installation.beside)
    DAMAGE["cut short"](path)
    installation.assert_searches(tree)
    others = {other: other.stat().st_ino for other in installation.beside.glob("kernels-*") if other != path}

    # Numba would heed both of these.
    (installation.directory / ".numba_config.yaml").write_text("disable_jit: 1\n")
    installation.python(
        "loader.compile_kernels()", env={"NUMBA_DISABLE_JIT": "1"}, cwd=installation.directory, umask=0o077
    )
    assert installation.is_compiled()
    assert path.stat().st_mode & 0o777 == 0o644
    assert others == {other: other.stat().st_ino for other in others}
    installation.assert_searches(tree)


@pytest.mark.root
def test_what_root_compiled_serves_every_user_and_a_strangers_object_nobody(compiled, installation, tree):
    path = put(compiled, installation.beside)
    nobody = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "env": {"HOME": "/nonexistent"}}
    try:
        run(PYTHON, "", **nobody)
    except PermissionError:
        lacking("a Python that other users can run")
    assert installation.is_compiled(**nobody)
    installation.assert_searches(tree, **nobody)

    path.chmod(0o600)
    assert not installation.is_compiled(**nobody)
    installation.assert_searches(tree, **nobody)

    path.chmod(0o644)
    os.chown(path, NOBODY - 1, -1)
    assert not installation.is_compiled()


def test_a_cached_object_counts_only_if_it_is_private_and_the_cache_is_not_relative(compiled, installation):
    cache = installation.directory / "cache/tgrepd"
    path = put(compiled, cache, shared=False)
    assert installation.is_compiled()
    assert not installation.is_compiled(cwd=installation.directory, env={"XDG_CACHE_HOME": "cache"})
    # As git would leave it, if a repository held the cache.
    path.chmod(0o644)
    assert not installation.is_compiled()


def test_kernels_that_cannot_be_saved_still_serve_their_process(compiled, installation):
    put(compiled, installation.beside).unlink()
    nowhere = "type(loader.shelves()[0]).make_writable = lambda shelf: False"
    assert installation.python(f"{nowhere}; print(loader.address_of('stat_files') > 0)") == "True"
    assert not installation.is_compiled()


def test_old_objects_do_not_pile_up(tmp_path):
    names = [f"kernels-old-{age}.o" for age in range(40)]
    for age, name in enumerate([*names, "kernels-current.o", "loader.pyc"]):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (1000 - age, 1000 - age))
    objects.Shelf(str(tmp_path), shared=True).prune(["kernels-current.o"])
    assert set(os.listdir(tmp_path)) == {
        *names[: objects.OTHER_OBJECTS_KEPT],
        "kernels-current.o",
        "loader.pyc",
    }


def test_finding_nothing_compiled_does_not_import_llvmlite(installation):
    assert installation.python("print(loader.are_compiled(), 'llvmlite' in sys.modules)") == "False False"


def test_an_edit_renames_only_the_objects_that_it_reaches(installation):
    def renamed_by(*paths):
        for path in paths:
            with open(installation.kernels / path, "a") as file:
                file.write("# edited\n")
        after = installation.python("print(*sources.digests().values())").split()
        return {subject for subject, digest in sources.digests().items() if digest not in after}

    assert renamed_by("loader.py", "scratch.py", "files/calls.py") == set()
    assert renamed_by(sources.entry_modules()["output"][0].split(".", 2)[2].replace(".", "/") + ".py") == {
        "output"
    }
    assert renamed_by("machine.py") == set(sources.digests())


def test_the_digests_cover_all_that_the_kernels_import_and_declarations_match():
    code = """if True:
        import importlib, sys
        from tgrepd_engine.kernels import compile, sources
        compile.entry_points()
        for subject, modules in sources.entry_modules().items():
            for name in [name for name in sys.modules if name.startswith("tgrepd")]:
                del sys.modules[name]
            for module in modules:
                importlib.import_module(module)
            imported = {name for name in sys.modules if name.startswith("tgrepd")}
            imported = {name for name in imported if not hasattr(sys.modules[name], "__path__")}
            print(*imported - set(sources.compiled_modules(subject)), end="")
    """
    assert subprocess.check_output([*PYTHON, code], text=True) == ""
