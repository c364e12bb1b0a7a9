"""Diagnosis by fit: the terms of the formula in which a result differs. docs/diagnosis.md describes the method."""

from .conclusion import fit_terms
from .symmetries import broken_symmetries

__all__ = ["broken_symmetries", "fit_terms"]
