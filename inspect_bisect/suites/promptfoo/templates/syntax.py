"""Parse Nunjucks into a Jinja2 tree in which every operation is a call to one of the engine's functions.

The two languages share their tags but not their expressions: Nunjucks hands operators to JavaScript as they are
written. So each operation becomes a line of JavaScript, with `$[n]` for its operands.
"""

from collections.abc import Callable, Iterable

from jinja2 import Environment, nodes
from jinja2.parser import Parser

from ..problems import Unsupported
from .spelling import REGEX, RETURN, respell

# Keeps a template's variables apart from the engine's functions and from Jinja2's special names.
PREFIX = "v_"

_LACKING_TAGS = "macro call include import from extends block filter switch verbatim asyncEach asyncAll"
_OPERATORS = ("eq", "ne", "lt", "lteq", "gt", "gteq", "tilde", "add", "sub", "mul", "div")
# Operands reach JavaScript as copies, so a change in place would be lost.
_MUTATORS = ("push", "pop", "shift", "unshift", "splice", "sort", "reverse", "fill")


def _call(function: str, *arguments: nodes.Expr | str | int) -> nodes.Expr:
    operands = [each if isinstance(each, nodes.Expr) else nodes.Const(each) for each in arguments]
    return nodes.Call(nodes.Name(function, "load"), operands, [], None, None)


def _calls(node: nodes.Expr, function: str) -> bool:
    return isinstance(node, nodes.Call) and node.node == nodes.Name(function, "load")


class _Formula:
    """The operands of one JavaScript expression."""

    def __init__(self) -> None:
        self.operands: list[nodes.Expr] = []

    def code(self, operand: nodes.Expr) -> str:
        """The code that stands for an operand."""
        if isinstance(operand, nodes.Call) and _calls(operand, REGEX):
            return f"new RegExp({self.listed(operand.args)})"
        self.operands.append(operand)
        return f"$[{len(self.operands) - 1}]"

    def listed(self, operands: Iterable[nodes.Expr]) -> str:
        return ", ".join(self.code(operand) for operand in operands)

    def node(self, code: str) -> nodes.Expr:
        if code == "new RegExp($[0], $[1])":
            return _call(REGEX, *self.operands)
        return self.operands[0] if code == "$[0]" else _call("javascript", code, *self.operands)


