"""Noticing that a user's code has changed. Comments do not count, but Python's version does."""

import functools
import hashlib
import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Any

import numpy as np

_CONSTANTS = (int, float, str, bytes, type(None))


def fingerprint(value: Any) -> str:
    """Of a function, class or instance, with the constants and helpers that it uses."""
    return hashlib.blake2b(repr(list(_contents(value, {}))).encode(), digest_size=6).hexdigest()


def _contents(value: Any, seen: dict[int, Any]) -> Iterator[object]:
    if isinstance(value, _CONSTANTS):
        yield value
    elif isinstance(value, np.ndarray):
        yield hashlib.blake2b(value.tobytes()).digest() if value.dtype != object else value.shape
    elif id(value) not in seen:
        seen[id(value)] = value  # kept alive, so that no other object takes its id
        for part in _parts(value):
            yield from _contents(part, seen)


def _parts(value: Any) -> list[Any]:
    if isinstance(value, tuple | list):
        return list(value)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    if isinstance(value, functools.partial):
        return [value.func, value.args, list(value.keywords.items())]
    if inspect.isfunction(value):
        names, module = value.__globals__, value.__module__
        used = [names[name] for name in _names(value.__code__) if name in names]
        used += inspect.getclosurevars(value).nonlocals.values()
        # A list or an object that a function refers to is likely to be state, such as a log.
        fixed = [each for each in used if isinstance(each, (*_CONSTANTS, tuple, np.ndarray))]
        own = [
            each for each in used if callable(each) and getattr(each, "__module__", "") == module
        ]
        return [
            value.__code__,
            value.__defaults__,
            list((value.__kwdefaults__ or {}).items()),
            fixed,
            own,
        ]
    if inspect.isclass(value):
        return [
            each
            for base in value.__mro__
            for each in vars(base).values()
            if inspect.isfunction(each)
        ]
    settings = [
        item
        for item in getattr(value, "__dict__", {}).items()
        if "_" not in (item[0][0], item[0][-1])
    ]
    return [type(value), settings]


def _names(code: CodeType) -> list[str]:
    inner = [name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each)]
    return [*code.co_names, *inner]
