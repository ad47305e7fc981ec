"""What each release pickled still loads, and gives what it gave then.

`tools/snapshot-release` writes a release's pickles.
"""

import io
import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest
from released_objects import STORE, uses

DATA = Path(__file__).parents[1] / "data"
RELEASES = {
    path.stem: pickle.loads(lzma.decompress(path.read_bytes()))
    for path in DATA.glob("pickles-*.xz")
}

# What a release got wrong: R² for a classifier, and the standard errors of crossed ends.
CORRECTED = {
    ("pickles-0.1.0", "fitted classifier"): {"score"},
    ("pickles-0.1.0", "annealed curve"): {"repr", "lower_stderr", "upper_stderr"},
}


class AnyNumpy(pickle.Unpickler):
    def find_class(self, module, name):
        if np.__version__.startswith("1."):  # NumPy 2 renamed this package
            module = module.replace("numpy._core", "numpy.core")
        return super().find_class(module, name)


def assert_gives(found, recorded, where):
    """New keys are allowed. Single-precision sums differ between instruction sets."""
    if isinstance(recorded, dict):
        assert recorded.keys() <= found.keys(), where
        for key, part in recorded.items():
            assert_gives(found[key], part, f"{where}, {key}")
    elif isinstance(recorded, list):
        assert len(found) == len(recorded), where
        for one, other in zip(found, recorded, strict=True):
            assert_gives(one, other, where)
    elif isinstance(recorded, float):
        assert found == pytest.approx(recorded, rel=1e-4, abs=1e-6, nan_ok=True), where
    else:
        assert found == recorded, where


def without(keys, recorded):
    if not isinstance(recorded, dict):
        return recorded
    return {key: without(keys, part) for key, part in recorded.items() if key not in keys}


def test_the_first_release_has_its_pickles():
    assert "pickles-0.1.0" in RELEASES


@pytest.mark.parametrize(
    ("release", "name"), [(key, name) for key in sorted(RELEASES) for name in RELEASES[key]["uses"]]
)
def test_a_released_pickle_works(release, name, tmp_path, monkeypatch):
    fixture = RELEASES[release]
    monkeypatch.chdir(tmp_path)
    STORE.write_bytes(fixture["store"])
    loaded = AnyNumpy(io.BytesIO(fixture["pickles"][name])).load()
    saved_again = pickle.loads(pickle.dumps(loaded))
    recorded = without(CORRECTED.get((release, name), ()), fixture["uses"][name])
    assert_gives(uses(loaded), recorded, name)
    assert_gives(uses(saved_again), recorded, f"{name}, saved again")
