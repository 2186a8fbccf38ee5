"""Whatever a scope asks, and whatever has just changed, the catalogue gives what a walk gives."""

import os
import shutil
import time
from random import Random

import pytest

from support.indexed import Indexed
from tgrepd_engine.files.problems import ProblemLog
from tgrepd_engine.files.walk import Walker
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.search import pipeline
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import OutsideRoot
from tgrepd_protocol.search import Scope

SEEDS = int(os.environ.get("SELECTION_SEEDS", 6))
DIRECTORIES = ["a", "ab", "b", ".d", "build"]
FILES = ["x.c", "y.h", "z.log", ".e", "b", "Makefile"]
CONTROLS = [".gitignore", ".gitignore", ".ignore", ".rgignore", ".git/info/exclude"]
RULES = ["*.log", "!z.log", "build/", "/a", "b", "!b", "a/x.c", "/ab/*.h", "!.e", "**/b/y.h", "{bad", "x.c"]
GLOBS = [
    "*.c",
    "!*.h",
    "a/**",
    "!a/**",
    "!**/.git/**",
    "!.git",
    "b",
    "!b/",
    "a/**/*.c",
    "/x.c",
    "*/y.*",
    "M*",
]
SWITCHES = [
    *(
        "hidden",
        "hidden",
        "follow",
        "follow",
        "no_require_git",
        "sort_reverse",
        "one_file_system",
        "no_ignore",
    ),
    *("no_ignore_dot", "no_ignore_exclude", "no_ignore_global", "no_ignore_parent", "no_ignore_vcs"),
    *("ignore_file_case_insensitive", "glob_case_insensitive"),
]


def outcome(snapshot, scope):
    log = ProblemLog()
    try:
        paths = [path for some in pipeline.list_files(scope, snapshot, log, Job()) for path in some.shown()]
    except OutsideRoot:
        return "outside"
    return paths, sorted(log.failures), sorted(log.warnings)


def directories_in(root):
    return sorted(os.path.relpath(each, root) for each, _, _ in os.walk(root) if ".git" not in each)


def some_rules(random):
    return "\n".join(random.sample(RULES, 2))


def change(tree, random):
    """Returns the paths that a watcher would report."""
    parent = random.choice(directories_in(tree.root))
    kind = random.choice(["file"] * 6 + ["nested"] * 3 + ["rules", "rules", "link", "remove", "move"])
    names = {"nested": DIRECTORIES, "rules": CONTROLS, "remove": DIRECTORIES + FILES}.get(kind, FILES)
    name = os.path.normpath(f"{parent}/{random.choice(names)}")
    path, others = tree.root / name, []
    if path.is_dir() and not path.is_symlink():
        if kind != "remove":
            return []
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    if kind == "link":
        path.symlink_to(random.choice(["x.c", "../y.h", "..", "../a", "a", "../build", "../ab/b"]))
    elif kind == "move" and parent != "." and not os.path.lexists(tree.root / f"{parent}b"):
        (tree.root / parent).rename(tree.root / f"{parent}b")
        others = [parent, f"{parent}b"]
    elif kind == "nested":
        tree.write(f"{name}/{random.choice(FILES)}", "text")
    elif kind != "remove":
        tree.write(name, some_rules(random) if kind == "rules" else "text" * random.randrange(3))
        os.utime(path, (0, random.randrange(4)))
    return [os.fsencode(each) for each in (name, *others)]


def some_scope(tree, random):
    directories = directories_in(tree.root)
    cwd = random.choice([".", random.choice(directories)])

    def start():
        path = str(tree.root / random.choice([".", random.choice(directories), "x.c"]))
        return random.choice([path, os.path.relpath(path, tree.root / cwd)])

    options = dict.fromkeys(random.sample(SWITCHES, random.randrange(4)), True)
    extras = {
        "glob": tuple(random.sample(GLOBS, 2)),
        "include": (random.choice(GLOBS),),
        "deny": (random.choice(["b", "a/*.c", "*.H"]),),
        "types": ("c",),
        "sort": "modified",
        "max_depth": random.randrange(4),
        "max_filesize": 5,
        "ignore_file": (str(tree.root.parent / "named"),),
        "env": {"HOME": str(tree.root.parent / "other")},
        "paths": tuple(start() for _ in range(random.randint(1, 2))),
    }
    options |= {name: extras[name] for name in random.sample(sorted(extras), random.randrange(4))}
    return Scope(cwd=cwd, **{"env": {"HOME": str(tree.root.parent / "home")}, **options})


