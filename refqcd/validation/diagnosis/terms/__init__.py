"""Diagnosis by fit: the terms of the formula in which a result differs. docs/diagnosis.md describes the method."""

from .conclusion import fit_terms

__all__ = ["fit_terms"]
