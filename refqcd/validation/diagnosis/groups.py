"""Slips that show only outside SU(3) with fundamental fermions: a literal three, and wrong represented links."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from refqcd_backends import BACKENDS, RefqcdError

from ...algebra.colour import adjoint, trace
from ...algebra.representations import represent
from ...catalogue import CATALOGUE
from ...catalogue.roles import Role
from ...gauge.path_sums import sum_paths
from ...lattice.groups import ADJOINT, SYMMETRIC
from ...lattice.kinds import DENSITY, LINKS, REPRESENTED_LINKS
from .explanations import Explanation
from .fields import Values, by_site, is_matter
from .problem import Guess, Problem
from .terms.account import without_path
from .terms.conclusion import told
from .terms.integrator import of_integrator
from .terms.linear import LinearFit
from .terms.readings import readings
from .terms.steps import REDUCTION, of_link_functions
from .terms.symmetries import symmetries_of

_SERIES_TERMS = 40
_MOST_FITTED_COLOURS = 10
_Model = tuple[str, str, Values | None]
"""What is wrong, the kind of change, and the output that this would give."""


def of_other_groups(problem: Problem) -> list[Explanation]:
    """Return the first of these slips that explains every element, or else the terms that differ."""
    sources = (_steps, _traces, _short_loops, _represented_links, _other_basis)
    with np.errstate(all="ignore"):
        for text, change, model in itertools.chain.from_iterable(source(problem) for source in sources):
            if model is not None and np.isfinite(model).all():
                left = float(problem.errors_of(problem.got, model).max())
                if left <= min(problem.tolerance, problem.error / REDUCTION):
                    return [without_path(text, left, change)]
        return list(itertools.islice(_by_terms(problem), 1))


def _by_terms(problem: Problem) -> Iterator[Explanation]:
    """Make those fits of a field that need no 3×3 matrices. A force in a representation is no sum of paths."""
    call, entry = problem.call, problem.call.entry
    lattices = {x.shape[-6:-2] for x in (*call.inputs, problem.want)}
    is_sum = entry.group.is_fundamental or not (entry.represents_links or problem.kind == REPRESENTED_LINKS)
    if is_sum and call.inputs and problem.is_field and problem.kind != DENSITY and len(lattices) == 1:
        yield from of_integrator(problem)
        for reading in readings(problem):
            linear = LinearFit(reading, ~by_site(~problem.finite).ravel(), symmetries_of(problem))
            if linear.used and linear.wrong.size:
                yield from (told(problem, linear, fit) for fit in linear.fits() if fit)
        yield from of_link_functions(problem)


def _exponential(x: Values) -> Values:
    values, vectors = np.linalg.eigh(-1j * x)
    return np.asarray(vectors * np.exp(1j * values)[..., None, :] @ adjoint(vectors))


def _exponential_of_su3(x: Values, third_invariant: Callable[[Values], Values]) -> Values:
    """Sum the series as if Q = −iX obeyed Q³ = c₁Q + c₀, which it does for three colours."""
    q = -1j * x
    c1, c0 = trace(q @ q).real / 2, third_invariant(q).real
    power, f = np.array([1 + 0 * c0, 0 * c0, 0 * c0]), 0j
    for n in range(_SERIES_TERMS):
        f += 1j**n / float(math.factorial(n)) * power
        power = np.array([power[2] * c0, power[0] + power[2] * c1, power[1]])
    return np.asarray(sum(own * np.linalg.matrix_power(q, k) for k, own in enumerate(np.asarray(f))))


_SU3_FORMULA = "the exponential is the Cayley-Hamilton formula of SU(3)"
_EXPONENTIALS: list[tuple[str, Callable[[Values], Values]]] = [
    ("", _exponential),
    (_SU3_FORMULA, lambda x: _exponential_of_su3(x, lambda q: trace(q @ q @ q) / 3)),
    (_SU3_FORMULA, lambda x: _exponential_of_su3(x, lambda q: np.linalg.det(q)[..., None, None])),
]


def _steps(problem: Problem) -> Iterator[_Model]:
    """Repeat a smearing or a flow with the projection onto the algebra, or the exponential, of three colours."""
    call, paths, n = problem.call, problem.call.entry.paths, problem.call.entry.group.colours
    if not paths or not paths.stages or problem.kind != LINKS:
        return
    table, active = paths.table(**call.params), call.value(Role.DIRECTIONS, range(4))

    def drift(links: Values, mu: int, share: float) -> Values:
        if mu not in active:
            return np.asarray(0 * links[mu])
        loops = sum_paths(links, table, [mu], [nu for nu in active if nu != mu]) @ adjoint(links[mu])
        return np.asarray((loops - adjoint(loops)) / 2 - 1j * share * trace(loops).imag * np.eye(n))

    shares = {"": 1 / n, f"TA divides the trace by 3, where {n} belongs": 1 / 3, "TA does not remove the trace": 0.0}
    for (of_exponential, exponential), (of_trace, share) in itertools.product(_EXPONENTIALS, shares.items()):
        if of_exponential or of_trace:
            links, drifts = call.inputs[0], list[Values]()
            for weights in list(paths.stages) * call.value(Role.STEPS, 1):
                drifts = [*drifts[: len(weights) - 1], np.stack([drift(links, mu, share) for mu in range(4)])]
                if np.isfinite(drifts[-1]).all():
                    links = exponential(np.tensordot(weights, drifts, 1)) @ links
            text = ", and ".join(filter(None, (of_trace, of_exponential)))
            yield f"in SU({n}), {text}", "function" if of_exponential else "weight", links


def _traces(problem: Problem) -> Iterator[_Model]:
    """A matrix may be right but for a multiple of the unit matrix, and a link but for a phase."""
    if not problem.kind.is_matrices or problem.kind.is_represented:
        return
    n = problem.want.shape[-1]
    if problem.kind == LINKS:
        ratio = trace(problem.got @ adjoint(problem.want))
        text = f"each link is right but for a phase, so look for a trace or a determinant that is not shared among {n}"
        yield f"{text} colours", "function", ratio / np.abs(ratio) * problem.want
    else:
        text = f"each matrix is right but for its trace, so look for a trace that is not divided by {n}"
        yield text, "weight", problem.want + trace(problem.got - problem.want) / n * np.eye(n)


def _short_loops(problem: Problem) -> Iterator[_Model]:
    def first_three(field: Values) -> Values:
        return np.asarray(field * (np.arange(field.shape[-1]) < 3))

    size = problem.call.entry.group.dimension
    if size > 3 and problem.kind.is_fermion and problem.call.entry.execution == "kernels":
        for text, write in (("reads", None), ("reads and writes", first_three)):
            guess = Guess("", "", read=first_three, among=is_matter, write=write)
            yield f"it {text} only the first 3 of the {size} colours", "colour", problem.model([guess])


def _wrong_links(links: Values, representation: str) -> Iterator[tuple[str, Values]]:
    right = represent(links, representation)
    yield "are transposed", right.mT
    for factor in (2, 0.5, -1):
        yield f"are multiplied by {factor:g}", factor * right
    if representation == ADJOINT:
        return
    a, b = np.tril_indices(links.shape[-1], -(representation != SYMMETRIC))
    norms = np.where(a == b, 0.5**0.5, 1.0)
    direct, exchanged = (links[..., a[:, None], c] * links[..., b[:, None], d] for c, d in ((a, b), (b, a)))
    exchanged *= 1 if representation == SYMMETRIC else -1
    for text, terms in {"lack": direct, "have the wrong sign in": direct - exchanged}.items():
        yield f"{text} the exchanged term U_ad U_bc", np.outer(norms, norms) * terms
    for power in (-1, -2, 1) if representation == SYMMETRIC else ():
        weights = norms**power
        yield (
            f"have {2 ** (-power / 2):.4g}·E_aa in their basis, where E_aa belongs",
            np.outer(weights, weights) * right,
        )


def _represented_links(problem: Problem) -> Iterator[_Model]:
    call, entry = problem.call, problem.call.entry
    if entry.group.is_fundamental or not entry.takes_links or entry.represents_links:
        return
    place = list(call.input_kinds.values()).index(LINKS)
    for text, links in _wrong_links(call.inputs[place], entry.group.representation):
        model = links
        if problem.kind != REPRESENTED_LINKS:  # The catalogue's own entry takes links of any size as they are.
            inputs = (*call.inputs[:place], links, *call.inputs[place + 1 :])
            try:
                outputs = replace(call, entry=CATALOGUE[entry.name], backend=BACKENDS["numpy"]).run(inputs)
            except RefqcdError:
                continue
            model = problem.user.reference.translation.renamed(outputs)[problem.output]
        yield f"the {entry.group.representation} links {text}", "link", model


def _other_basis(problem: Problem) -> Iterator[_Model]:
    """Find the matrix S with S·output = kernel(S·input) in colour, or with S·output = R·S. Both are linear in S."""
    entry, size = problem.call.entry, problem.call.entry.group.dimension
    is_links = problem.kind == REPRESENTED_LINKS
    is_operator = problem.kind.is_fermion and entry.takes_links and not entry.inverts and problem.inputs(is_matter)
    if entry.group.is_fundamental or not (is_links or is_operator) or size > _MOST_FITTED_COLOURS * (1 + is_links):
        return

    def on_output(matrix: Values, field: Values) -> Values:
        return np.asarray(matrix @ field if is_links else field @ matrix.T)

    def on_input(matrix: Values) -> Values:
        if is_links:
            return np.asarray(problem.want @ matrix)
        model = problem.model([Guess("", "", read=lambda field: on_output(matrix, field), among=is_matter)])
        return np.nan * problem.want if model is None else model

    rows = np.flatnonzero(problem.finite & (problem.want != 0))[: 40 * size**2]
    units = np.eye(size**2).reshape(-1, size, size)
    design = np.stack([(on_output(unit, problem.got) - on_input(unit)).ravel()[rows] for unit in units], axis=1)
    if len(rows) > size**2 > 1 and np.isfinite(design).all():
        left, _, right = np.linalg.svd(np.linalg.svd(design, full_matrices=False)[2][-1].conj().reshape(size, size))
        change = left @ right
        is_ordered = np.allclose(np.abs(change).max(axis=0), 1, atol=1e-4)
        order = np.abs(change).argmax(axis=0).tolist()
        how = f": its colours are the reference's {order}, each up to a sign or a phase" if is_ordered else ""
        text = f"the {entry.group.representation} representation has another basis than that of `represent`{how}"
        yield text, "colour", on_output(adjoint(change), on_input(change))