@pytest.mark.parametrize("sweeps", [False, True])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_scopes_on_a_changing_tree(tmp_path, seed, sweeps, monkeypatch):
    monkeypatch.setattr("tgrepd_engine.workspace.verdicts.FEW_ENTRIES", 5)
    monkeypatch.setattr("tgrepd_engine.workspace.catalogued.MOST_LINKED_PARTS", 3)
    random = Random(f"{seed} {sweeps}")
    outside = ["../named", "../.ignore", "../home/.config/git/ignore", "../other/.config/git/ignore"]
    files = {name: some_rules(random) for name in outside if random.random() < 0.7}
    tree = Indexed(tmp_path / "tree", {"../named": "", **files}, env={"HOME": str(tmp_path / "home")})
    if sweeps:
        tree.workspace.watcher.give_up("for the test")
    scan, scopes = Snapshot(bytes(tree.root), confined=True), [some_scope(tree, random) for _ in range(4)]
    for turn in range(120):
        paths = change(tree, random)
        if not sweeps:
            tree.workspace.refresh(paths, Job())
        if turn % 20 == 19:
            tree.workspace.live.tidy(Job())
            time.sleep(0.03)  # Only stamps that are this old are trusted.
        # Earlier scopes come again, to meet whatever was kept for them.
        scopes = [*scopes[1:], some_scope(tree, random)]
        for scope in random.sample(scopes, 2):
            assert outcome(tree.workspace.view(Job()), scope) == outcome(scan, scope), (turn, scope)


@pytest.fixture
def checkout(tmp_path):
    files = {f"src/{name}/{number}.ts": "needle\n" for name in "abc" for number in range(3)}
    files |= {".gitignore": "built/\n", "built/out.js": "needle\n", ".git/HEAD": "", ".extra": "1.ts\n"}
    tree = Indexed(tmp_path / "tree", files)
    (tree.root / "file-link.ts").symlink_to("src/a/0.ts")
    (tree.root / "directory-link").symlink_to("src/b")
    tree.workspace.refresh([b"file-link.ts", b"directory-link"], Job())
    return tree.settle()


@pytest.mark.parametrize(
    "options",
    [
        {"hidden": True, "glob": ("!**/.git/**",), "paths": (".",)},
        {"hidden": True, "glob": ("!.git",)},
        {
            "hidden": True,
            "glob": ("!**/.git",),
            "no_require_git": True,
            "follow": True,
            "no_ignore_parent": True,
        },
        {"ignore_file": (".extra",), "no_ignore_global": True},
        {"no_ignore_dot": True, "no_ignore_exclude": True},
        {"sort": "modified", "glob": ("src/**/*.ts",)},
        {"sort": "modified", "sort_reverse": True, "paths": ("src/c", "./src/a")},
        {"one_file_system": True},
    ],
)
def test_callers_lines_need_no_walk_and_read_no_file(checkout, options, monkeypatch):
    expected = checkout.scan("needle", **options).matches
    monkeypatch.setattr(Walker, "files", None)
    result = checkout.search("needle", **options)
    assert (result.matches, result.source) == (expected, "index")


def test_another_choice_of_ignore_files_is_not_worked_out_again_after_an_edit(checkout):
    for number in range(3000):
        checkout.write(f"many/{number}", "")
    checkout.workspace.refresh([b"many"], Job())
    costs = []
    for _ in range(2):
        checkout.edit(f"src/new{len(costs)}.ts", "")
        checkout.workspace.live.tidy(Job())
        job = Job()
        assert any(
            pipeline.list_files(
                Scope(ignore_file=(".extra",)), checkout.workspace.view(job), ProblemLog(), job
            )
        )
        costs.append(job.spent)
    assert costs[1] < costs[0] / 4


def test_a_relative_gitdir_is_taken_from_the_callers_directory(tmp_path):
    files = {
        "main/.git/worktrees/w/commondir": "../..\n",
        "main/.git/info/exclude": "hidden.txt\n",
        "w/.git": "gitdir: ../main/.git/worktrees/w\n",
        "w/sub/hidden.txt": "",
        "w/sub/shown.txt": "",
    }
    tree = Indexed(tmp_path / "tree", files)
    assert tree.files(cwd="w") == tree.files(cwd="w", no_index=True) == ["w/sub/shown.txt"]
    both = ["w/sub/hidden.txt", "w/sub/shown.txt"]
    assert tree.files(cwd="w/sub") == tree.files(cwd="w/sub", no_index=True) == both


def test_the_warning_about_a_bad_ignore_file_goes_with_its_directory(tmp_path):
    tree = Indexed(tmp_path / "tree", {"a": "", "sub/.ignore": "{bad\n"})
    assert len(outcome(tree.workspace.view(Job()), Scope())[2]) == 1
    shutil.rmtree(tree.root / "sub")
    tree.workspace.refresh([b"sub"], Job())
    assert outcome(tree.workspace.view(Job()), Scope()) == ([b"a"], [], [])


def test_a_subdirectory_as_the_root(checkout):
    beneath = checkout.workspace.view(Job()).beneath(b"src")
    assert outcome(beneath, Scope(deny=("/a", "/b", "1.ts")))[0] == [b"c/0.ts", b"c/2.ts"]
    assert outcome(beneath, Scope(paths=("..",))) == "outside"
