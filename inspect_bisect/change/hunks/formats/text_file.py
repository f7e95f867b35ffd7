"""Plain text and Markdown."""

from .. import prose
from ..ledger import Faults
from ..text import plain
from ..tree import Node


def parse(source: str) -> Node:
    return prose.document(plain(source), None)


def find_faults(source: str) -> Faults:
    return {}
