from itertools import chain, combinations

import pytest

from inspect_bisect.change.hunks import split_change


@pytest.fixture
def split():
    """Splits two versions of one file, and checks that both come back exactly."""

    def run(good, bad, name="prompt.md", **options):
        change = split_change({name: good}, {name: bad}, **options)
        assert (change.render([]), change.render(change.all)) == ({name: good}, {name: bad})
        return change

    return run


@pytest.fixture
def renderings():
    """Gives the text of every subset of a change to one file."""

    def every(change):
        subsets = chain.from_iterable(combinations(change.all, size) for size in range(len(change.all) + 1))
        return {text for subset in subsets for text in change.render(subset).values()}

    return every
