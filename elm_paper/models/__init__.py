"""The scikit-learn estimators."""

from ._drelm import DRELMClassifier, DRELMRegressor
from ._elm import ELMClassifier, ELMRegressor

__all__ = ["DRELMClassifier", "DRELMRegressor", "ELMClassifier", "ELMRegressor"]
