"""A note on where the results are that a page left out."""

from collections import Counter
from collections.abc import Callable, Mapping
from heapq import nsmallest

MOST_PLACES_NAMED = 5
# A directory with this share of the results says too little, so its parts are named in its place,
CROWDED = 0.4
# unless the largest of those hold less than this share of it.
SCATTERED = 0.4


def places(rest: Mapping[str, int], show: Callable[[str], str]) -> list[str]:
    """`rest` counts results by file, or by a directory with its slash for those scattered in it."""
    if not rest:
        return []
    groups, total = _parts("", rest), sum(rest.values())
    while crowded := [
        place for place, count in groups.items() if place[-1] == "/" and count > CROWDED * total
    ]:
        for place in crowded:
            parts = _parts(place, rest)
            if sum(count for _, count in parts.most_common(MOST_PLACES_NAMED)) >= SCATTERED * groups[place]:
                del groups[place]
                groups += parts
                break
        else:
            break
    largest = nsmallest(MOST_PLACES_NAMED, groups.items(), key=lambda group: (-group[1], group[0]))
    named = [f"{count} in {show(place)}" for place, count in largest]
    if elsewhere := total - sum(count for _, count in largest):
        named.append(f"{elsewhere} elsewhere")
    return [f"Not shown: {', '.join(named)}."]


def _parts(directory: str, rest: Mapping[str, int]) -> Counter[str]:
    parts: dict[str, int] = {}
    for path, count in rest.items():
        if path.startswith(directory) and path != directory:
            part = path[: path.find("/", len(directory)) + 1] or path
            parts[part] = parts.get(part, 0) + count
    return Counter(parts)
