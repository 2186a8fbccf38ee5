"""Runs a part of the tests with other Pythons, libraries and kernels than this machine's."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from scripts.platforms import darwin, headers, wheels
from scripts.platforms.tools import CHECKOUT, SOURCES, TOOLS, UV, output

# The index, the vector loops, opening files, the same answer as ripgrep, and a daemon's life.
TESTS = [
    "tests/engine/index",
    "tests/engine/pattern/test_kernels.py",
    "tests/engine/workspace/test_confinement.py",
    "tests/parity/test_same_answer.py",
    "tests/daemon/test_lifecycle.py",
]
# What rests on the interpreter's own details: `trg`, the library, annotations, the kernels' compiler.
PYTHON_TESTS = [
    "tests/client/test_relay.py",
    "tests/client/test_library.py",
    "tests/engine/kernels",
    "tests/platform",
]
NEWEST_PYTHON = "3.15"
# They have no wheels for it, and are small.
BUILT_FROM_SOURCE = ("lz4", "pyahocorasick")
# All that an M1 has, less what is slow to emulate.
EMULATED_CPU = "max,pauth=off,sve=off,sme=off"
TEST_PACKAGES = ("pytest", "pytest-asyncio", "hypothesis", "jsonschema", "inotify-simple")
_STAT_FIELDS = ["st_mode", "st_nlink", "st_ino", "st_size"]
_STAT_FIELDS += [f"st_{clock}timespec.tv_{unit}" for clock in "mc" for unit in ("sec", "nsec")]


def _python(version: str, platform: str = "linux-64") -> Path:
    prefix = TOOLS / f"python-{version}-{platform}"
    if not (prefix / "bin/python").exists():
        output(
            "micromamba",
            "create",
            "-qy",
            "-p",
            prefix,
            "-c",
            "conda-forge",
            "--platform",
            platform,
            f"python={version}",
        )
    return prefix


def _install(prefix: Path, version: str, requirements: set[str], *options: str) -> None:
    target = f"--target={prefix}/lib/python{version}/site-packages"
    output(*UV, "pip", "install", target, *options, *requirements, *TEST_PACKAGES)
    output(*UV, "pip", "install", target, "--no-deps", "--editable=.")


def _import_path(checkout: Path) -> dict[str, str]:
    return {"PYTHONPATH": os.pathsep.join(str(checkout / folder) for folder in ("", *SOURCES))}


def _test(python: Path, checkout: Path, tests: list[str]) -> Iterator[str]:
    env = os.environ | _import_path(checkout)
    if checkout != CHECKOUT:
        # Its kernels are a Mac's.
        tests = ["-m", "not linux", *tests]
    for command in (["tgrepd_engine.kernels"], ["pytest", "-q", "-p", "no:cacheprovider", *tests]):
        if subprocess.call([python, "-m", *command], cwd=checkout, env=env):
            yield f"{command[0]} failed"
            return


def _checkout_for_mac(target: str, triple: str, cpu: str, python: Path | str) -> Path:
    """A copy of the checkout, with Mach-O kernels that `python` has compiled."""
    copy = TOOLS / f"checkout-{triple}"
    shutil.rmtree(copy, ignore_errors=True)
    for folder in (*SOURCES, "tests", "benchmarks", "scripts"):
        shutil.copytree(CHECKOUT / folder, copy / folder, ignore=shutil.ignore_patterns("kernels-*"))
    shutil.copy(CHECKOUT / "pyproject.toml", copy)
    places = {
        field: (f"offsetof(struct stat, {field})", f"sizeof(((struct stat *)0)->{field})")
        for field in _STAT_FIELDS
    }
    names = {"stat_size": "sizeof(struct stat)"} | {
        name: name for name in ("AT_FDCWD", "AT_SYMLINK_NOFOLLOW")
    }
    values = headers.evaluate(target, [*names.values(), *(each for pair in places.values() for each in pair)])
    facts = {"triple": triple, "cpu": cpu, "open_flags": darwin.open_flags(target)}
    facts |= {"stat": {field: [values[each] for each in pair] for field, pair in places.items()}}
    facts |= {name: values[expression] for name, expression in names.items()}
    facts |= {"symbols": sorted(headers.darwin_symbols())}
    (copy / "scripts/platforms/facts.json").write_text(json.dumps(facts))
    with open(copy / "engine/tgrepd_engine/kernels/target.py", "a") as file:
        file.write("from scripts.platforms.libsystem import declare_library_functions, host\n")
    output(python, "-m", "scripts.platforms.mach_o", cwd=copy, env=_import_path(copy))
    return copy


def _emulated_python() -> Path:
    """A Python for arm64 Linux, behind a script that starts it under qemu. It needs no binfmt handler."""
    version, root = "3.12", TOOLS / "qemu"
    qemu = root / "usr/bin/qemu-aarch64-static"
    if not qemu.exists():
        root.mkdir(parents=True, exist_ok=True)
        output("apt-get", "download", "-qq", "qemu-user-static", "libc6-arm64-cross", cwd=root)
        for package in root.glob("*.deb"):
            output("dpkg", "-x", package, root)
    prefix = _python(version, "linux-aarch64")
    options = f"--python-platform={wheels.ARM_LINUX}", f"--python-version={version}", "--only-binary=:all:"
    _install(prefix, version, wheels.resolve(wheels.ARM_LINUX, version), *options)
    # qemu's own way to name the libraries, -L, would make `/` their directory.
    libraries = root / "usr/aarch64-linux-gnu/lib"
    loader = libraries / "ld-linux-aarch64.so.1"
    start = shlex.join(map(str, [qemu, "-cpu", EMULATED_CPU, loader, "--library-path", libraries]))
    python, script = shlex.quote(f"{prefix}/bin/python{version}"), prefix / "bin/emulated"
    # With --argv0 it becomes `sys.executable`, so subprocesses go through it too.
    script.write_text(f'#!/bin/sh\nexec {start} --argv0 "$0" {python} "$@"\n')
    script.chmod(0o755)
    return script


def newest_python(tests: list[str]) -> Iterator[str]:
    prefix = _python(NEWEST_PYTHON)
    options = "--only-binary=:all:", *(f"--no-binary={name}" for name in BUILT_FROM_SOURCE)
    _install(
        prefix,
        NEWEST_PYTHON,
        wheels.resolve("linux", NEWEST_PYTHON, *options),
        f"--python={prefix}/bin/python",
    )
    return _test(prefix / "bin/python", CHECKOUT, tests or PYTHON_TESTS)


def intel_mac(tests: list[str]) -> Iterator[str]:
    """Its versions of the libraries, and its kernels."""
    version = "3.13"
    python = (prefix := _python(version)) / "bin/python"
    _install(prefix, version, wheels.resolve(wheels.INTEL_MAC, version), f"--python={python}")
    return _test(
        python,
        _checkout_for_mac(headers.INTEL_MAC, "x86_64-apple-macosx13.0.0", "haswell", python),
        tests or TESTS,
    )


def arm64_linux(tests: list[str]) -> Iterator[str]:
    return _test(_emulated_python(), CHECKOUT, tests or TESTS)


def arm64_mac(tests: list[str]) -> Iterator[str]:
    checkout = _checkout_for_mac(headers.ARM_MAC, "arm64-apple-macosx13.0.0", "apple-m1", sys.executable)
    return _test(_emulated_python(), checkout, tests or TESTS)
