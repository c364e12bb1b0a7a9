"""A kernel's formula with all that it relies on: the kernels that it refers to, and the glossary's terms."""

import json
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from ..conventions.normalisation import Normalisation
from ..parameters import to_json
from . import CATALOGUE, Entry
from . import glossary as g
from .glossary import Term
from .roles import Role

_DOMAIN_WALL = (g.WILSON_HOP, g.FIFTH_HOP)
_STOUT = (g.SMEARING_STEP, g.RHO, g.STAPLES, g.TA)
_FLOW = (g.RUNGE_KUTTA, g.STAPLES, g.TA)

NEEDS: dict[str, tuple[Term | str, ...]] = {
    **{name: (g.UPDATES,) for name, entry in CATALOGUE.items() if entry.family == "blas"},
    "gamma_matrices": (g.GAMMA,),
    "wilson_hop": (g.U, g.PSI, g.GAMMA),
    "wilson": (g.WILSON_HOP,),
    "clover": (g.WILSON_HOP, g.FIELD_STRENGTH),
    "clover_hop": ("clover", g.CLOVER_SITE_TERM),
    "twisted_mass": (g.WILSON_HOP,),
    "twisted_clover": ("clover",),
    "twisted_clover_hop": ("twisted_clover", g.CLOVER_SITE_TERM),
    **{name: (name.removesuffix("_gamma5"), g.GAMMA) for name, e in CATALOGUE.items() if e.name_of(Role.GAMMA5_SIGN)},
    "anisotropic_wilson_hop": ("wilson_hop",),
    "wilson_links": (g.U,),
    "prepared_wilson_hop": (g.PHASED, g.PSI, g.GAMMA, "wilson_links"),
    "prepared_wilson": ("prepared_wilson_hop",),
    "clover_term": ("clover", g.BLOCKS),
    "clover_term_inverse": (g.GIVEN_CLOVER,),
    "twisted_clover_term_inverse": (g.GIVEN_CLOVER,),
    "apply_clover_term": (g.GIVEN_CLOVER, g.PSI),
    "prepared_clover_hop": ("prepared_wilson_hop", g.BLOCKS),
    "prepared_clover": ("prepared_wilson_hop", g.GIVEN_CLOVER),
    "prepared_twisted_clover": ("prepared_wilson_hop", g.GIVEN_CLOVER),
    "domain_wall_hop": (g.WILSON_HOP, g.SLICES),
    "fifth_dimension": (g.FIFTH_HOP,),
    "shamir": _DOMAIN_WALL,
    "shamir_5d": _DOMAIN_WALL,
    "mobius": _DOMAIN_WALL,
    "eofa": ("mobius", g.EOFA_MASSES),
    "wilson_pion": ("wilson", g.POINT_SOURCE),
    "mobius_propagator": ("mobius", g.WALL_SOURCE),
    "mobius_pion": ("mobius_propagator", g.POINT_SOURCE),
    "meson_correlator": (g.PROPAGATORS,),
    "staggered_hop": (g.U, g.PSI, g.ETA),
    "staggered": ("staggered_hop",),
    "asqtad_links": (g.PATH_WEIGHTS, g.PATH_LENGTH),
    "asqtad": ("asqtad_links", "improved_staggered_hop"),
    "hisq_level1": (g.PATH_WEIGHTS, g.HISQ_LEVELS),
    "hisq_links": ("hisq_level1", g.NAIK_EPSILON),
    "hisq_hop": ("staggered_hop", "hisq_links", "improved_staggered_hop"),
    "hisq": ("hisq_hop",),
    "asqtad_hop": ("improved_staggered_hop", "asqtad_links"),
    "staggered_links": (g.U, g.ETA),
    "prepared_staggered_hop": (g.PHASED, g.PSI, "staggered_links"),
    "prepared_staggered": ("prepared_staggered_hop",),
    "improved_staggered_hop": (g.FAT_AND_LONG, g.PSI),
    "improved_staggered": ("improved_staggered_hop",),
    "covariant_shift": (g.U, g.PSI),
    "covariant_derivative": ("covariant_shift", g.DIFFERENCE),
    "laplacian": (g.SHIFT,),
    "gaussian_smearing": ("laplacian",),
    "symmetric_shift": ("covariant_shift",),
    "wuppertal_smearing": ("covariant_shift", g.SHIFT, g.DIRECTION_COUNT),
    "two_link_smearing": ("covariant_shift", g.SHIFT),
    "laplace": ("covariant_shift", g.SHIFT),
    "plaquette": (g.U, g.PLANES),
    "rectangle": (g.LONG_LOOP, g.PLANES),
    "link_trace": (g.U,),
    "polyakov_loop": (g.U, g.EXTENT),
    "field_strength": (g.LEAVES, g.TRACELESS),
    "energy_density": (g.TRACELESS, g.PLANES),
    "plaquette_energy_density": (g.PLAQUETTE, g.PLANES),
    "topological_charge": (g.TRACELESS, g.LEVI_CIVITA),
    "gauge_observables": (g.OBSERVABLES, "plaquette", "energy_density", "topological_charge", "polyakov_loop"),
    "gauge_action": (g.ACTION, g.C1, g.STAPLES, g.RECTANGLES, g.TA, "plaquette", "rectangle"),
    "wilson_flow": _FLOW,
    "symanzik_flow": ("wilson_flow", g.C1, g.RECTANGLES),
    "flow_history": (
        g.FLOW_HISTORY,
        "symanzik_flow",
        "energy_density",
        "plaquette_energy_density",
        "topological_charge",
    ),
    "stout": _STOUT,
    "over_improved_stout": (*_STOUT, g.EPSILON, g.RECTANGLES),
    "ape": (g.SMEARING_STEP, g.ALPHA, g.STAPLES, g.STAPLE_COUNT, g.PROJ),
    "hyp": (g.HYP_LEVELS,),
    "transform_links": (g.U,),
    "transform_spinor": (g.PSI,),
    "extract_block": (g.BLOCK_SITES,),
    "insert_block": (g.BLOCK_SITES,),
    "split_field": (g.SPLIT_BLOCKS, g.BLOCK_SITES),
    "geometry": (g.RANK_DIVISION, "gather"),
    "gather": (g.GATHERED,),
}
"""For each kernel, the terms and the other kernels that its formula uses. A solve's operator is implied."""
_CHOSEN_BY_THE_FORMULA = (Role.FORM, Role.PARITY, Role.DAGGER, Role.NORMAL, Role.SCALE)


