"""What a step adds to the momenta, from solutions that the caller brings. QUDA and MILC divide their work so."""

import functools
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from refqcd_backends import Array, ParameterError

from ... import dirac, dynamics
from ...algebra.blas import axpy, scale
from ...algebra.gamma import GAMMA5, spin_multiply
from ...conventions.normalisation import Normalisation, Quantity
from ...dirac.hisq import hisq_second_level
from ...dynamics.fermion_actions import MatrixElements
from ...dynamics.membership import in_algebra
from ...lattice.kinds import ALGEBRA_FIELD, LINKS
from ...lattice.parity import EVEN, ODD, opposite, take_parity
from ...parameters import Flag, Real, Reals, one_of
from .. import forces_glossary as glossary
from ..actions import ACTIONS
from ..entry import Call, Reach
from ..forces import EntryOfVectors, Quarks, gradient_of, list_force, with_quarks
from ..glossary import GAMMA
from ..roles import Role
from . import clover, staggered  # noqa: F401  Importing them lists their operators.

_VECTORS = tuple(f"v{number}" for number in range(16))
_SETTINGS = {
    "weights": Role.COUPLING((0.7, -0.45), (-1.3, 0.6)),
    "step": Role.COUPLING(0.3, -0.07),
    "add": Role.ADDEND(False, True),
    "multiplicity": Role.COUPLING(-2.0, 0.7, 0.0),
    "gamma5_sign": Role.GAMMA5_SIGN(0, 1),
    "naik_epsilons": Role.COUPLING((-0.2, 0.0), (0.15, -0.3)),
}


def _vectors(fields: Sequence[Array], weights: Sequence[float], add: bool) -> Sequence[Array]:
    if len(fields) != len(weights) + add:
        raise ParameterError(f"there are {len(fields) - add} vectors, and {len(weights)} weights")
    return fields[: len(weights)]


def _wilson_type(
    quarks: Quarks,
    links: Array,
    *fields: Array,
    step: Real,
    weights: Reals,
    multiplicity: Real = 0.0,
    gamma5_sign: Annotated[int, one_of(0, 1, -1)] = 0,
    add: Flag = False,
) -> dynamics.Action:
    """−2·step·force, which a step adds to the momenta. The action is Σ w (Ov)†(Ov) + multiplicity·Σ log |det A|, where
    O is the whole operator or a Schur `form` of NAME. The second sum runs over the sites of the other parity, or over
    all. Unless `gamma5_sign` is 0, γ5 stands before each v.
    """
    vectors = [quarks.read(spin_multiply(GAMMA5, v) if gamma5_sign else v) for v in _vectors(fields, weights, add)]
    norms = dynamics.SquaredNorms(quarks.form, vectors, weights)
    determinant = dynamics.LogDeterminant(quarks, opposite(quarks.params["parity"]))
    return norms + multiplicity * determinant if multiplicity else norms


def _between_parities(
    hops: Callable[[Array], Sequence[dirac.StaggeredHop]], vectors: Sequence[Array], weights: Sequence[float]
) -> dynamics.Action:
    pairs = [(scale(-2 * w, take_parity(v, ODD)), take_parity(v, EVEN)) for w, v in zip(weights, vectors, strict=True)]
    return MatrixElements(lambda links: [hop.onto(ODD) for hop in hops(links)], pairs)


def _asqtad(quarks: Quarks, _: Array, *fields: Array, step: Real, weights: Reals, add: Flag = False) -> dynamics.Action:
    """−2·step·force, which a step adds to the momenta, for the action −2 Σ w Re v†Dv over the odd sites, with the D of
    NAME. If v solves a shifted system on the even sites and is Dv on the odd ones, `weights` are the residues.
    """
    params = {name: quarks.params[name] for name in ("u0", "phases", "boundary")}

    def hops(links: Array) -> list[dirac.StaggeredHop]:
        return [dirac.StaggeredHop(*dirac.asqtad_links(links, **params))] * len(weights)

    return _between_parities(hops, _vectors(fields, weights, add), weights)


def _hisq(
    quarks: Quarks, _: Array, *fields: Array, step: Real, weights: Reals, naik_epsilons: Reals, add: Flag = False
) -> dynamics.Action:
    """−2·step·force, which a step adds to the momenta, for the action −2 Σ w Re v†Dv over the odd sites. Each v has the
    D of NAME, with its own entry of `naik_epsilons` for `naik_epsilon`. If v solves a shifted system on the even sites
    and is Dv on the odd ones, `weights` are the residues.
    """
    if len(naik_epsilons) != len(weights):
        raise ParameterError(f"there are {len(naik_epsilons)} naik_epsilons, and {len(weights)} weights")
    params = {name: quarks.params[name] for name in ("phases", "boundary")}

    def hops(links: Array) -> list[dirac.StaggeredHop]:
        unitary = dirac.hisq_first_level(links, projection=quarks.params["projection"])[1]
        own = {e: dirac.StaggeredHop(*hisq_second_level(unitary, e, **params)) for e in dict.fromkeys(naik_epsilons)}
        return [own[epsilon] for epsilon in naik_epsilons]

    return _between_parities(hops, _vectors(fields, weights, add), weights)


def _kick(build: Callable[..., dynamics.Action], /, *inputs: Array, **params: Any) -> Array:
    force, factor = build(*inputs, **params).force(inputs[0]), -2 * params["step"]
    return axpy(factor, force, in_algebra(inputs[-1])) if params["add"] else scale(factor, force)


def _force_in(call: Call) -> Array:
    return call.run()["out"] / (-2 * call.params["step"])


def _list(name: str, action: Any, /, **declarations: Any) -> None:
    build = with_quarks(name, action)
    list_force(
        *(name, "kick", action, _VECTORS, _SETTINGS),
        make=EntryOfVectors,
        function=functools.partial(_kick, build),
        inputs={"links": LINKS, **dict.fromkeys(_VECTORS, ACTIONS[name].field), "momenta": ALGEBRA_FIELD},
        outputs={"out": ALGEBRA_FIELD},
        quantities=dict.fromkeys(("momenta", "out"), Quantity.MOMENTUM),
        identities=[gradient_of(build, _force_in)],
        **declarations,
    )


_list("twisted_clover", _wilson_type, uses=(glossary.VECTORS, GAMMA), reach=Reach(3, 1))
for _name, _action in (("asqtad", _asqtad), ("hisq", _hisq)):
    _list(
        *(_name, _action),
        uses=(glossary.VECTORS,),
        without=("form", "parity", "dagger", "scale", "mass", "hop_factor", "naik_epsilon"),
        normalisation=Normalisation.NONE,
    )
