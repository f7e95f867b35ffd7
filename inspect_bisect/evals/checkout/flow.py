"""Reads Python source to see whether a text can go anywhere but into a request. Whatever is not known counts as yes."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

_Function = ast.FunctionDef | ast.AsyncFunctionDef

# What sends a text as it is. None stands for the first positional argument.
_TEMPLATE_SOLVERS = {"system_message", "prompt_template", "user_message", "assistant_message"}
_SENDERS: dict[str, set[str | None]] = {
    "chain_of_thought": {None, "template"},
    "multiple_choice": {"template"},
    "react": {"prompt"},
    "AgentPrompt": {None, "instructions"},
    "GenerateConfig": {"system_message"},
}
_MESSAGES = {"ChatMessageSystem", "ChatMessageUser", "ChatMessageAssistant"}
# What reads a text or puts it together, and leaves its words as they are.
_CARRIERS = {"format", "join", "strip", "lstrip", "rstrip", "dedent", "cleandoc", "str", "resource", "get"}
_CARRIERS |= {"Path", "open", "read", "read_text", "with_name", "joinpath", "resolve", "as_posix", "glob", "sorted"}
_CARRIERS |= {"load", "loads", "safe_load"}


def same_but_for_strings(one: str, other: str) -> bool:
    return bool(_shape(ast.parse(one)) == _shape(ast.parse(other)))


def _shape(node: Any) -> Any:
    if isinstance(node, ast.JoinedStr):  # What stands in its braces is code, strings included.
        return [ast.dump(part) for part in node.values if isinstance(part, ast.FormattedValue)]
    if isinstance(node, ast.AST):
        return str if _is_text(node) else (type(node), [_shape(value) for _, value in ast.iter_fields(node)])
    return list(map(_shape, node)) if isinstance(node, list) else repr(node)


class Code:
    """Some Python files of a project. Names are matched across all of them, which errs on the safe side."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        self._modules = {name: ast.parse(source) for name, source in sources.items()}
        self._nodes = [node for module in self._modules.values() for node in ast.walk(module)]
        self._parents = {child: node for node in self._nodes for child in ast.iter_child_nodes(node)}
        self._followed: set[ast.AST] = set()

    def imported_names(self) -> set[str]:
        """Every word of every import, in functions too."""
        names = [node.name for node in self._nodes if isinstance(node, ast.alias)]
        names += [node.module or "" for node in self._nodes if isinstance(node, ast.ImportFrom)]
        return {word for name in names for word in name.split(".")}

    def reads_the_conversation(self) -> bool:
        """Whether any code looks at a sample's messages. The swap changes only what is sent, and not those."""
        for node in self._nodes:
            parent = self._parents.get(node)
            if isinstance(node, ast.Attribute) and node.attr in ("messages", "user_prompt"):
                adds = isinstance(parent, ast.Attribute) and parent.attr in ("append", "insert", "extend")
                sends = isinstance(parent, ast.Call) and _name(parent.func) == "generate"
                if isinstance(node.ctx, ast.Load) and not (adds or sends):
                    return True
            if isinstance(node, ast.keyword) and node.arg == "include_history":
                return True
        return False

    def edits_are_only_sent(self, file: str, other_version: str) -> bool:
        """Whether that holds for each string in which a file differs from a version with the same code."""
        if file not in self._modules:
            return False
        pairs = zip(_texts(self._modules[file]), _texts(ast.parse(other_version)), strict=True)
        return all(self._is_only_sent(own) for own, other in pairs if ast.dump(own) != ast.dump(other))

    def file_is_only_sent(self, file: str) -> bool:
        """Whether some strings could name the file or its folder, and what they name is only sent."""
        path = PurePosixPath(file)

        def could_name(text: str) -> bool:
            last = PurePosixPath(text).name
            return bool(last) and last.lstrip("*") in (path.name, path.suffix or path.name, path.parent.name)

        texts = (node for node in self._nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
        return self._are_only_sent(node for node in texts if could_name(str(node.value)))

    def _are_only_sent(self, nodes: Iterable[ast.AST]) -> bool:
        """A value with no use that can be seen must be used in some other way."""
        nodes = list(nodes)
        return bool(nodes) and all(map(self._is_only_sent, nodes))

    def _is_only_sent(self, node: ast.AST) -> bool:
        if node in self._followed:
            return True
        self._followed.add(node)
        parent, function = self._parents[node], next(self._functions_around(node), None)
        if isinstance(parent, ast.Expr) and _is_text(node):  # A docstring.
            return True
        if self._is_within(node, "scorer", "tool", "metric"):
            return False
        match parent:
            case ast.JoinedStr() | ast.FormattedValue() | ast.List() | ast.Tuple() | ast.BinOp():
                return self._is_only_sent(parent)
            case ast.Dict(values=values) if node in values:
                return self._is_only_sent(parent)
            case ast.Subscript(slice=ast.Slice()):
                return False
            case ast.Subscript(value=value) | ast.ListComp(elt=value) | ast.GeneratorExp(elt=value) if node is value:
                return self._is_only_sent(parent)
            case ast.IfExp(test=test) if node is not test:
                return self._is_only_sent(parent)
            case ast.Attribute(attr=method) if method in _CARRIERS:
                return isinstance(call := self._parents[parent], ast.Call) and self._is_only_sent(call)
            case (
                ast.Assign(targets=[ast.Name(id=name)])
                | ast.AnnAssign(target=ast.Name(id=name))
                | ast.AugAssign(target=ast.Name(id=name))
                | ast.withitem(optional_vars=ast.Name(id=name))
                | ast.comprehension(target=ast.Name(id=name), ifs=[])
            ):
                is_local = function and not any(isinstance(n, ast.Global | ast.Nonlocal) for n in ast.walk(function))
                return self._are_only_sent(self._uses(name, function if is_local else None))
            case ast.Return() if function:
                calls = [(self._parents[use], use) for use in self._uses(function.name, None)]
                are_calls = all(isinstance(call, ast.Call) and call.func is use for call, use in calls)
                return are_calls and self._are_only_sent(call for call, _ in calls)
            case ast.arguments() if function and node in parent.defaults:
                parameter = parent.args[parent.defaults.index(node) - len(parent.defaults)]
                return self._are_only_sent(self._uses(parameter.arg, function))
            case ast.keyword(arg=str(name)) if isinstance(call := self._parents[parent], ast.Call):
                return self._argument_is_only_sent(call, name)
            case ast.Call(args=arguments) if node in arguments:
                return self._argument_is_only_sent(parent, arguments.index(node))
        return False

    def _argument_is_only_sent(self, call: ast.Call, place: int | str) -> bool:
        name = _name(call.func)
        if own := [node for node in self._nodes if isinstance(node, _Function) and node.name == name]:
            return isinstance(call.func, ast.Name) and all(self._parameter_is_only_sent(each, place) for each in own)
        if name in _CARRIERS:
            return self._is_only_sent(call) and name != "get"
        if name in _MESSAGES:
            return place == "content" and self._is_within(call, "solver", "agent")
        return name in _TEMPLATE_SOLVERS or (None if place == 0 else place) in _SENDERS.get(name, ())

    def _parameter_is_only_sent(self, function: _Function, place: int | str) -> bool:
        names = [each.arg for each in (*function.args.posonlyargs, *function.args.args)]
        name = place if isinstance(place, str) else names[place] if place < len(names) else ""
        return self._are_only_sent(self._uses(name, function))

    def _uses(self, name: str, function: _Function | None) -> Iterator[ast.AST]:
        """Where a function's own variable is read, or a name of any module under any alias."""
        nodes = list(ast.walk(function)) if function else self._nodes
        names = {name} | {node.asname for node in nodes if isinstance(node, ast.alias) and node.name == name}
        for node in nodes:
            is_named = isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)
            is_quoted = not function and isinstance(node, ast.Constant) and node.value == name  # For `getattr`.
            if is_quoted or (is_named and _name(node) in names):
                yield node

    def _functions_around(self, node: ast.AST) -> Iterator[_Function]:
        while node in self._parents:
            if isinstance(node := self._parents[node], _Function):
                yield node

    def _is_within(self, node: ast.AST, *decorators: str) -> bool:
        around = (each for function in self._functions_around(node) for each in function.decorator_list)
        return any(_name(each.func if isinstance(each, ast.Call) else each) in decorators for each in around)


def _name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _is_text(node: ast.AST) -> bool:
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def _texts(node: ast.AST) -> Iterator[ast.AST]:
    if _is_text(node):
        yield node
    else:
        for child in ast.iter_child_nodes(node):
            yield from _texts(child)
