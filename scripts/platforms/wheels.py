"""Every dependency has a wheel, on each platform and Python that the README names.

pip takes the newest version even if it must build that one from source. So it is not enough that some
version has a wheel: the newest must.
"""

from collections.abc import Iterator
from functools import partial
from subprocess import CalledProcessError

from scripts.platforms.tools import OLDEST_MACOS, UV, output

PYTHONS = ("3.11", "3.12", "3.13", "3.14")
INTEL_MAC, ARM_LINUX = "x86_64-apple-darwin", "aarch64-manylinux_2_28"
PLATFORMS = {
    "x86_64-manylinux_2_28": PYTHONS,
    ARM_LINUX: PYTHONS,
    "aarch64-apple-darwin": PYTHONS,
    # Their last Numba is older than Python 3.14.
    INTEL_MAC: PYTHONS[:-1],
}


def resolve(platform: str, python: str, *options: str, macos: str = OLDEST_MACOS) -> set[str]:
    """Pinned requirements. Unlike pip, uv judges markers for the platform that is asked for."""
    target = f"--python-platform={platform}", f"--python-version={python}"
    plain = "--no-header", "--no-annotate"
    command = *UV, "pip", "compile", "pyproject.toml"
    return set(output(*command, *target, *plain, *options, env={"MACOSX_DEPLOYMENT_TARGET": macos}).split())


def check(_tests: list[str]) -> Iterator[str]:
    for platform, pythons in PLATFORMS.items():
        for python in pythons:
            newest = partial(resolve, platform, python, "--extra=tool-search")
            try:
                lacking = newest() - newest("--only-binary=:all:")
                # What `scripts/test` installs. The harness that it tests with needs a later macOS.
                newest("--only-binary=:all:", "--extra=dev", "--constraint=constraints.txt", macos="14.0")
            except CalledProcessError:
                lacking = {"a dependency, in any version"}
            for requirement in sorted(lacking):
                yield f"{platform}, Python {python}: no wheel of {requirement}"
        print(f"{platform}: resolved for Python {', '.join(pythons)}")
