"""One page of a long list."""

from collections.abc import Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")

_PAGE_SIZE = 20


class Paging(Generic[Item]):
    """The `items` of the page `number`, from 1 to `last`."""

    def __init__(self, every: Sequence[Item], number: int) -> None:
        self.last = max(1, -(-len(every) // _PAGE_SIZE))
        self.number = min(max(number, 1), self.last)
        self.items = every[(self.number - 1) * _PAGE_SIZE : self.number * _PAGE_SIZE]
