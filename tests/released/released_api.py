"""Describes names and commands as plain data, and says how a description breaks an earlier one."""

import dataclasses
import enum
import inspect
import pkgutil
from inspect import Parameter

import typer

from infocurves.cli import app

SPECIAL_METHODS = ("__call__", "__getitem__", "__len__")


def resolve(path):
    """What `from module import name` gives, for "module.name"."""
    module, _, name = path.rpartition(".")
    return getattr(pkgutil.resolve_name(f"{module}:"), name)


def arguments(function):
    """A signature's parts, with its "/" and "*" and without its annotations."""
    parts = inspect.signature(function).parameters.values()
    parts = [part for part in parts if part.name != "self"]
    words = []
    for before, part in zip([None, *parts], parts, strict=False):
        if part.kind is Parameter.KEYWORD_ONLY and not any(word[0] == "*" for word in words):
            words.append("*")
        if before and before.kind is Parameter.POSITIONAL_ONLY and part.kind is not before.kind:
            words.append("/")
        words.append(str(part.replace(annotation=Parameter.empty)))
    return words + ["/"] * bool(parts and parts[-1].kind is Parameter.POSITIONAL_ONLY)


def _is_ours(value):
    return getattr(value, "__module__", "").startswith("infocurves")


def _describe_class(kind, objects):
    names = {*dir(kind)}
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    # What __init__ and fit set shows only on an instance.
    names.update(*(dir(each) for each in objects if type(each) is kind))
    names = {name for name in names if name[0] != "_" or name in SPECIAL_METHODS}
    if issubclass(kind, Exception):
        return {"bases": [base.__name__ for base in kind.__mro__[1:-3]]}
    methods = {name for name in names if inspect.isroutine(getattr(kind, name, None))}
    methods -= {"__call__"} - {name for base in kind.__mro__ for name in vars(base)}
    about = {
        "bases": [base.__name__ for base in kind.__mro__[1:] if base.__name__ in _public_names()],
        "attributes": sorted(names - methods),
    }
    if _is_ours(kind.__init__):
        about["()"] = arguments(kind)
    return about | {f"{name}()": arguments(getattr(kind, name)) for name in sorted(methods)}


def _public_names():
    modules = ("infocurves.results", "infocurves.processes", "infocurves.learners")
    return {name for module in modules for name in pkgutil.resolve_name(module).__all__}


def describe(value, objects):
    """Lists of words, by aspect. An aspect that ends in "()" is a signature."""
    if inspect.isclass(value):
        return _describe_class(value, objects)
    if inspect.ismodule(value):
        return {"__all__": list(value.__all__)}
    if isinstance(value, dict):
        return {"keys": list(value)}
    return {"()": arguments(value)} if callable(value) else {}


def _default(parameter):
    value = parameter.default
    value = value.value if isinstance(value, enum.Enum) else value
    shown = str(value) if hasattr(value, "__fspath__") else value
    return "" if parameter.required else f"={shown!r}"


def commands(command=None, line="infocurves"):
    """Each command's arguments as a signature, in which each spelling of a flag is a keyword."""
    command = command or typer.main.get_command(app)
    positional, flags = [], []
    for each in command.params:
        if each.param_type_name == "argument":
            positional.append(each.name + "..." * (each.nargs == -1) + _default(each))
        else:
            takes = "" if each.is_flag else " VALUE" + "..." * each.multiple
            flags += [name + takes + _default(each) for name in each.opts + each.secondary_opts]
    helps = command.context_settings.get("help_option_names", [])
    found = {line: [*positional, "*", *sorted(flags + [f"{name}=False" for name in helps])]}
    for word, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{line} {word}")
    return found


def _parse(words):
    """{name: (kind, position, default)}. Only what can be passed by position has a position."""
    found, keyword = {}, False
    for index, word in enumerate(words):
        name, _, default = word.partition("=")
        if name.startswith("*"):
            keyword = True
            if name != "*":
                found[name] = ("variadic", None if name[1] == "*" else len(found), "empty")
        elif keyword:
            found[name] = ("keyword", None, default)
        elif name != "/":
            found[name] = ("positional" if "/" in words[index:] else "either", len(found), default)
    return found


def signature_breaks(released, present):
    """All differences but new optional arguments."""
    old, new = _parse(released), _parse(present)
    for name, was in old.items():
        if name not in new:
            yield f"{name} is gone"
        elif new[name] != was:
            yield f"{name}: (kind, position, default) was {was} and is {new[name]}"
    yield from (f"{name} is new and required" for name in new if not (name in old or new[name][2]))
    if [name for name in old if name in new] != [name for name in new if name in old]:
        yield "the order has changed"


def breaks(released, present):
    """How one result of `describe` fails to keep the promises of another."""
    for aspect, words in released.items():
        if aspect not in present:
            yield f"{aspect} is gone"
        elif aspect.endswith("()"):
            yield from (f"{aspect}: {text}" for text in signature_breaks(words, present[aspect]))
        else:
            yield from (f"{aspect}: {w} is gone" for w in words if w not in present[aspect])
