"""Dirac operators as even-odd blocks, and the Schur forms that follow from the blocks."""

from __future__ import annotations

import functools
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from refqcd_backends import Array

from ..lattice.parity import check_single_parity, opposite
from ..operators.operator import IDENTITY, Factor, Operator, Scale, as_factor
from ..parameters import find_name

SCHUR_FORMS = ("asymmetric", "left", "right")


class DiracOperator(Operator):
    """M = A + K, where A keeps a site's parity and K flips it. Calling it applies M to a whole field.

    A `parity` is always that of the result. Blocks of one parity act on single-parity fields, and with
    `parity=None` on whole ones.
    """

    five_dimensional_parity = False
    """Whether s counts towards the parity."""
    has_positive_schur_form = False
    """Whether the symmetric Schur forms are Hermitian and positive definite, so that plain CG solves them."""

    @abstractmethod
    def diagonal(self, parity: int | None = None) -> Operator:
        """Return A."""

    @abstractmethod
    def diagonal_inverse(self, parity: int | None = None) -> Operator:
        """Return A⁻¹, exactly."""

    @abstractmethod
    def off_diagonal(self, parity: int | None = None) -> Operator:
        """Return K: M_eo for even `parity`, and M_oe for odd."""

    def support(self, parity: int | None = None) -> Operator:
        """Return the projector onto the sites that M acts on: all but those of an open or SF boundary.

        A⁻¹ is the inverse on these sites, and zero on the others.
        """
        return IDENTITY

    @property
    def domain(self) -> Operator:
        return self.support()

    def schur(self, parity: int, form: str = "asymmetric") -> Operator:
        """Return the even-odd preconditioned operator on the sites of `parity`.

        "asymmetric" is S = A − K A⁻¹ K. The symmetric forms are "left", A⁻¹ S, and "right", S A⁻¹.
        """
        check_single_parity(parity)
        form = find_name("Schur form", form, SCHUR_FORMS)
        other = opposite(parity)
        there_and_back = self.off_diagonal(parity) @ self.diagonal_inverse(other) @ self.off_diagonal(other)
        support = self.support(parity)
        if form == "asymmetric":
            return (self.diagonal(parity) - there_and_back).within(support)
        inverse = self.diagonal_inverse(parity)
        return (support - (inverse @ there_and_back if form == "left" else there_and_back @ inverse)).within(support)

    def scaled(self, factor: Factor) -> DiracOperator:
        """Return factor·M with all its blocks, for other normalisations. The factor may depend on s."""
        return _Scaled(self, Scale(as_factor(factor)))

    @functools.cached_property
    def dagger(self) -> DiracOperator:
        """The true adjoint, with all its blocks."""
        return self._adjoint()

    @functools.cached_property
    def _whole(self) -> Operator:
        return self.diagonal() + self.off_diagonal()

    def __call__(self, psi: Array) -> Array:
        return self._whole(psi)

    def on_tape(self, psi: Array) -> Array:
        return self._whole.on_tape(psi)

    def _adjoint(self) -> DiracOperator:
        return _Adjoint(self)

    def _pieces(self) -> Sequence[Any]:
        return (self._whole,)


class _Adjoint(DiracOperator):
    def __init__(self, original: DiracOperator) -> None:
        self._original = original
        self.five_dimensional_parity = original.five_dimensional_parity
        self.has_positive_schur_form = original.has_positive_schur_form

    def diagonal(self, parity: int | None = None) -> Operator:
        return self._original.diagonal(parity).dagger

    def diagonal_inverse(self, parity: int | None = None) -> Operator:
        return self._original.diagonal_inverse(parity).dagger

    def off_diagonal(self, parity: int | None = None) -> Operator:
        return self._original.off_diagonal(opposite(parity)).dagger

    def support(self, parity: int | None = None) -> Operator:
        return self._original.support(parity)


class _Scaled(DiracOperator):
    def __init__(self, original: DiracOperator, scale: Scale) -> None:
        self._original, self._scale = original, scale
        self.five_dimensional_parity = original.five_dimensional_parity
        self.has_positive_schur_form = original.has_positive_schur_form

    def diagonal(self, parity: int | None = None) -> Operator:
        return self._scale @ self._original.diagonal(parity)

    def diagonal_inverse(self, parity: int | None = None) -> Operator:
        return self._original.diagonal_inverse(parity) @ self._scale.inverse()

    def off_diagonal(self, parity: int | None = None) -> Operator:
        return self._scale @ self._original.off_diagonal(parity)

    def support(self, parity: int | None = None) -> Operator:
        return self._original.support(parity)
