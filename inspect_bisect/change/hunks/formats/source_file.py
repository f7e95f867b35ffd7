"""TOML and the source of other languages than Python, read by tree-sitter, with the string literals as prose."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from itertools import accumulate

import tree_sitter
from tree_sitter import Node as Syntax

from ..syntax import variables
from ..text import Passage, decode, plain, unescape
from ..tree import Node, Role, covering
from ..validity import Faults
from .collections import collection, key_path

# By suffix, the function in a `tree_sitter_*` package that gives the grammar.
GRAMMARS = {
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), "javascript.language"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript.language_typescript"),
    **dict.fromkeys((".kt", ".kts"), "kotlin.language"),
    ".tsx": "typescript.language_tsx",
    ".cs": "c_sharp.language",
    ".go": "go.language",
    ".java": "java.language",
    ".php": "php.language_php",
    ".rb": "ruby.language",
    ".rs": "rust.language",
    ".swift": "swift.language",
    ".toml": "toml.language",
}

# What the grammars call each kind of node.
_STRING = re.compile(r"(template_|encapsed_)?string|\w*string_literal|interpolated_string_expression|\w+doc_body")
_INTERPOLATION = ("template_substitution", "interpolation", "interpolated_expression")
_BLOCK = re.compile(
    r"program|source_file|compilation_unit|document|(statement_)?block|\w*class_body|declaration_list"
    r"|statement_list|statements|(compound|body)_statement|then"
)
_TABLES = ("table", "table_array_element")
_NAME = re.compile(r"\w*identifier\w*|constant|name")
_DEFINITION = re.compile(r"parameter|import|pattern|variable_declaration|use_list")
_NO_DEFINITION = re.compile(r"call|invocation|access|binary|argument|scoped|(augmented|operator)_|assignment_statement")

_OPENING_QUOTE = re.compile(r"""[\w@$]*(#*)(\"{3}|'{3}|["'`])|%[qQ]?\W""")
_FORMATS = re.compile(r"(?i)(format\w*|printf)\Z")
_POSITIONAL = re.compile(r"%[-+#.\d]*[a-mo-z]|\{(:[^{}]*)?\}")


def parse(suffix: str, source: str) -> Node:
    reader = _Reader(suffix, source)
    return Node(reader.file, "fixed", None, reader.nodes(reader.root, None), reader.role)


def find_faults(suffix: str, versions: Sequence[str], source: str) -> Faults:
    """A grammar can lag behind its language, so what it stumbles over in one of the `versions` is no fault."""
    root = _tree(suffix, source)
    known = {error for version in versions for error in _errors(_tree(suffix, version))} if root.has_error else set()
    for error, line in _errors(root).items():
        if error not in known:
            return {"syntax": f"a syntax error at line {line}"}
    faults = {}
    if suffix == ".toml":
        try:
            tomllib.loads(source)
        except tomllib.TOMLDecodeError as error:
            faults["toml"] = f"invalid TOML: {error}"
    for node in _walk(root):
        if node.type in _INTERPOLATION:
            code = " ".join(_text(each) for each in _walk(node, into_strings=False) if not each.child_count)
            faults[code] = f"neither version has {_text(node)}"
        elif node.type.startswith(("argument", "token_tree")) and (spare := _spare_arguments(node)) is not None:
            faults[f"{spare} spare arguments"] = "a format string and its arguments do not match"
    return faults


def names(suffix: str, source: str) -> Iterator[tuple[int, str, bool]]:
    """Yield the offset of each mention of a name, the name, and whether the mention defines it."""
    reader = _Reader(suffix, source)
    for node in _walk(reader.root):
        passage = reader.passage(node)
        if _NAME.fullmatch(node.type):
            yield passage.start, passage.chars, _defines(node)
        elif node.type == "import_spec":  # Go names a package by the end of its path.
            yield passage.start, passage.chars.strip('"').rpartition("/")[2], True
        elif _is_string(node):
            yield from ((passage.start + offset, name, False) for offset, name in variables(passage.chars))


@cache
def _language(suffix: str) -> tree_sitter.Language:
    package, function = GRAMMARS[suffix].split(".")
    return tree_sitter.Language(getattr(import_module(f"tree_sitter_{package}"), function)())


def _tree(suffix: str, source: str) -> Syntax:
    return tree_sitter.Parser(_language(suffix)).parse(source.encode()).root_node


def _walk(node: Syntax, *, into_strings: bool = True) -> Iterator[Syntax]:
    pending = [node]
    while pending:
        node = pending.pop()
        if into_strings or not _is_string(node):
            yield node
            pending += reversed(node.children)


def _errors(root: Syntax) -> dict[str, int]:
    """Return the code of each place that does not parse, with its line."""
    broken = (node for node in _walk(root) if node.is_error or node.is_missing) if root.has_error else ()
    return {
        " ".join(each.type for each in _walk(node, into_strings=False)): node.start_point.row + 1 for node in broken
    }


def _spare_arguments(arguments: Syntax) -> int | None:
    """Return how many more arguments than `%s` or `{}` a call of a function such as `Sprintf` has."""
    call, function = arguments.parent, arguments.prev_named_sibling
    if not (call and function and _FORMATS.search(_text(function)[-20:])):
        return None
    count = sum(child.type == "," for child in arguments.children[:-2]) + bool(arguments.named_child_count)
    return count - len(_POSITIONAL.findall(_text(call).replace("%%", "")))


def _text(node: Syntax) -> str:
    return (node.text or b"").decode()


def _is_string(node: Syntax) -> bool:
    return node.is_named and _STRING.fullmatch(node.type) is not None


def _defines(name: Syntax) -> bool:
    while (parent := name.parent) and parent.type in ("variable_name", "expression_list"):
        name = parent
    if not parent or _NO_DEFINITION.search(parent.type):
        return False
    return bool(_DEFINITION.search(parent.type)) or name in map(parent.child_by_field_name, ("name", "left", "pattern"))


def _defined(statement: Syntax) -> str | None:
    """Return the name that a statement defines before its value or its body starts."""
    for node in _walk(statement):
        if node.type in ("=", "(", "{"):
            break
        if _NAME.fullmatch(node.type) and _defines(node):
            return _text(node)
    return None


def _terms(node: Syntax) -> list[Syntax]:
    """Return what is joined by `+`, or by PHP's `.`."""
    terms = []
    while re.match("binary|additive", node.type) and node.child_count == 3 and node.children[1].type in ("+", "."):
        node, _, last = node.children
        terms.append(last)
    return [node, *reversed(terms)]


class _Reader:
    def __init__(self, suffix: str, source: str) -> None:
        self.file = plain(source, holds_strings=True)
        self.root = _tree(suffix, source)
        self.role: Role = "plain" if suffix == ".toml" else "code"
        starts = accumulate((len(character.encode()) for character in source), initial=0)
        self._offsets = range(len(source) + 1) if source.isascii() else {byte: at for at, byte in enumerate(starts)}

    def passage(self, node: Syntax) -> Passage:
        start = self._offsets[node.start_byte]
        return self.file.at(start, start + len(self.file.text.source[start : self._offsets[node.end_byte]].rstrip()))

    def nodes(self, node: Syntax, path: str | None) -> list[Node]:
        """Return the outermost blocks, strings and collections of a node, in order."""
        if _is_string(node):
            return [self._string(node, path)]
        if _BLOCK.fullmatch(node.type):
            return self._block(node.named_children, path)
        if len(terms := _terms(node)) > 1 and any(map(_is_string, terms)):
            items = [self._item(term, path) for term in terms]
            return [collection(self.passage(node), path, items, f" {node.children[1].type} ", "code")]
        opening, members = node.children[0].type if node.child_count else "", node.named_children
        if opening in ("[", "{") or (opening == "(" and members and all(map(_is_string, members))):
            items = [self._item(member, path) for member in members]
            role: Role = "code" if any(item.role == "code" for item in items) else "plain"
            return [collection(self.passage(node), path, items, ", ", role)]
        return [each for child in members for each in self.nodes(child, path)]

    def _block(self, statements: Sequence[Syntax], path: str | None) -> list[Node]:
        items: list[Node] = []
        for statement in statements:
            item = self._item(statement, path, _defined(statement))
            if (
                statement.is_extra
                and items
                and "\n" not in self.file.at(items[-1].passage.end, item.passage.start).chars
            ):
                # A comment that ends a line, or the text of a Ruby heredoc, belongs to the statement before it.
                owner = items.pop()
                inside = [*owner.children, *(self.nodes(statement, owner.heading))]
                item = Node(covering([owner, item]), "fixed", owner.heading, inside, self.role, owner.name)
            items.append(item)
        if not items:
            return []
        passage = covering(items)
        lead = passage.at(passage.text.source.rfind("\n", 0, passage.start) + 1, passage.start).chars
        return [collection(passage, path, items, "\n" + lead * lead.isspace(), self.role)]

    def _item(self, node: Syntax, path: str | None, name: str | None = None) -> Node:
        passage, members = self.passage(node), node.named_children
        if node.type in ("pair", "keyed_element", *_TABLES) and members:
            name, members = _text(members[0]).strip("'\""), members[1:]
        else:
            members = [node]
        path = key_path(path, name) if name else path
        if node.type in _TABLES:
            # Many tables have the name in `[[name]]`, so it does not identify one.
            return Node(passage, "fixed", path, self._block(members, path), name=name if node.type == "table" else None)
        inside = [each for member in members for each in self.nodes(member, path)]
        if not name and len(inside) == 1 and inside[0].passage == passage:
            return inside[0]
        is_data = node.type in ("pair", "keyed_element") and all(each.role == "plain" for each in inside) and inside
        return Node(passage, "fixed", path, inside, "plain" if is_data else self.role, name)

    def _string(self, node: Syntax, path: str | None) -> Node:
        passage = self.passage(node)
        if node.type.endswith("doc_body"):
            quoting, start = "heredoc", passage.end - len(passage.chars.lstrip("\n"))
            has_end = node.child_count and node.children[-1].type == "heredoc_end"
            end = max(start, passage.text.source.rfind("\n", 0, passage.end)) if has_end else passage.end
        elif found := _OPENING_QUOTE.match(passage.chars):
            quoting, start = found[0], passage.start + found.end()
            end = max(start, passage.end - (len(found[1] + found[2]) if found[2] else 1))
        else:
            return Node(passage, "fixed", path, role=self.role)
        escapes = (self._escape(child) for child in node.named_children if "escape" in child.type)
        return Node(passage, "string", path, content=decode(passage.text.source, start, end, escapes, quoting))

    def _escape(self, node: Syntax) -> tuple[int, int, str]:
        """Each language has signs of its own that need a backslash, such as the backtick."""
        written = _text(node)
        reading = written[1] if re.fullmatch(r"\\[^\w\s]", written) else unescape(written)
        return self._offsets[node.start_byte], self._offsets[node.end_byte], reading
