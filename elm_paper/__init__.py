"""Extreme learning machines and their ensembles: the code behind a companion to two papers."""

from . import datasets, diversity, equations
from .models import DRELMClassifier, DRELMRegressor, ELMClassifier, ELMRegressor

__all__ = [
    "DRELMClassifier",
    "DRELMRegressor",
    "ELMClassifier",
    "ELMRegressor",
    "datasets",
    "diversity",
    "equations",
]
