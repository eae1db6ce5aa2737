"""The scikit-learn estimators."""

from ._compact import CompactEnsembleClassifier, CompactEnsembleRegressor
from ._drelm import DRELMClassifier, DRELMRegressor
from ._elm import ELMClassifier, ELMRegressor

__all__ = [
    "CompactEnsembleClassifier",
    "CompactEnsembleRegressor",
    "DRELMClassifier",
    "DRELMRegressor",
    "ELMClassifier",
    "ELMRegressor",
]
