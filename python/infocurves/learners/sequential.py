"""Scoring a sequence model, position by position."""

from __future__ import annotations

from typing import Any

from infocurves.learners.trials import Scores, Trials


def score_predictor(predictor: Any, trials: Trials) -> Scores:
    raise NotImplementedError
