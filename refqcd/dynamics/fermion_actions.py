"""Actions of fermion fields that are held fixed. Each takes its operator O as a function of the links."""

import functools
import operator as arithmetic
from collections.abc import Callable, Sequence
from typing import Unpack

import numpy as np

from refqcd_backends import Array, ParameterError, namespace
from refqcd_backends.differentiation import Tape, value_of

from ..algebra.blas import dot, norm2, scale
from ..lattice.fields import check_spinor
from ..operators.operator import Operator
from ..parameters import real_number
from ..solvers.inverse import Untaped
from ..solvers.methods import cg
from ..solvers.multishift import multishift_cg
from ..solvers.refinement import Options, Settings
from ..solvers.solution import ConvergenceError
from .action import TapedAction
from .gradients import OperatorOfLinks, build, of_links


class MatrixElements(TapedAction):
    """S = Σ_j Re χ_j†O_jψ_j for `pairs` of χ and ψ. One function makes all the O, so that they can share their work."""

    def __init__(self, operators: Callable[[Array], Sequence[Operator]], pairs: Sequence[tuple[Array, Array]]) -> None:
        self.operators, self.pairs = operators, pairs

    def _action(self, links: Array) -> Array:
        both = zip(self.operators(links), self.pairs, strict=True)
        return _sum([real_dot(chi, built(psi)) for built, (chi, psi) in both])

    def _record(self, tape: Tape, factor: float) -> None:
        for built, (chi, psi) in zip(self.operators(tape.field), self.pairs, strict=True):
            tape.add(functools.partial(built.on_tape, psi), chi if factor == 1 else scale(factor, chi))


class MatrixElement(MatrixElements):
    """S = Re χ†Oψ."""

    def __init__(self, operator: OperatorOfLinks, chi: Array, psi: Array) -> None:
        _check(operator, chi, psi)
        super().__init__(lambda links: [build(operator, links)], [(chi, psi)])


class SquaredNorms(TapedAction):
    """S = Σ_j w_j |O x_j|². With solutions for x and minus the residues for w, it has the force of `Rational`."""

    def __init__(self, operator: OperatorOfLinks, vectors: Sequence[Array], weights: Sequence[float]) -> None:
        _check(operator, *vectors)
        self._operator, self._vectors, self._weights = operator, vectors, _numbers("weights", weights, len(vectors))

    def _action(self, links: Array) -> Array:
        built = build(self._operator, links)
        return _sum([w * norm2(built(x)) for w, x in zip(self._weights, self._vectors, strict=True)])

    def _record(self, tape: Tape, factor: float) -> None:
        _add_norms(tape, build(self._operator, tape.field), self._vectors, [factor * w for w in self._weights])


class Rational(TapedAction):
    """S = constant·|φ|² + Σ_j r_j φ†(O†O + σ_j)⁻¹φ, for the `shifts` σ and the `residues` r.

    The options are those of `multishift_cg`. Clark and Kennedy, hep-lat/0608015.
    """

    def __init__(
        self,
        operator: OperatorOfLinks,
        phi: Array,
        shifts: Sequence[float],
        residues: Sequence[float],
        *,
        constant: float = 0.0,
        **options: Unpack[Options],
    ) -> None:
        _check(operator, phi)
        Settings(**options)
        self._operator, self._phi, self._options = operator, phi, options
        self._shifts = _numbers("shifts", shifts)
        self._residues = _numbers("residues", residues, len(self._shifts))
        self._constant = real_number("constant", constant)

    def _action(self, links: Array) -> Array:
        return self._solved(build(self._operator, links), "the action")[0]

    def _solved(self, built: Operator, inside: str) -> tuple[Array, list[Array]]:
        """Return S and the solutions. Quarks vanish on an open or SF boundary, so φ is taken as 0 there."""
        phi = value_of(built.domain(self._phi))
        solutions = _solve(built, phi, self._shifts, self._options, inside)
        terms = [r * real_dot(phi, x) for r, x in zip(self._residues, solutions, strict=True)]
        return _sum([self._constant * norm2(phi), *terms]), solutions

    def _record(self, tape: Tape, factor: float) -> Array:
        """With x = (O†O + σ)⁻¹φ, the term φ†x changes as −|Ox|² does at a fixed x."""
        built = build(self._operator, tape.field)
        action, solutions = self._solved(built, "the force")
        _add_norms(tape, built, solutions, [-factor * r for r in self._residues])
        return action


