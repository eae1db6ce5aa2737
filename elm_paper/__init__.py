"""Extreme learning machines and their ensembles: the code behind a companion to two papers."""

from . import datasets, diversity, equations, selection
from .models import (
    CompactEnsembleClassifier,
    CompactEnsembleRegressor,
    DRELMClassifier,
    DRELMRegressor,
    ELMClassifier,
    ELMRegressor,
)

__all__ = [
    "CompactEnsembleClassifier",
    "CompactEnsembleRegressor",
    "DRELMClassifier",
    "DRELMRegressor",
    "ELMClassifier",
    "ELMRegressor",
    "datasets",
    "diversity",
    "equations",
    "selection",
]
