"""Assertions on SQL. Tables and columns are named as promptfoo's parser names them, as in `select::null::users`."""

import re
from collections.abc import Iterator
from logging import getLogger
from typing import Any

from ..problems import Unsupported
from .given import Given, Grade

_DIALECTS = {"mariadb": "mysql", "postgresql": "postgres", "transactsql": "tsql"}
_FENCED = re.compile(r"^ {0,3}(`{3,}|~{3,})[ \t]*(\S*)\s*?\n(.*?)^ {0,3}\1[`~]*\s*?$", re.M | re.S)
# promptfoo takes `SELECT a b FROM` for a missing comma, and sqlglot would forgive one too many.
_BAD_COMMA = re.compile(r"(\bselect\s+((all|distinct)\s+)*+[a-z_]\w*\s+[a-z_]\w*\s|,)\s*from\b", re.I)
# sqlglot lets these parts be missing, and so would accept "Update your settings".
_NEEDS = {"select": "expressions", "update": "expressions", "delete": "this", "insert": "expression"}
_VERBS = ("select", "insert", "update", "delete", "create", "drop", "alter", "truncatetable")
_STATEMENTS = (
    *_VERBS,
    "union",
    "except",
    "intersect",
    "subquery",
    "show",
    "use",
    "describe",
    "set",
    "transaction",
    "commit",
)


def is_sql(given: Given) -> Grade:
    return _grade(given.text, given)


def contains_sql(given: Given) -> Grade:
    blocks = [block for _, language, block in _FENCED.findall(given.text) if language.lower() in ("", "sql")]
    return max((_grade(block, given) for block in blocks or [given.text]), key=lambda grade: grade.passed)


def _grade(text: str, given: Given) -> Grade:
    import sqlglot  # Slow to import.

    getLogger("sqlglot").setLevel("ERROR")  # It warns of each text that it cannot parse.
    rules = given.value if isinstance(given.value, dict) else {}
    database = rules.get("databaseType") or "MySQL"
    if not (dialect := sqlglot.Dialect.get(_DIALECTS.get(database.lower(), database.lower()))):
        raise Unsupported(f"The databaseType {database} is not supported.")
    try:
        statements = [each for each in sqlglot.parse(text, dialect) if each]
    except (sqlglot.errors.SqlglotError, RecursionError):
        statements = []
    is_whole = all(node.args.get(_NEEDS[node.key]) for each in statements for node in each.walk() if node.key in _NEEDS)
    is_sound = is_whole and all(each.key in _STATEMENTS for each in statements)
    is_foreign = database == "MySQL" and re.search(r"\bgenerate_series\s*\(", text, re.I)
    if not (statements and is_sound) or is_foreign or _BAD_COMMA.search(re.sub("'[^']*'", "?", text)):
        return Grade(False, f"The output is not valid {database}.")
    for rule, name in (used for statement in statements for used in _names(statement)):
        allowed = rules.get(rule)
        if allowed and rule == "allowedColumns":  # A column need not name its table.
            allowed = [*allowed, *(re.sub("::.*::", "::null::", each) for each in allowed)]
        if allowed is not None and not any(re.fullmatch(each, name, re.I) for each in allowed):
            return Grade(False, f"The SQL uses {name}, which is not in {rule}.")
    return Grade(True, f"The output is valid {database}.")


def _names(statement: Any) -> Iterator[tuple[str, str]]:
    tables = {node.alias: node.name for node in statement.walk() if node.key == "table"}
    for node in statement.walk():
        owner = node
        while owner.parent and owner.key not in _VERBS:
            owner = owner.parent
        verb = owner.key.removesuffix("table")
        target = next((each.name for each in owner.walk() if each.key == "table"), "null")
        if node.key == "table":
            yield "allowedTables", f"{verb}::{node.db or 'null'}::{node.name}"
        elif node.key == "delete" or (node.key == "insert" and node.this.key != "schema"):
            yield "allowedColumns", f"{verb}::{target}::(.*)"
        elif node.key == "identifier" and node.parent.key == "schema":
            yield "allowedColumns", f"{verb}::{target}::{node.name}"
        elif node.key == "column" or (node.key == "star" and node.parent.key == "select"):
            is_set = verb == "update" and node.arg_key == "this" and node.parent.parent is owner
            table = tables.get(node.text("table"), node.text("table")) if node.text("table") else "null"
            yield "allowedColumns", f"{'update' if is_set else 'select'}::{table}::{node.name.replace('*', '(.*)')}"
