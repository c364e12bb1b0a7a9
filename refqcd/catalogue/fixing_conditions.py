"""What makes a field a right result of gauge fixing, though there are many."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from ..algebra.colour import adjoint
from ..gauge.fields import transform_links
from ..gauge.fixing import worst_place, worst_slice
from ..gauge.fixing_steps import fixed_directions, gauge_condition, theta_by_site
from ..lattice.fields import DIRECTIONS
from .conditions import Candidate, Condition
from .entry import Call
from .roles import Role

Host: TypeAlias = np.ndarray[Any, Any]

_ONE_EVALUATION = 0.01
"""The part of a whole iteration's rounding errors that the user's own measurement of θ may have."""
_NEARLY_THERE = 0.01
"""Once every site has less than this part of the input's θ, the iteration was on its way to the right condition."""
_CLEARLY_ABOVE = 2


def fixed_gauge_conditions(call: Call, candidate: Candidate) -> Iterator[Condition]:
    """Judge the links `out`, their `transform`, or both."""
    (links,), outputs, tolerance = call.inputs, candidate.outputs, candidate.tolerance
    directions = fixed_directions(links, call.value(Role.DIRECTIONS))
    if "out" in outputs:
        fixed, name, rounding = outputs["out"], "out", _ONE_EVALUATION * tolerance
        yield from _is_transform(links, fixed, directions, tolerance)
    else:
        fixed, name, rounding = transform_links(outputs["transform"], links), "transform", tolerance
    if "transform" in outputs:
        yield _in_the_group(outputs["transform"], "transform", tolerance)
    if len(outputs.keys() & {"out", "transform"}) == 2:
        yield _belongs_to(outputs["transform"], links, fixed, tolerance)
    stationary = _is_stationary(links, fixed, directions, call.value(Role.ACCURACY), rounding, name)
    for word, g in _slips(outputs["transform"]).items() if not stationary and name == "transform" else ():
        if gauge_condition(transform_links(g, links), directions).max() <= stationary.tolerance:
            stationary = stationary._replace(failure=f"the {word} of `transform` fixes the gauge", cause="condition")
    yield stationary
    yield _is_no_minimum(links, fixed, directions, tolerance, name)


def _by_site(name: str, errors: Host, tolerance: float, failure: str, output: str) -> Condition:
    """Make a condition of the violations `[t, z, y, x]`. `failure` may name the worst `{site}`."""
    site = [int(at) for at in np.unravel_index(errors.argmax(), errors.shape)[::-1]]
    where = {"output": output, "site": site}
    return Condition(name, float(errors.max()), tolerance, failure.format(site=tuple(site)), "condition", where, errors)


def _largest(matrices: Host) -> Host:
    return np.asarray(np.abs(matrices).max(axis=(-2, -1)))


def _in_the_group(g: Host, output: str, tolerance: float) -> Condition:
    unitarity = _largest(g @ adjoint(g) - np.eye(g.shape[-1]))
    fault = "is not unitary" if unitarity.max() > tolerance else "is unitary, but its determinant is not 1"
    errors = np.maximum(unitarity, np.abs(np.linalg.det(g) - 1))
    return _by_site("g in the group", errors, tolerance, f"the transformation at {{site}} {fault}", output)


def _slips(g: Host) -> dict[str, Host]:
    return {"adjoint": adjoint(g), "transpose": g.mT, "conjugate": g.conj()}


def _belongs_to(g: Host, links: Host, fixed: Host, tolerance: float) -> Condition:
    errors = _largest(transform_links(g, links) - fixed).max(axis=0)
    slips = _slips(g) if errors.max() > tolerance else {}
    right = [word for word, h in slips.items() if np.abs(transform_links(h, links) - fixed).max() <= tolerance]
    failure = "the links are a gauge transform of the input, but " + (
        f"by the {right[0]} of `transform`" if right else "not by `transform`, least of all at {site}"
    )
    return _by_site("transform gives the links", errors, tolerance, failure, "transform")


def _plaquette_traces(links: Host, mu: int, nu: int) -> Host:
    one, other = (links[a] @ np.roll(links[b], -1, 3 - a) for a, b in ((mu, nu), (nu, mu)))
    return np.asarray(np.sum(one * other.conj(), axis=(-2, -1)) / links.shape[-1])


def _is_transform(links: Host, fixed: Host, directions: Sequence[int], tolerance: float) -> Iterator[Condition]:
    """The plaquettes tell where a fault lies. Only the transformation itself proves that there is none."""
    planes = list(itertools.combinations(DIRECTIONS, 2))
    errors = np.array([np.abs(_plaquette_traces(fixed, *plane) - _plaquette_traces(links, *plane)) for plane in planes])
    wrong = [plane for plane, own in zip(planes, errors, strict=True) if own.max() > tolerance]
    names = ", ".join("xyzt"[mu] + "xyzt"[nu] for mu, nu in wrong)
    failure = f"the links are no gauge transform of the input: the plaquettes {names} have changed, most at {{site}}"
    for mu in DIRECTIONS:
        if mu not in directions and all(mu in plane for plane in wrong) and np.abs(fixed[mu] - links[mu]).max() == 0:
            failure = f"the links along {'xyzt'[mu]} were not transformed with the others"
    yield _by_site("plaquettes", errors.max(axis=0), tolerance, failure, "out")
    # The rounding errors of the links add up at random along the paths that carry g.
    g, tolerance = transformation_between(links, fixed), tolerance * math.sqrt(sum(links.shape[1:5]))
    failure = "the plaquettes' traces are the input's, but no gauge transformation gives these links"
    errors = _largest(transform_links(g, links) - fixed).max(axis=0)
    yield Condition("gauge transform", float(errors.max()), tolerance, failure, where={"output": "out"})
    yield _in_the_group(g, "out", tolerance)