def relied_on(entry: Entry) -> list[Entry | Term]:
    """List the kernels and terms that a formula needs, then those that they need, then the parameters' meanings."""
    found: list[Entry | Term] = [entry]
    for item in found:  # The list grows until nothing is new.
        needs = item.needs if isinstance(item, Term) else _needs_of(item)
        found += [own for need in needs if (own := CATALOGUE[need] if isinstance(need, str) else need) not in found]
    for role, term in g.OF_ROLES.items():
        if name := entry.name_of(role):
            found.append(replace(term, text=term.text.format(name)))
    has_fermions = entry.name_of(Role.MASS) or any(kind.is_fermion for kind in entry.inputs.values())
    return found[1:] + [g.AS_WRITTEN] * bool(has_fermions and entry.normalisation is Normalisation.NONE)


def _needs_of(entry: Entry) -> tuple[Term | str, ...]:
    """A user's letters are not given a meaning that their author may not have intended."""
    return (entry.inverts,) if entry.inverts else () if entry.is_users else NEEDS.get(entry.name, ())


def whole_formula(entry: Entry) -> Iterator[str]:
    """Yield the lines of a formula and its definitions, as Markdown that also reads well as plain text."""
    yield from (_verbatim(entry), "")
    needed = relied_on(entry)
    for other in needed:
        if isinstance(other, Entry):
            yield from (f"It refers to `{other.name}`{_fixed_parameters(other, entry)}:", "", _verbatim(other), "")
    yield from (f"- {term.text}" for term in needed if isinstance(term, Term))
    yield from (f"- `{name}` is `{other}` if it is null." for name, other in entry.defaults_to.items())


def _verbatim(entry: Entry) -> str:
    """In a code block no character is markup, whoever wrote the formula."""
    return textwrap.indent(entry.formula.strip() or "No formula is given.", "    ")


def _fixed_parameters(other: Entry, entry: Entry) -> str:
    """Give the values of those parameters of a kernel which the one that uses it lacks."""
    values = [
        f"{name} = {other.defaults_to.get(name) or json.dumps(to_json(parameter.default))}"
        for name, parameter in other.parameters.items()
        if not (name in entry.parameters or parameter.required or other.settings[name].role in _CHOSEN_BY_THE_FORMULA)
    ]
    return f", by default with {', '.join(values)}" if values else ""
