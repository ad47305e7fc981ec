"""Noticing that a user's code has changed. Comments and unrelated definitions do not count."""

import ast
import hashlib
import importlib
import inspect
import pkgutil
import re
from pathlib import Path
from types import ModuleType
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


def of_surroundings(name: str) -> str:
    """Of what else "module:name" uses: settings changed in place, and the modules beside it."""
    first, words = (
        importlib.import_module(name.partition(":")[0]),
        {name.partition(":")[2].partition(".")[0]},
    )
    modules, texts = [first], []
    for module in modules:
        source = _source(module)
        used = _definitions(source, words)
        texts += used * (module is not first) + _changes(source, words)
        for word in sorted(words & vars(module).keys()):
            other = inspect.getmodule(vars(module)[word])
            if other and other not in modules and _is_beside(other, first):
                words.add(getattr(vars(module)[word], "__name__", word))
                modules.append(other)
    return _digest(texts)


def same(one: str, other: str) -> bool:
    """The surroundings follow a "+". Format 1 did not record them, so there they cannot differ."""
    return one == other or one.partition("+")[0] == other or other.partition("+")[0] == one


def _is_beside(module: ModuleType, first: ModuleType) -> bool:
    """In its package, or else in its folder."""
    if package := (first.__package__ or "").partition(".")[0]:
        return module.__name__.partition(".")[0] == package
    paths = [getattr(each, "__file__", None) for each in (module, first)]
    return all(paths) and len({Path(str(path)).parent for path in paths}) == 1


def _changes(source: str, words: set[str]) -> list[str]:
    """Top-level statements such as CONFIG["alpha"] = 1 and CONFIG.update(alpha=1)."""
    body = ast.parse(source).body
    assigned = words & {name for node in body for name in _bound_by(node)}
    texts = (ast.unparse(n) for n in body if isinstance(n, ast.Assign | ast.AugAssign | ast.Expr))
    return [text for text in texts if (m := re.match(r"(\w+)[.[]", text)) and m[1] in assigned]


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
