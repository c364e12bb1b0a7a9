"""What makes eigenpairs right, since neither a vector's phase nor the basis of a degenerate eigenvalue is unique.

Numbers have the axes `[sector, mode]`, where a sector is a time slice or the whole lattice.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from refqcd_backends import BACKENDS, Array, use_backend

from ..lattice.fields import gaussian_field
from ..solvers.solution import Numbers
from ..solvers.subspace import Space, diagonal
from .conditions import Candidate, Condition
from .eigenvalue_faults import fault_in_values
from .entry import Call

_SMALLEST_VALUE = 0.1
"""Rounding moves all eigenvalues alike. So those below this share of the operator's size are judged by that share."""
_CLEARLY_LOWER = 3
"""A vector whose value lies so many residuals above a mode has less than a tenth of its weight on that."""
_REFERENCE_SHARE = 0.01
"""The part of the tolerance within which the reference itself cannot order two modes."""
_NO_TRACE, _NEARLY_CONVERGED = 0.03, 0.01


class Spectrum(NamedTuple):
    """A call's operator, which acts on whole fields of this `shape` along a first axis."""

    apply: Callable[[Array], Array]
    shape: tuple[int, ...]
    slices: range | None = None
    """If each time slice has its own modes: those that are asked for."""
    parity: int | None = None
    """If the operator acts on the sites of one parity: that."""


def eigen_conditions(spectrum_of: Callable[[Call], Spectrum], call: Call, candidate: Candidate) -> Iterator[Condition]:
    """Measure the conditions on the outputs `values` and `vectors`, or on either."""
    modes = _Modes(call, spectrum_of(call), candidate)
    if "vectors" not in candidate.outputs:
        yield modes.agreement("eigenvalues", "values", modes.values(candidate.outputs), modes.right_values)
        return
    yield modes.normalisation()
    yield modes.support()
    yield modes.orthogonality()
    yield modes.residual()
    if "values" in candidate.outputs:
        yield modes.agreement("own eigenvalues", "values", modes.values(candidate.outputs), modes.quotients)
    yield modes.completeness()
    yield modes.agreement("eigenvalues", "vectors", modes.quotients, modes.right_values, modes.uncertainty)


def _worst(errors: Numbers) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(np.argmax(errors), errors.shape)))