class TwoFlavour(Rational):
    """S = φ†(O†O)⁻¹φ, which stands for det O†O. The options are those of `cg`."""

    def __init__(self, operator: OperatorOfLinks, phi: Array, **options: Unpack[Options]) -> None:
        super().__init__(operator, phi, [0.0], [1.0], **options)


class Ratio(TapedAction):
    """S = φ†N(O†O)⁻¹N†φ, which stands for det O†O / det N†N. So the `numerator` N is the heavier operator.

    The options are those of `cg`. Hasenbusch, hep-lat/0107019.
    """

    def __init__(
        self, operator: OperatorOfLinks, numerator: OperatorOfLinks, phi: Array, **options: Unpack[Options]
    ) -> None:
        _check(operator, phi)
        of_links("the numerator", numerator)
        Settings(**options)
        self._operator, self._numerator, self._phi, self._options = operator, numerator, phi, options

    def _action(self, links: Array) -> Array:
        source = build(self._numerator, links).dagger(self._phi)
        return real_dot(source, *_solve(build(self._operator, links), source, [0.0], self._options, "the action"))

    def _record(self, tape: Tape, factor: float) -> Array:
        """With x = (O†O)⁻¹N†φ, S changes as 2 Re φ†Nx − |Ox|² does at a fixed x."""
        built, numerator = build(self._operator, tape.field), build(self._numerator, tape.field)
        source = value_of(numerator.dagger(self._phi))
        (x,) = _solve(built, source, [0.0], self._options, "the force")
        tape.add(lambda: numerator.on_tape(x), scale(2 * factor, self._phi))
        _add_norms(tape, built, [x], [-factor])
        return real_dot(source, x)


def _add_norms(tape: Tape, built: Operator, vectors: Sequence[Array], weights: Sequence[float]) -> None:
    """Add Σ w |Ox|², whose change is Σ 2w Re (Ox)† dO x."""
    for x, weight in zip(vectors, weights, strict=True):
        tape.add(functools.partial(built.on_tape, x), functools.partial(scale, 2 * weight))


def _solve(built: Operator, source: Array, shifts: Sequence[float], options: Options, inside: str) -> list[Array]:
    """Return (O†O + σ)⁻¹ source for each shift."""
    normal = Untaped(built.normal)
    try:
        solutions = (
            multishift_cg(normal, source, shifts, **options) if shifts != [0] else [cg(normal, source, **options)]
        )
    except ConvergenceError as error:
        raise ConvergenceError(f"the solve inside {inside} did not converge: {error}", *error.solutions) from None
    return [solution.x for solution in solutions]


def _check(operator: OperatorOfLinks, *fields: Array) -> None:
    of_links("the operator", operator)
    for field in fields:
        check_spinor(field, spins=None)


def _numbers(name: str, values: Sequence[float], count: int | None = None) -> list[float]:
    if np.ndim(values) != 1 or not len(values) or count not in (None, len(values)):
        raise ParameterError(f"the {name} are a list of {count or 'one or more'} real numbers, not {values!r}")
    return [real_number(f"each of the {name}", value) for value in values]


def real_dot(x: Array, y: Array) -> Array:
    """Return Re ⟨x, y⟩."""
    overlap = dot(x, y)
    return namespace(overlap).real(overlap)


def _sum(terms: Sequence[Array]) -> Array:
    return functools.reduce(arithmetic.add, terms)