class NunjucksParser(Parser):
    """Jinja2's `if`, `for` and `set`, with Nunjucks' expressions. It notes the names that a template uses."""

    def __init__(self, environment: Environment, source: str) -> None:
        super().__init__(environment, respell(source))
        self.variables = {"loop"}
        self.filters: set[str] = set()
        self.tests: set[str] = set()
        self.env_names: set[str] = set()

    def parse(self) -> nodes.Template:
        tree = super().parse()
        _check_sets(tree)
        for output in list(tree.find_all(nodes.Output)):
            output.nodes = [_printed(part) for part in output.nodes]
        for branch in list(tree.find_all(nodes.If)):
            assert isinstance(branch.test, nodes.Expr)
            branch.test = _call("truthy", branch.test)
        for loop in list(tree.find_all(nodes.For)):
            _bind_loop(loop)
        if any(group.ctx == "load" for group in tree.find_all(nodes.Tuple)):
            raise Unsupported("A comma between template expressions is not supported.")
        if any(name.name == REGEX for name in tree.find_all(nodes.Name)):
            raise Unsupported("A regular expression is supported in a template only as an argument or with a method.")
        tree.set_lineno(1)
        tree.set_environment(self.environment)
        return tree

    def parse_statement(self) -> nodes.Node | list[nodes.Node]:
        tag = self.stream.current.value
        if tag in _LACKING_TAGS.split():
            raise Unsupported(f"The template tag {{% {tag} %}} is not supported.")
        if tag not in ("if", "for", "set"):
            self.fail_unknown_tag(tag)
        return super().parse_statement()

    def parse_expression(self, with_condexpr: bool = True) -> nodes.Expr:
        return self.parse_condexpr()

    def parse_condexpr(self) -> nodes.Expr:
        value = self.parse_or()
        if not self.stream.skip_if("name:if"):
            return value
        condition = _call("truthy", self.parse_or())
        return nodes.CondExpr(
            condition, value, self.parse_or() if self.stream.skip_if("name:else") else nodes.Const("")
        )

    def parse_or(self) -> nodes.Expr:
        left = self.parse_and()
        return nodes.CondExpr(_call("truthy", left), left, self.parse_or()) if self.stream.skip_if("name:or") else left

    def parse_and(self) -> nodes.Expr:
        left = self.parse_not()
        if not self.stream.skip_if("name:and"):
            return left
        return nodes.CondExpr(_call("truthy", left), self.parse_and(), left)

    def parse_not(self) -> nodes.Expr:
        formula, negations = _Formula(), ""
        while self.stream.skip_if("name:not"):
            negations += "!"
        code = self._operators(formula)
        if self.stream.skip_if("name:is"):
            negation = "!" * self.stream.skip_if("name:not")
            name = self.stream.expect("name").value
            name = "null" if name == "none" else name
            self.tests.add(name)
            code = f"{negation}builtins.test.{name}({code}, {formula.listed(self._arguments())})"
        while self.stream.current.test_any("name:in", "name:not"):
            negation = "!" * self.stream.skip_if("name:not")
            self.stream.expect("name:in")
            code = f"{negation}builtins.within({code}, {self._operators(formula)})"
        # As in Nunjucks, `not a == b` is `!a == b`.
        return formula.node(negations + code)

    def _operators(self, formula: _Formula) -> str:
        def chain(token: str, spelling: str, operand: Callable[[], str]) -> str:
            code = operand()
            while self.stream.skip_if(token):
                code = spelling.format(code, operand())
            return code

        def power() -> str:
            return chain("pow", "Math.pow({}, {})", lambda: formula.code(self.parse_unary()))

        def term() -> str:
            return chain("floordiv", "Math.floor({} / {})", lambda: chain("mod", "{} % {}", power))

        code = term()
        while self.stream.current.test_any(*_OPERATORS):
            operator = next(self.stream).value
            if operator in ("==", "!=") and self.stream.skip_if("assign"):
                operator += "="
            code += f" {operator} ".replace("~", '+ "" +') + term()
        return code

    def parse_unary(self, with_filter: bool = True) -> nodes.Expr:
        if self.stream.current.test_any("add", "sub"):
            node = _call("javascript", f"{next(self.stream).value}$[0]", self.parse_unary(with_filter=False))
        else:
            node = self.parse_postfix(self.parse_primary())
        while with_filter and self.stream.skip_if("pipe"):
            name, formula = self.stream.expect("name").value, _Formula()
            self.filters.add(name)
            node = _call("apply_filter", name, formula.listed([node, *self._arguments()]), *formula.operands)
        return node

    def parse_primary(self, with_namespace: bool = False) -> nodes.Expr:
        token = self.stream.current
        if token.test_any("name:null", "name:none"):
            next(self.stream)
            return nodes.Const(None)
        if token.test(f"name:{REGEX}"):
            next(self.stream)
            return _call(REGEX, *self._arguments())
        if token.type == "name" and token.value not in ("true", "false"):
            self.variables.add(next(self.stream).value)
            return nodes.Name(PREFIX + token.value, "load")
        return super().parse_primary()

    def parse_dict(self) -> nodes.Dict:
        mapping = super().parse_dict()
        for pair in mapping.items:
            if isinstance(pair.key, nodes.Name):
                pair.key = nodes.Const(pair.key.name.removeprefix(PREFIX))
        return mapping

    def parse_postfix(self, node: nodes.Expr) -> nodes.Expr:
        while self.stream.current.test_any("dot", "lbracket", "lparen"):
            node = self._function(node) if self.stream.current.type == "lparen" else self._member(node)
        return node

    def _function(self, node: nodes.Expr) -> nodes.Expr:
        if node != nodes.Name(f"{PREFIX}range", "load"):
            name = node.name.removeprefix(PREFIX) if isinstance(node, nodes.Name) else "a value"
            raise Unsupported(f"Calling {name} in a template is not supported; range() and methods are.")
        formula = _Formula()
        return formula.node(f"builtins.range({formula.listed(self._arguments())})")

    def _member(self, owner: nodes.Expr) -> nodes.Expr:
        key: nodes.Expr
        if next(self.stream).type == "dot":
            key = nodes.Const(self.stream.expect("name").value)
        else:
            key = self.parse_expression()
            self.stream.expect("rbracket")
        name = key.value if isinstance(key, nodes.Const) else None
        if name and owner == nodes.Name(f"{PREFIX}env", "load"):
            self.env_names.add(name)
        if self.stream.current.type != "lparen":
            return _call("member", owner, key)
        if name in _MUTATORS:
            raise Unsupported(f"The method .{name}() in a template is not supported, as it changes a list in place.")
        formula = _Formula()
        return formula.node(f"{formula.code(owner)}[{formula.code(key)}]({formula.listed(self._arguments())})")

    def _arguments(self) -> list[nodes.Expr]:
        if self.stream.current.type != "lparen":
            return []
        positional, *others = self.parse_call_args()
        if any(others):
            raise Unsupported("Keyword arguments in a template are not supported. Give them in order.")
        return positional


def _printed(part: nodes.Expr) -> nodes.Expr:
    if isinstance(part, nodes.TemplateData):
        return nodes.TemplateData(part.data.replace(RETURN, "\r"))
    return _call("printed", part)


def _bind_loop(loop: nodes.For) -> None:
    """Have the engine supply each round's values, `loop` among them."""
    targets = loop.target.items if isinstance(loop.target, nodes.Tuple) else [loop.target]
    assert isinstance(loop.iter, nodes.Expr)
    loop.iter = _call("rounds", loop.iter, len(targets))
    loop.target = nodes.Tuple([nodes.Name(f"{PREFIX}loop", "store"), *targets], "store")


def _check_sets(tree: nodes.Template) -> None:
    """In Nunjucks a `set` outlives its round of a loop, and in Jinja2 it does not. Allow it where that cannot show."""
    if tree.find(nodes.AssignBlock) or any(
        isinstance(each.target, nodes.Tuple) for each in tree.find_all(nodes.Assign)
    ):
        raise Unsupported("A {% set %} is supported only with one name and an `=`.")
    stored = _names(tree, "store")
    for loop in tree.find_all(nodes.For):
        read: list[str] = []
        for statement in loop.body + loop.else_:
            read += _names(statement, "load")
            if isinstance(statement, nodes.Assign):
                carried = [name for name in _names(statement, "store") if name in read or stored.count(name) > 1]
            else:
                conditional = statement.find_all(nodes.Assign) if isinstance(statement, nodes.If) else []
                carried = [name for each in conditional for name in _names(each, "store")]
            if carried:
                name = carried[0].removeprefix(PREFIX)
                raise Unsupported(f"A {{% set {name} %}} that may carry between rounds of a loop is not supported.")


def _names(node: nodes.Node, use: str) -> list[str]:
    return [name.name for name in node.find_all(nodes.Name) if name.ctx == use]