def transformation_between(links: Host, other: Host) -> Host:
    """Find a g with other = g U g†, if there is one.

    Along a tree of paths, g at the origin gives it everywhere. The links outside the tree close loops W and W′ through
    the origin, and there it must solve W′g = gW. If the loops commute, any invertible solution does.
    """
    trees = [_along_tree(own) for own in (links, other)]
    try:
        inverses = [np.linalg.inv(tree) for tree in trees]
    except np.linalg.LinAlgError:
        return np.full_like(trees[0], np.nan)
    loops = (
        np.array([tree @ own[mu] @ np.roll(inverse, -1, 3 - mu) for mu in DIRECTIONS]).reshape(-1, *own.shape[-2:])
        for own, tree, inverse in zip((links, other), trees, inverses, strict=True)
    )
    return np.asarray(inverses[1] @ _intertwiner(*loops) @ trees[0])


def _along_tree(links: Host) -> Host:
    """Multiply the links from the origin to each site: along x, then y, z and t."""
    product = np.tile(np.eye(links.shape[-1], dtype=links.dtype), (*links.shape[1:5], 1, 1))
    for mu in DIRECTIONS:
        start = (0,) * (3 - mu)
        for n in range(1, links.shape[4 - mu]):
            product[(*start, n)] = product[(*start, n - 1)] @ links[(mu, *start, n - 1)]
    return product


def _intertwiner(first: Host, second: Host) -> Host:
    """Return a g in SU(N) that minimises Σ ‖W′g − gW‖², a quadratic form in its elements."""
    unit = np.eye(n := first.shape[-1])
    first, second = first - unit, second - unit  # That changes nothing, but keeps the digits of smooth links.
    mixed = (second.reshape(len(second), -1).T @ first.conj().reshape(len(first), -1)).reshape((n,) * 4)
    mixed = mixed.transpose(0, 2, 1, 3).reshape(n * n, n * n)
    squares = np.kron((adjoint(second) @ second).sum(axis=0), unit) + np.kron(unit, (first.conj() @ first.mT).sum(0))
    if not np.isfinite(squares).all():
        return np.full_like(unit, np.nan)
    values, vectors = np.linalg.eigh(squares - mixed - adjoint(mixed))
    # Inverse iteration takes a generic matrix from the lowest eigenspace, whatever its dimension.
    floor = abs(values[0]) + 1e-15 * np.abs(squares).max() + np.finfo(float).tiny
    generic = np.random.default_rng(0).normal(size=2 * n * n).view(complex)
    g = vectors @ ((floor / (np.abs(values) + floor)) ** 2 * (adjoint(vectors) @ generic))
    left, _, right = np.linalg.svd(g.reshape(n, n))
    return np.asarray(left @ right / np.linalg.det(left @ right) ** (1 / n))


def _is_stationary(
    links: Host, fixed: Host, directions: tuple[int, ...], asked: float, rounding: float, output: str
) -> Condition:
    by_site = np.asarray(theta_by_site(fixed, directions))
    thetas = _on_slices(by_site, directions)
    where = {"output": output, **worst_place(thetas, directions)}
    miss = f"θ is {thetas.max():.2e}{worst_slice(thetas, directions)}, and not at most {asked:g}"
    allowed = (math.sqrt(asked) + rounding) ** 2
    found = Condition("gauge condition", float(thetas.max()), allowed, miss, "not-converged", where, by_site)
    if found:
        doubt = f"{miss}, which passes only because rounding errors of this size could hide a smaller θ"
        return found._replace(doubt=doubt if thetas.max() > _CLEARLY_ABOVE * asked else "")
    if thetas.mean() <= allowed:
        together = f"it has converged only over all slices together: their mean θ is {thetas.mean():.2e}"
        return found._replace(failure=f"{together}, but {miss}")
    if other := _other_gauge(fixed, directions, allowed):
        return found._replace(
            failure=f"the directions {other} are fixed, and not {list(directions)}", cause="parameter"
        )
    if by_site.max() <= _NEARLY_THERE * (first := theta_by_site(links, directions).mean()):
        return found._replace(failure=f"it stopped early: {miss}")
    either = f"The input has {first:.2e}, so it stopped far too early, or seeks another condition at some sites"
    return found._replace(
        failure=f"the links are a gauge transform of the input, but {miss}. {either}", cause="condition"
    )


def _other_gauge(fixed: Host, directions: tuple[int, ...], allowed: float) -> list[int] | None:
    others = (own for count in (4, 3, 2) for own in itertools.combinations(DIRECTIONS, count) if own != directions)
    return next((list(own) for own in others if theta_by_site(fixed, own).mean() <= allowed), None)


def _is_no_minimum(links: Host, fixed: Host, directions: tuple[int, ...], tolerance: float, output: str) -> Condition:
    """θ vanishes at a minimum too. At any local maximum the trace is not negative."""
    traces = (np.einsum("m...aa->...", own[list(directions)]).real / len(directions) for own in (links, fixed))
    before, after = (_on_slices(own, directions) / links.shape[-1] for own in traces)
    losses = np.maximum(np.minimum(before, 0) - after, 0)
    worst = losses.argmax()
    failure = (
        f"the link trace was lowered from {before.flat[worst]:.3f} to {after.flat[worst]:.3f}"
        f"{worst_slice(losses, directions)}, and not raised: the steps go the wrong way"
    )
    where = {"output": output, **worst_place(losses, directions)}
    return Condition("maximum", float(losses.max()), tolerance, failure, where=where)


def _on_slices(by_site: Host, directions: tuple[int, ...]) -> Host:
    return np.asarray(by_site.mean(axis=tuple(3 - mu for mu in directions)))
