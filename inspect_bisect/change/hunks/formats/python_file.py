"""Python source: statements, with the string literals in them as prose."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import accumulate

from ..syntax import variables
from ..text import Passage, decode, escapes, plain
from ..tree import Node, Role, covering
from ..validity import Faults
from .collections import collection, key_path

_LITERAL = (
    r"(?P<prefix>\b[rRfFuUbB]{1,2})?(?P<quote>'''|\"\"\"|'|\")"
    r"(?P<body>(?:[^\\'\"]++|\\.|(?!(?P=quote))['\"])*+)(?P=quote)"
)
_LITERALS = re.compile(rf"#[^\n]*|{_LITERAL}", re.DOTALL)
_Positioned = ast.stmt | ast.expr | ast.arg | ast.keyword | ast.alias


def parse(source: str) -> Node:
    reader = _Reader(source)
    return Node(reader.file, "fixed", None, list(reader.inside(reader.module, None)), "code")


def find_faults(source: str) -> Faults:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "<prompt>", "exec", dont_inherit=True)
    except SyntaxError as error:
        return {"syntax": f"invalid Python: {error.msg}" + (f" at line {error.lineno}" if error.lineno else "")}
    except MemoryError as error:  # That is how Python 3.11 says that its parser went too deep.
        raise RecursionError from error
    except ValueError as error:
        return {"syntax": f"invalid Python: {error}"}
    # Text that slips into an f-string or out of one still compiles, but means something else.
    faults = {}
    for literal in _LITERALS.finditer(source):
        if literal["body"] and "{" in literal["body"]:
            where = "inside" if "f" in (literal["prefix"] or "").lower() else "outside"
            for field in re.findall(r"\{\{?\w*", literal["body"]):
                faults[f"{field} {where}"] = f"neither version has {field} {where} an f-string"
    return faults


def names(source: str) -> Iterator[tuple[int, str, bool]]:
    """Yield the offset of each mention of a name, the name, and whether the mention defines it."""
    reader = _Reader(source)
    pending: list[ast.AST] = [reader.module]
    while pending:
        node = pending.pop()
        if _is_string(node):
            assert isinstance(node, ast.expr)
            yield from _names_in_string(node, reader.passage(node))
            continue
        pending += ast.iter_child_nodes(node)
        match node:
            case ast.Name(id=name, ctx=context):
                yield reader.passage(node).start, name, isinstance(context, ast.Store)
            case ast.Attribute(attr=name, ctx=context):
                yield reader.passage(node).end - 1, name, isinstance(context, ast.Store)
            case ast.arg(arg=name):
                yield reader.passage(node).start, name, True
            case ast.keyword(arg=str(name)):
                yield reader.passage(node).start, name, False
            case ast.Call(func=ast.Attribute(attr="format" | "render"), keywords=keywords):
                yield from ((reader.passage(keyword).start, keyword.arg, True) for keyword in keywords if keyword.arg)
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                yield source.find(f" {name}", reader.passage(node).start) + 1, name, True
            case ast.alias(name=name, asname=alias):
                yield reader.passage(node).start, name, False
                yield reader.passage(node).end - 1, alias or name.partition(".")[0], True


def _names_in_string(node: ast.expr, passage: Passage) -> Iterator[tuple[int, str, bool]]:
    yield from ((passage.start + offset, name, False) for offset, name in variables(passage.chars))
    # Before Python 3.12 the nodes inside an f-string have no reliable position.
    used = {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
    for field in passage.find(re.compile(r"\{[^{}]*\}")) if used else ():
        yield from ((field.start(), name, False) for name in re.findall(r"\w+", field[0]) if name in used)


def _is_string(node: ast.AST) -> bool:
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def _role(node: ast.AST) -> Role:
    """Tell data, such as a list of messages, from code."""
    if isinstance(node, ast.Dict | ast.List | ast.Tuple | ast.Set):
        inner = (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))
        return "plain" if all(_role(child) == "plain" for child in inner) else "code"
    return "plain" if isinstance(node, ast.Constant | ast.JoinedStr) else "code"


class _Reader:
    def __init__(self, source: str) -> None:
        self.file = plain(source, holds_strings=True)
        with warnings.catch_warnings(action="ignore"):
            self.module = ast.parse(source)
        self._lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n|\Z)", source)
        self._line_starts = [0, *accumulate(map(len, self._lines))]

    def passage(self, node: _Positioned) -> Passage:
        start = self._offset(node.lineno, node.col_offset)
        return self.file.at(start, self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0))

    def inside(self, node: ast.AST, path: str | None) -> list[Node]:
        """Return the outermost blocks, strings and collections within a node, in order."""
        found = []
        for _, value in ast.iter_fields(node):
            children = value if isinstance(value, list) else [value]
            if children and isinstance(children[0], ast.stmt):
                found.append(self._block(children, path))
                continue
            for child in children:
                if isinstance(child, ast.AST):
                    found += [each] if (each := self._expression(child, path)) else self.inside(child, path)
        return sorted(found, key=lambda each: each.passage.start)

    def _offset(self, line: int, utf8_column: int) -> int:
        text = self._lines[line - 1]
        column = utf8_column if text.isascii() else len(text.encode()[:utf8_column].decode())
        return self._line_starts[line - 1] + column

    def _block(self, statements: Sequence[ast.stmt], path: str | None) -> Node:
        items = [self._statement(statement, path) for statement in statements]
        passage = covering(items)
        indent = self.file.at(self.file.text.source.rfind("\n", 0, passage.start) + 1, passage.start).chars
        if indent.strip():
            return Node(passage, "fixed", path, items, "code")
        return collection(passage, path, items, "\n" + indent, "code")

    def _statement(self, statement: ast.stmt, path: str | None) -> Node:
        passage, name = self.passage(statement), None
        match statement:
            case ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target) | ast.AugAssign(target=target):
                name = self.passage(target).chars
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                name = statement.name
                for decorator in statement.decorator_list[:1]:
                    passage = passage.at(passage.text.source.rfind("@", 0, self.passage(decorator).start), passage.end)
        path = key_path(path, name) if name else path
        # `prompt += ...` comes many times over, so its name does not identify it.
        key = None if isinstance(statement, ast.AugAssign) else name
        return Node(passage, "fixed", path, self.inside(statement, path), "code", key)

    def _expression(self, node: ast.AST, path: str | None) -> Node | None:
        match node:
            case ast.Constant() | ast.JoinedStr() if _is_string(node):
                return self._string(self.passage(node), path)
            case ast.List(elts=elements) | ast.Set(elts=elements):
                items = [self._item(element, path) for element in elements]
                return collection(self.passage(node), path, items, ", ", _role(node))
            case ast.Dict(keys=keys, values=values) if all(keys):
                members = [self._member(key, value, path) for key, value in zip(keys, values, strict=True) if key]
                return collection(self.passage(node), path, members, ", ", _role(node))
            case ast.BinOp(op=ast.Add()) if any(map(_is_string, terms := _terms(node))):
                return collection(self.passage(node), path, [self._item(term, path) for term in terms], " + ", "code")
        return None

    def _item(self, node: ast.expr, path: str | None) -> Node:
        return self._expression(node, path) or Node(
            self.passage(node), "fixed", path, self.inside(node, path), _role(node)
        )

    def _member(self, key: ast.expr, value: ast.expr, path: str | None) -> Node:
        name = self.passage(key).chars.strip("'\"")
        item = self._item(value, key_path(path, name))
        passage = self.file.at(self.passage(key).start, item.passage.end)
        return Node(passage, "fixed", item.heading, [item], item.role, name)

    def _string(self, passage: Passage, path: str | None) -> Node:
        """Read adjacent literals as one text."""
        source = passage.text.source
        literals = [found for found in passage.find(_LITERALS) if found["quote"]]
        rewrites: list[tuple[int, int, str]] = []
        for previous, literal in zip([None, *literals], literals, strict=False):
            if previous:
                rewrites.append((previous.end("body"), literal.start("body"), ""))
            if "r" not in (literal["prefix"] or "").lower():
                rewrites += escapes(source, *literal.span("body"))
        quoting = source[passage.start : literals[0].start("body")].lower()
        content = decode(source, literals[0].start("body"), literals[-1].end("body"), rewrites, quoting=quoting)
        return Node(passage, "string", path, content=content)


def _terms(node: ast.expr) -> list[ast.expr]:
    terms = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        terms.append(node.right)
        node = node.left
    return [node, *reversed(terms)]
