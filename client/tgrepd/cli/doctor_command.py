"""`tgrepd doctor`: runs the checks in order, and prints each finding as it is made."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack

from tgrepd.cli import COMMANDS
from tgrepd.cli.install_command import print_paths_as_they_are, targets
from tgrepd.doctor import machine
from tgrepd.doctor.clients import check_client
from tgrepd.doctor.finding import Finding, failure, ok
from tgrepd.install.extras import install_command
from tgrepd.install.target import TGREPD
from tgrepd_protocol.errors import TgrepdError

FAILED = 1


def main(argv: list[str]) -> int:
    argparse.ArgumentParser("tgrepd doctor", description=COMMANDS["doctor"][2]).parse_args(argv)
    print_paths_as_they_are()
    code = 0
    with ExitStack() as daemon:
        for subject, finding in _findings(daemon):
            print(f"{finding.level:<9}{subject:<11}{finding.text}")
            if finding.cure:
                print(f"{'':<9}{'cure':<11}{finding.cure}")
            if finding.level == "FAILED":
                code = FAILED
    return code


def _findings(daemon: ExitStack) -> Iterator[tuple[str, Finding]]:
    needs = {
        "settings": machine.check_settings,
        "kernels": machine.check_kernels,
        "sandbox": machine.check_sandbox,
    }
    can_serve, served = True, None
    for subject, check in needs.items():
        yield subject, (finding := check())
        can_serve &= finding.level != "FAILED"
    yield "cache", machine.check_cache()
    if can_serve:
        cure = f"repair the installation: {install_command()}"
        try:
            status = daemon.enter_context(machine.scratch_daemon())
        except OSError as error:
            yield "daemon", failure(f"no scratch tree: {error}", "set TMPDIR to a writable directory")
        except TgrepdError as error:
            yield "daemon", failure(str(error), cure)
        else:
            served = status["root"]
            yield "daemon", ok("one started on a scratch tree, and indexed it")
            yield "search", machine.check_search([*TGREPD, "search"], served, cure)
            yield "trg", machine.check_trg()
            yield "watching", machine.check_watching(status)
        yield "workspace", machine.check_workspace()
    for name, target in targets().items():
        if found := check_client(name, target, served):
            yield name, found
