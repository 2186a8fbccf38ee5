"""What a glob rule spells out. Those names are searched even if they are hidden or ignored, and no others."""

from tgrepd_engine.agent.spelling import WILDCARD, escaped

VERSION_CONTROL = (".git", ".svn", ".hg", ".bzr", ".jj", ".sl")


def anchored(directory: str, glob: str) -> str:
    """The rule for a glob that is relative to a directory, which is relative to the root."""
    return f"/{escaped(directory)}/{glob}" if directory else f"/{glob}"


def overrides(rules: tuple[str, ...], start: str) -> list[str]:
    """ripgrep's globs that let in what the rules spell out, and keep version control's files out."""
    names = {name for rule in rules for name in rule.split("/")}
    return [
        *(directory for rule in rules for directory in _opened_directories(rule, start)),
        *(rule for rule in rules if _spells_out(rule.rpartition("/")[2])),
        *(f"!{name}" for name in VERSION_CONTROL if name not in names),
    ]


def depth_of(rules: tuple[str, ...], start: str) -> int | None:
    """How far beneath the start the rules can match, so that a walk need go no further. None if any depth."""
    above = anchored(start, "")
    if not rules or any("**" in rule or not rule.startswith(above) for rule in rules):
        return None
    return 1 + max(rule.count("/") for rule in rules) - above.count("/")


def asks_for_hidden_names(rule: str) -> bool:
    return "/.*" in "/" + rule


def opens_a_directory(rule: str, start: str) -> bool:
    """Whether a search by this rule enters directories that other rules must not be given."""
    return asks_for_hidden_names(rule) or bool(_opened_directories(rule, start))


def _opened_directories(rule: str, start: str) -> list[str]:
    """A rule for each directory beneath the start that `rule` spells out."""
    names, above = rule.split("/"), anchored(start, "")
    first = above.count("/") if rule.startswith(above) else 0
    return ["/".join([*names[: at + 1], ""]) for at in range(first, len(names) - 1) if _spells_out(names[at])]


def _spells_out(name: str) -> bool:
    """`dist` and `.env*` do, but `*.js` does not."""
    return bool(name) and (not WILDCARD.search(name) or (name[0] == "." and name[1:2].isalnum()))
