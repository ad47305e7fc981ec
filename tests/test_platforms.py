"""The Pythons that the package is built for, and the build's own settings."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import infocurves as ic

CHECKOUT = Path(__file__).parents[1]
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))
PYTHONS = re.findall(r"Python :: (3\.\d+)", " ".join(PROJECT["project"]["classifiers"]))

# Another Python has neither NumPy nor the extension, and the store itself needs neither.
BARE_STORE = """
import sys, types
from unittest.mock import Mock

for name in ("", "._support", ".sweeps"):
    package = sys.modules["infocurves" + name] = types.ModuleType("infocurves" + name)
    package.__path__ = [sys.argv[1] + name.replace(".", "/")]
sys.modules["infocurves.sweeps"].format1 = sys.modules["infocurves.sweeps"].fingerprint = Mock()
from infocurves.sweeps import store

with store.writing("a.db") as writer:
    writer.begin({}, {"key": {}}, {})
    writer.commit([("key", store.Row(8, 0, 0.25, 1.0, "{}", "", ""))])
assert store.repair("a.db") == []
with store.reading("a.db") as found:
    print(found.rows(1)[0].error)
"""


@pytest.mark.parametrize("version", PYTHONS)
def test_a_store_opens_without_a_warning(version, tmp_path):
    is_ours = version == "{}.{}".format(*sys.version_info)
    python = sys.executable if is_ours else shutil.which(f"python{version}")
    if not python or subprocess.run([python, "-V"], capture_output=True).returncode:
        pytest.skip(f"needs python{version}")
    options = "-I", "-B", "-X", "dev", "-W", "error"
    command = [python, *options, "-c", BARE_STORE, Path(ic.__file__).parent]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("0.25\n", "")


def test_wheels_are_for_the_pythons_that_ci_spans_and_open_a_store():
    wheels = PROJECT["tool"]["cibuildwheel"]
    assert [f"3.{minor}" for minor in re.findall(r"\d\d", wheels["build"])] == PYTHONS
    assert "tests/sweeps/" in wheels["test-command"]
    workflow = (CHECKOUT / ".github/workflows/ci.yml").read_text(encoding="utf-8")
    assert {PYTHONS[0], PYTHONS[-1]} <= set(re.findall(r'python: "(.*?)"', workflow))


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
@pytest.mark.parametrize(
    ("variable", "option", "expected"),
    [("", "", "75-real;80-real;90"), ("86", "", ""), ("86", "89", "89")],
)
def test_the_default_gpus_yield_to_the_users(tmp_path, variable, option, expected):
    """With mocks of CMake's commands. If nothing is set, enable_language reads CUDAARCHS."""
    targets = "add_library pybind11_add_module install target_link_libraries"
    targets += " target_compile_definitions target_compile_options"
    script = [f"function({name})\nendfunction()" for name in targets.split()]
    script += ['function(enable_language)\nmessage("<${CMAKE_CUDA_ARCHITECTURES}>")\nendfunction()']
    script += [f'set(INFOCURVES_CUDA ON)\ninclude("{CHECKOUT}/cpp/cuda/modules.cmake")']
    (tmp_path / "mock.cmake").write_text("\n".join(script))
    command = [
        "cmake",
        *[f"-DCMAKE_CUDA_ARCHITECTURES={option}"] * bool(option),
        "-P",
        "mock.cmake",
    ]
    environment = os.environ | {"CUDAARCHS": variable}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert f"<{expected}>" in done.stderr
