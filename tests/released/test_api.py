"""Every name, argument and flag of each release is still there. Additions are allowed.

`tools/snapshot-release` writes a release's snapshot.
"""

import contextlib
import json
from pathlib import Path

import pytest
import released_api
from released_api import arguments, breaks, describe, resolve, signature_breaks
from released_objects import every_object

DATA = Path(__file__).parents[1] / "data"
SNAPSHOTS = {path.stem: json.loads(path.read_text("utf-8")) for path in DATA.glob("api-*.json")}


def entries(section):
    return [
        pytest.param(name, released, id=f"{version}-{name}")
        for version, snapshot in sorted(SNAPSHOTS.items())
        for name, released in snapshot[section].items()
    ]


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("api")):
        return list(every_object().values())


@pytest.fixture(scope="module")
def commands():
    return released_api.commands()


def test_the_first_release_has_its_snapshot():
    assert "api-0.1.0" in SNAPSHOTS


@pytest.mark.parametrize(("path", "released"), entries("names"))
def test_a_released_name_keeps_its_promises(path, released, objects):
    value, promises = resolve(path), dict(released)
    for other in promises.pop("also", ()):
        assert resolve(other) is value, other
    assert list(breaks(promises, describe(value, objects))) == []


@pytest.mark.parametrize(("module", "names"), entries("exports"))
def test_a_module_exports_what_it_did(module, names):
    assert set(names) <= set(resolve(f"{module}.__all__"))


@pytest.mark.parametrize(("line", "released"), entries("commands"))
def test_a_released_command_keeps_its_flags(line, released, commands):
    assert list(signature_breaks(released, commands[line])) == []


@pytest.mark.parametrize(
    ("present", "allowed"),
    [
        (lambda a, b=1, *, c=2, d=3: 0, True),
        (lambda a, b=1, new=0, *, newer=0, c=2, d=3, **more: 0, True),
        (lambda a, b=1, *, c=2: 0, False),
        (lambda renamed, b=1, *, c=2, d=3: 0, False),
        (lambda a, new=0, b=1, *, c=2, d=3: 0, False),
        (lambda a, b=1, *, d=3, c=2: 0, False),
        (lambda a, b=1, *, c=2.5, d=3: 0, False),
        (lambda a, b, *, c=2, d=3: 0, False),
        (lambda a, *, b=1, c=2, d=3: 0, False),
        (lambda a, /, b=1, *, c=2, d=3: 0, False),
        (lambda a, b=1, *, c=2, d=3, new: 0, False),
    ],
)
def test_only_additions_pass(present, allowed):
    released = arguments(lambda a, b=1, *, c=2, d=3: 0)
    assert any(breaks({"()": released}, {"()": arguments(present)})) != allowed


def test_a_lost_attribute_or_method_is_a_break():
    released = {"attributes": ["a", "b"], "fit()": []}
    assert list(breaks(released, {"attributes": ["a", "c"]})) == [
        "attributes: b is gone",
        "fit() is gone",
    ]
