"""Answers a request in this process, with the caller's own permissions, by the daemon's own pipeline."""

import os
from collections.abc import Mapping
from typing import Any

from tgrepd.library.scanning import scanning_snapshot
from tgrepd_engine.api import methods
from tgrepd_engine.runtime.job import Job
from tgrepd_protocol.errors import Unavailable
from tgrepd_protocol.framing import decode, encode, misplaced_surrogate
from tgrepd_protocol.methods import parse_request
from tgrepd_protocol.settings import load_settings


def answer(workspace: str, method: str, values: Mapping[str, Any], job: Job) -> Any:
    if method not in methods.BODIES:
        raise Unavailable(f"no daemon serves {workspace}, and only a daemon can answer {method}")
    source = scanning_snapshot(workspace, load_settings())
    try:
        # Through JSON, so that exactly the same values are accepted as over the socket.
        params, root = parse_request(method, decode(encode(values)))
        return methods.answer(
            method, params, lambda: source.beneath(os.fsencode(root)) if root else source, job
        )
    except UnicodeEncodeError as error:
        raise misplaced_surrogate(error) from None
