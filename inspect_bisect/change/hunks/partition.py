"""Union-find."""

from collections import defaultdict
from collections.abc import Iterable, Sequence


def partition(items: Iterable[int], joins: Iterable[Sequence[int]]) -> list[list[int]]:
    """Divide the items into as many sets as possible with each join inside one. Both keep the items' order."""
    parent: dict[int, int] = {}

    def root(item: int) -> int:
        while (above := parent.get(item, item)) != item:
            parent[item] = parent.get(above, above)
            item = above
        return item

    for join in joins:
        for item in join[1:]:
            parent[root(item)] = root(join[0])
    sets = defaultdict(list)
    for item in items:
        sets[root(item)].append(item)
    return list(sets.values())
