"""Options that several commands share, and subcommands made from the processes' own fields."""

from __future__ import annotations

import ast
import dataclasses
import inspect
import re
import typing
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer

from infocurves.processes import KINDS, Process

Seed = Annotated[
    int, typer.Option("--seed", "--rng", min=0, help="The same seed, the same result.")
]
Threads = Annotated[int | None, typer.Option(help="Default: every CPU this process may use.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
Samples = Annotated[
    list[str] | None, typer.Option(metavar="T,T,...", help="Sample sizes, such as 64,128,256.")
]
Epsilon = Annotated[
    list[str] | None, typer.Option(metavar="E,E,...", help="Target errors in nats, such as 1,0.1.")
]

_EXAMPLE_VALUES = {"noise_std": "0.1"}


def numbers(option: str, texts: Iterable[str] | None) -> list[Any]:
    """The values of an option that may repeat, and may hold several with commas or spaces."""
    words = [word for text in texts or () for word in text.replace(",", " ").split()]
    try:
        return [int(word) if word.isdigit() else float(word) for word in words]
    except ValueError:
        raise ValueError(f"{option} takes numbers, got {' '.join(words)!r}") from None


def assignments(option: str, texts: Iterable[str] | None) -> dict[str, Any]:
    """NAME=VALUE pairs. A value is a Python literal, or else as a word."""
    values = {}
    for text in texts or ():
        name, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise ValueError(f"{option} takes NAME=VALUE, got {text!r}")
        words = {"none": None, "true": True, "false": False}
        try:
            parsed = ast.literal_eval(value)
        except (ValueError, SyntaxError):
            parsed = words.get(value.lower(), value)
        values[name.replace("-", "_")] = parsed
    return values


def for_each_process(name: str, command: Callable[..., None], example: str) -> typer.Typer:
    """A group with a subcommand for each process, which calls `command(process, **options)`."""
    group = typer.Typer(
        help=inspect.getdoc(command),
        epilog=_example(name, KINDS["relu-network"], example),
        subcommand_metavar="PROCESS [OPTIONS]",
    )
    for kind, process_type in KINDS.items():
        summary = (inspect.getdoc(process_type) or "").partition("\n")[0]
        register = group.command(kind, help=summary, epilog=_example(name, process_type, example))
        register(_subcommand(process_type, command))
    return group


def _example(name: str, process_type: type[Process], options: str) -> str:
    required = [
        f"--{field.name.replace('_', '-')} {_EXAMPLE_VALUES.get(field.name, 4)}"
        for field in dataclasses.fields(process_type)
        if field.default is dataclasses.MISSING
    ]
    return f"\b\nExample:\n  infocurves {name} {process_type.kind} {' '.join(required)} {options}"


def _subcommand(process_type: type[Process], command: Callable[..., None]) -> Callable[..., None]:
    fields = dataclasses.fields(process_type)
    types = typing.get_type_hints(process_type)
    helps = dict(re.findall(r"^    (\w+): (.*)$", inspect.getdoc(process_type) or "", re.MULTILINE))
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        inspect.Parameter(
            field.name,
            keyword,
            default=inspect.Parameter.empty
            if field.default is dataclasses.MISSING
            else field.default,
            annotation=Annotated[types[field.name], typer.Option(help=helps.get(field.name))],
        )
        for field in fields
    ]
    own = list(inspect.signature(command, eval_str=True).parameters.values())[1:]
    parameters += [parameter.replace(kind=keyword) for parameter in own]

    def run(**values: Any) -> None:
        command(process_type(**{field.name: values.pop(field.name) for field in fields}), **values)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
