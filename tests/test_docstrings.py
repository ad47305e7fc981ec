"""Every public name is documented."""

import dataclasses
import inspect
import re

import pytest

from public_calls import PUBLIC

DOCUMENTABLE = [
    name for name, value in PUBLIC.items() if callable(value) or inspect.ismodule(value)
]


@pytest.mark.parametrize("name", DOCUMENTABLE)
def test_it_has_its_own_docstring_and_so_have_its_members(name):
    value = PUBLIC[name]
    assert value.__doc__
    assert not value.__doc__.startswith(f"{value.__name__}(")  # what a dataclass makes up
    if inspect.isclass(value):
        undocumented = [
            key
            for key, member in inspect.getmembers(value)
            if (key == "__call__" or key[0] != "_")
            and (inspect.isfunction(member) or isinstance(member, property))
            and not inspect.getdoc(member)
        ]
        words = re.findall(r"\w+", " ".join(base.__doc__ or "" for base in value.__mro__))
        fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
        assert undocumented + [field.name for field in fields if field.name not in words] == []
