"""The studies in store-v1-later.db, which 91b539c wrote, and in store-v2.db.

None of the three files may change: every release must open and resume those stores.
`python store_studies.py NEW.db` writes the store of a new format.
"""

import sys

import numpy as np

import infocurves as ic


def ridge(x, y):
    weights = np.linalg.solve(x.T @ x + 0.5 * np.eye(x.shape[1]), x.T @ y)
    return lambda fresh: fresh @ weights


class Coin:
    def fit(self, x, y):
        self.chance = (y.sum() + 1) / (len(y) + 2)
        return self

    def sample_proba(self, x, draws):
        return np.tile([1 - self.chance, self.chance], (1, len(x), 1))


def line():
    return ic.processes.Custom(
        name="noise_std=5", dim=2, latent_dim=2, noise_std=0.1, mean=lambda z, x: z @ x.T
    )


WIDE = {"kind": "linear", "dim": 64, "noise_std": 0.1}
TILTED = {"kind": "linear", "dim": 2, "noise_std": 0.5, "input_covariance": [1, 2]}
TOKENS = {"kind": "transformer", "vocabulary": 3, "dim": 2, "context": 2, "layers": 1}
MIXTURE = {"kind": "transformer-mixture", "component": TOKENS}
MIXTURE |= {"components": 2, "concentration": 1, "tasks": 2}
FEW = {"samples": [8, 16], "trials": 3}
JOINT = FEW | {"metric": "joint", "process": {"kind": "logistic", "dim": 2}}
JOINT["learner"] = {"kind": "store_studies:Coin", "label": "mine"}

STUDIES = [
    {"epsilon": 0.02, "rtol": 0.3, "process": WIDE, "learner": "bayes-linear"},
    {"epsilon": 0.1, "trials": 4, "process": TILTED, "learner": "store_studies:ridge"},
    {"samples": 12, "trials": 4, "process": TILTED, "learner": "store_studies:ridge"},
    {"epsilon": 0.01, "process": {"kind": "scalar", "noise_std": 1}, "learner": "bayes"},
    FEW | {"process": "store_studies:line", "learner": "bayes-linear"},
    FEW | {"process": MIXTURE, "learner": {"kind": "bayes", "effort": 0.01}},
    JOINT | {"joint_points": 2},
    JOINT | {"joint_points": 20},
]

if __name__ == "__main__":
    for study in STUDIES:
        print(ic.sweep(study, sys.argv[1]))
