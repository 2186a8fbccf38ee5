import argparse
import sys
from subprocess import CalledProcessError

from scripts.platforms import darwin, suites, wheels

CHECKS = {
    "wheels": wheels.check,
    "darwin": darwin.check,
    "newest": suites.newest_python,
    "intel-mac": suites.intel_mac,
    "arm64": suites.arm64_linux,
    "arm64-mac": suites.arm64_mac,
}


def main() -> int:
    cut = [*sys.argv, "--"].index("--")
    ours, tests = sys.argv[1:cut], sys.argv[cut + 1 :]
    parser = argparse.ArgumentParser("scripts/check-platforms", epilog="Arguments after -- choose the tests.")
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=f"{', '.join(CHECKS)}; all by default")
    names = parser.parse_args(ours).checks or list(CHECKS)
    if unknown := set(names) - set(CHECKS):
        parser.error(f"no such check: {', '.join(sorted(unknown))}")
    failed = []
    for name in names:
        print(f"== {name}", flush=True)
        try:
            problems = list(CHECKS[name](tests))
        except CalledProcessError as error:
            problems = [f"{' '.join(map(str, error.cmd[:5]))} ... exited with {error.returncode}"]
        if problems:
            print(*problems, sep="\n", flush=True)
            failed.append(name)
    print(f"failed: {', '.join(failed)}" if failed else f"passed: {', '.join(names)}")
    return bool(failed)


sys.exit(main())