@dataclass(frozen=True)
class _Modes:
    call: Call
    spectrum: Spectrum
    candidate: Candidate

    @functools.cached_property
    def _space(self) -> Space:
        return Space(self.spectrum.shape, "complex128", BACKENDS["numpy"], self.spectrum.slices is not None)

    @property
    def _sectors(self) -> list[int]:
        return list(self.spectrum.slices or [0])

    def _applied(self, fields: Array) -> Array:
        with use_backend(self.call.backend):
            return self.spectrum.apply(fields)

    def _overlaps(self, left: Array, right: Array) -> Numbers:
        return self._space.overlaps(left, right)[self._sectors]

    def _on(self, sector: int) -> str:
        return f" on the slice t = {self._sectors[sector]}" if self.spectrum.slices else ""

    def _where(self, output: str, sector: int, mode: int) -> dict[str, Any]:
        return {"output": output, "mode": mode} | ({"t": self._sectors[sector]} if self.spectrum.slices else {})

    def values(self, outputs: dict[str, Numbers]) -> Numbers:
        return outputs["values"].reshape(len(self._sectors), -1)

    @property
    def right_values(self) -> Numbers:
        return self.values(self.candidate.right())

    @functools.cached_property
    def _size(self) -> float:
        """The operator's root-mean-square eigenvalue. Rounding a vector leaves a residual in proportion."""
        image = self._applied(gaussian_field((2, *self.spectrum.shape), 0, "double", "numpy"))
        return float(np.linalg.norm(image) / np.sqrt(np.count_nonzero(image) or 1)) or 1.0

    @functools.cached_property
    def _rows(self) -> Array:
        return self._space.rows(self.candidate.outputs["vectors"])

    @functools.cached_property
    def _image(self) -> Array:
        return self._space.rows(self._applied(self.candidate.outputs["vectors"]))

    @functools.cached_property
    def _gram(self) -> Numbers:
        return self._overlaps(self._rows, self._rows)

    def _quotients_and_rest(self, rows: Array, image: Array) -> tuple[Numbers, Array]:
        """Return each λ = ⟨v, Av⟩ / ⟨v, v⟩ in all sectors, and the rows Av − λv."""
        squares = self._space.norms(rows) ** 2
        quotients = np.diagonal(self._space.overlaps(rows, image), 0, 1, 2).real / np.where(squares > 0, squares, 1)
        return quotients, image - self._space.combined(rows, diagonal(quotients))

    @functools.cached_property
    def _own(self) -> tuple[Numbers, Array]:
        return self._quotients_and_rest(self._rows, self._image)

    @property
    def quotients(self) -> Numbers:
        return self._own[0][self._sectors]

    @functools.cached_property
    def _residuals(self) -> Numbers:
        return self._space.norms(self._own[1])[self._sectors]

    @property
    def uncertainty(self) -> Numbers:
        """How far apart two eigenvalues must be, for vectors as accurate as these to tell them apart."""
        own = _CLEARLY_LOWER * self._residuals.max(axis=1, keepdims=True)
        return np.asarray(own + self._reference_uncertainty)

    @property
    def _reference_uncertainty(self) -> float:
        return _REFERENCE_SHARE * self.candidate.tolerance * self._size

    def normalisation(self) -> Condition:
        norms = np.sqrt(np.diagonal(self._gram, 0, 1, 2).real)
        sector, mode = _worst(errors := np.abs(norms - 1))
        failure = f"the vector {mode} has the norm {norms[sector, mode]:.12g}{self._on(sector)}, and not 1"
        # If one slice is asked for, the vector may lie on another.
        is_unwritten = not norms[sector, mode] and (len(norms) > 1 or not self._rows[..., mode, :].any())
        cause, where = "unwritten" if is_unwritten else "condition", self._where("vectors", sector, mode)
        return Condition("normalised", errors.max(), self.candidate.tolerance, failure, cause, where)

    def support(self) -> Condition:
        """The other conditions cannot see the slices and the parity that are not asked for."""
        sizes = np.abs(self.candidate.outputs["vectors"]).max(axis=(-2, -1))
        slices, parity = self.spectrum.slices, self.spectrum.parity
        site = np.indices(sizes.shape[1:])
        is_own = (slices is None or np.isin(site[0], slices)) & (parity is None or site.sum(axis=0) % 2 == parity)
        mode, *worst = _worst(errors := np.where(is_own, 0, sizes))
        other = f"on the slice t = {worst[0]}" if parity is None else "on the other parity"
        failure = f"the vector {mode} should be zero {other}, and has an element of the size {errors.max():.2g} there"
        where = {"output": "vectors", "mode": mode, "site": worst[::-1]}
        return Condition("zero elsewhere", errors.max(), self.candidate.tolerance, failure, where=where)

    def orthogonality(self) -> Condition:
        sector, first, second = _worst(errors := np.abs(np.triu(self._gram, 1)))
        failure = f"the vectors {first} and {second} are not orthogonal{self._on(sector)}: their overlap is "
        where = self._where("vectors", sector, second)
        return Condition(
            "orthogonal", errors.max(), self.candidate.tolerance, f"{failure}{errors.max():.2g}", where=where
        )

    def residual(self) -> Condition:
        sector, mode = _worst(errors := self._residuals / self._size)
        where, allowed = self._where("vectors", sector, mode), self.candidate.tolerance
        condition = Condition("eigenvectors", errors.max(), allowed, "", where=where)
        if condition:
            return condition
        found = f"the vector {mode}{self._on(sector)} has the true residual |Av − λv| = {self._residuals.max():.1e}"
        if self._are_ritz_vectors():
            text = f"the eigensolver stopped early: {found}, which shows no trace of another operator"
            return condition._replace(failure=text, cause="not-converged")
        clauses = [f"{np.count_nonzero(errors > allowed)} of {errors.size} vectors are no eigenvectors", found]
        if self.spectrum.slices:
            wrong = [str(t) for t, own in zip(self._sectors, errors, strict=True) if own.max() > allowed]
            clauses += [f"the wrong slices are t = {', '.join(wrong)}", *self._other_slice(sector)]
        rest = np.abs(self._space.fields(self._own[1])).max(axis=(0, -2, -1))
        return condition._replace(failure="; ".join(clauses), error_map=rest / self._size)

    def _are_ritz_vectors(self) -> bool:
        """An eigensolver diagonalises its own operator on its vectors, however early it stops. Another operator, or
        rounding, leaves as much of the residual along each vector as along any other direction.
        """
        if "values" not in self.candidate.outputs:  # A symmetry alone may make the operator diagonal on them.
            return False
        values = self.values(self.candidate.outputs)
        trace = np.abs(self._overlaps(self._rows, self._image) - diagonal(values)).max()
        dimension = self._rows[..., 0, :].size / len(self._own[0])
        is_small = self._residuals.max() < _NEARLY_CONVERGED * self._size
        return bool(values.shape[1] > 1 and is_small and trace < _NO_TRACE * self._residuals.max() / np.sqrt(dimension))

    def _other_slice(self, sector: int) -> Iterator[str]:
        """Put one slice's vectors on all slices, to see whether they belong to another."""
        rows = np.broadcast_to(self._rows[self._sectors[sector]], self._rows.shape)
        rest = self._quotients_and_rest(rows, self._space.rows(self._applied(self._space.fields(rows))))[1]
        for t in np.flatnonzero(self._space.norms(rest).max(axis=1) <= self.candidate.tolerance * self._size)[:1]:
            yield f"the vectors{self._on(sector)} are eigenvectors of the slice t = {t}"

    def completeness(self) -> Condition:
        """Every mode that lies clearly below the highest given one must lie in the span, whatever its basis is."""
        found = self._spans_modes_below(self.uncertainty)
        if found and not self._spans_modes_below(self._reference_uncertainty):
            doubt = (
                f"a mode just below the highest given one is not among the vectors, but their residuals of up to "
                f"{self._residuals.max():.1e} are too large to tell whether it was skipped"
            )
            return found._replace(doubt=doubt)
        return found

    def _spans_modes_below(self, margin: Numbers | float) -> Condition:
        right, highest = self.right_values, self.quotients.max(axis=1, keepdims=True)
        is_lower = right < highest - margin
        inside = self._overlaps(self._rows, self._space.rows(self.candidate.right()["vectors"])) * is_lower[:, None]
        outside, axes = np.linalg.eigh(diagonal(is_lower) - inside.conj().mT @ inside)
        sector = int(np.argmax(outside[:, -1]))
        mode, count = int(np.argmax(np.abs(axes[sector, :, -1]))), np.count_nonzero(outside[sector] > 0.5)
        failure = (
            f"all vectors are eigenvectors, but {'a low mode is' if count == 1 else f'at least {count} low modes are'} "
            f"missing{self._on(sector)}: one has the eigenvalue {right[sector, mode]:.12g}, and the highest given "
            f"has {highest[sector, 0]:.12g}"
        )
        where = self._where("vectors", sector, mode)
        return Condition("no mode missing", max(outside.max(), 0.0), 0.5, failure, "missing-mode", where)

    def agreement(self, name: str, output: str, got: Numbers, want: Numbers, slack: Any = 0.0) -> Condition:
        unit = max(np.abs(want).max(), _SMALLEST_VALUE * self._size)
        sector, mode = _worst(errors := np.maximum(np.abs(got - want) - slack, 0) / unit)
        condition = Condition(name, errors.max(), self.candidate.tolerance, "", where=self._where(output, sector, mode))
        if condition:
            return condition
        are_own = name == "own eigenvalues"
        cause, fault = fault_in_values(got, want, sector, self.candidate.tolerance * unit, may_skip=not are_own)
        subject = "the eigenvalue" if output == "values" else "the eigenvalue of the vector"
        verb = "its vector has" if are_own else "should be"
        found = f"{subject} {mode}{self._on(sector)} is {got[sector, mode]:.12g}, and {verb} {want[sector, mode]:.12g}"
        return condition._replace(failure="; ".join(filter(None, (fault, found))), cause=cause)
