"""The `glob` tool: files by name, the project's own before ignored ones, and the newest first."""

import os
from contextlib import suppress
from itertools import islice

from msgspec import UNSET
from msgspec.structs import replace

from tgrepd_engine.agent import present
from tgrepd_engine.agent.files import TargetFiles
from tgrepd_engine.agent.glance import Glance
from tgrepd_engine.agent.hints import LINKED_STEPS, link_out_of_the_workspace
from tgrepd_engine.agent.names import near_names
from tgrepd_engine.agent.page import Page, most_results
from tgrepd_engine.agent.places import places
from tgrepd_engine.agent.reply import Reply
from tgrepd_engine.agent.shortlist import Shortlist, beyond
from tgrepd_engine.agent.spelling import escaped
from tgrepd_engine.agent.target import Target
from tgrepd_engine.files.problems import Problems
from tgrepd_engine.runtime import costs
from tgrepd_engine.runtime.job import Job
from tgrepd_engine.workspace.snapshot import Snapshot
from tgrepd_protocol.errors import OutsideRoot, TimedOut
from tgrepd_protocol.search import Scope
from tgrepd_protocol.tools import GlobArguments, GlobValue, Spill, ToolParams, ToolResult, listed

# Unless they are asked for, ignored directories are walked only if they hold no more entries than this.
FEW_ENTRIES = 300
MOST_DIRECTORIES_NAMED = 3


def glob(arguments: GlobArguments, call: ToolParams, snapshot: Snapshot, job: Job) -> ToolResult:
    budget = call.budget
    paths, include, exclude = map(listed, (arguments.path, arguments.pattern, arguments.exclude))
    target = Target(paths, call, snapshot, include, exclude)
    options = Scope(
        glob=tuple(f"!/{escaped(top)}/" for top in target.other_worktrees()),
        hidden=arguments.hidden,
        follow=arguments.follow,
        glob_case_insensitive=arguments.case_insensitive,
    )
    listing, most = TargetFiles(target, job), most_results(arguments, budget, budget.paths)
    own, source = Shortlist(listing.by_age(options), most), job.origin
    wider, notes = _with_ignored(options, bool(own.total), arguments, target, job)
    ignored = Shortlist(listing.by_age(wider) if wider else (), max(most - own.total, 0))
    files, total = (own.paths + ignored.paths)[:most], own.total + ignored.total
    if not files:
        notes += _why_empty(options, target, Glance(job, budget.hint_ms))
    reply = Reply(budget, notes + target.notes(listing.errors))
    page, spill = Page(files, arguments, budget, budget.paths), None
    shown = reply.fill(page, target.show)
    if reply.close(page, total, "narrow pattern or path"):
        reply.notes.insert(1, f"Showing {len(shown)} of {total} paths, newest first.")
        reply.notes += places(beyond(page.passed, own, ignored), target.show)
        if budget.spill > page.passed and not page.before:
            label = present.spill_label(budget.spill, total, "path", "Full sorted result")
            spill = Spill(label, "\n".join(map(target.show, files[: budget.spill])))
    if (ignored_here := min(page.passed - own.total, len(shown))) > 0 and not call.for_program:
        which = "These are" if ignored_here == len(shown) else f"From {shown[-ignored_here]} on, these are"
        reply.notes.append(f"{which} ignored files.")
    meta = present.paths_card(shown, total, budget.meta_bytes)
    text = "\n".join(shown) or "No files found"
    return reply.result([text], GlobValue(target.name, shown), meta, source, spill)


def _with_ignored(
    options: Scope, has_own: bool, arguments: GlobArguments, target: Target, job: Job
) -> tuple[Scope | None, list[str]]:
    """The options that reach the ignored files, and a note on any that are left out."""
    if arguments.ignored is False:
        return None, [] if has_own else ["Ignored files were left out; ignored: true lists them."]
    options, notes = replace(options, no_ignore=True), []
    if arguments.ignored is UNSET and not target.call.for_program:
        snapshot = target.snapshot
        requests = (snapshot.resolve(scope, Problems(), job) for scope in target.scopes(options))
        directories = [visit for request in requests for visit in snapshot.unlisted(request)]
        if not _hold_little([visit.real for visit in directories], job):
            names = dict.fromkeys(
                os.path.basename(os.fsdecode(visit.real).rstrip("/")) for visit in directories
            )
            named = ", ".join([*names][:MOST_DIRECTORIES_NAMED]) + (
                ", …" if len(names) > MOST_DIRECTORIES_NAMED else ""
            )
            notes = [f"Ignored directories ({named}) were left out; ignored: true lists their files too."]
            if has_own:
                return None, notes
            # What is left are the ignored files among the project's own.
            options = replace(options, glob=(*options.glob, *(f"!{escaped(name)}/" for name in names)))
    return options, notes


def _hold_little(directories: list[bytes], job: Job) -> bool:
    room = FEW_ENTRIES
    while directories and room >= len(directories):
        job.spend(costs.OPENED_FILE)
        with suppress(OSError), os.scandir(directories.pop()) as listing:
            entries = list(islice(listing, room + 1))
            directories += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
            room -= len(entries)
    return not directories and room >= 0


def _why_empty(options: Scope, target: Target, job: Job) -> list[str]:
    notes = [f"There is no directory {path}." for path in target.missing_directories[:1]]
    if near := near_names(target.include, target, job):
        notes.append(f"Near names: {near}.")
    linked = TargetFiles(target, Glance(job, steps=LINKED_STEPS)).paths(replace(options, follow=True))
    try:
        first, others = next(linked, None), sum(1 for _ in linked)
    except OutsideRoot:
        return [*notes, f"Hint: {link_out_of_the_workspace(target)}."]
    except TimedOut:
        return notes
    if first:
        where = f"{present.counted(1 + others, 'file')}, such as {target.show(first)}"
        notes.append(f"Symbolic links were left out; follow: true finds {where}.")
    return notes
