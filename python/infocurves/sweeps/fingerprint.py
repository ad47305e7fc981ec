"""Noticing that a user's code has changed. Comments and unrelated definitions do not count."""

import ast
import hashlib
import importlib
import inspect
import pkgutil
import re
from typing import Any


def of_name(name: str) -> str:
    """Of "module:name", with the definitions in its module that it uses."""
    value = pkgutil.resolve_name(name)
    named_in = importlib.import_module(name.partition(":")[0])
    words = {name.partition(":")[2].partition(".")[0], getattr(value, "__name__", "")}
    # It may be defined where it is named, or imported from another module.
    modules = dict.fromkeys([named_in, inspect.getmodule(value) or named_in])
    used = [text for module in modules for text in _definitions(_source(module), set(words))]
    return _digest(used or [_source(value)])


def of_functions(functions: list[Any]) -> str:
    return _digest([_source(function) for function in functions])


def _definitions(source: str, words: set[str]) -> list[str]:
    """The top-level statements that bind these names, those that bind what they use, and so on."""
    statements = {ast.unparse(node): _bound_by(node) for node in ast.parse(source).body}
    used: list[str] = []
    while (found := [text for text, names in statements.items() if names & words]) != used:
        used = found
        words.update(re.findall(r"\w+", " ".join(used)))
    return used


def _bound_by(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return {node.name}
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    is_assignment = isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign)
    return {name.id for name in names if is_assignment and isinstance(name.ctx, ast.Store)}


def _source(value: Any) -> str:
    try:
        return inspect.getsource(value)
    except (OSError, TypeError):  # typed at a prompt, or compiled
        return ""


def _digest(texts: list[str]) -> str:
    return hashlib.blake2b(repr(texts).encode(), digest_size=6).hexdigest()
