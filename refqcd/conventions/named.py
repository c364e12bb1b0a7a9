"""The conventions that one word selects, and how far each part of them can be trusted."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..parameters import find_name
from .formulas import Formulas
from .layout import Layout

NATIVE = "refqcd"


@dataclass(frozen=True)
class Convention:
    """A code's formulas, and the way it stores fields."""

    name: str
    formulas: Formulas = field(default_factory=Formulas)
    layout: Layout = field(default_factory=Layout)


@dataclass(frozen=True)
class Evidence:
    """What is known of a code's parts. Those in neither list were read in its source, and not run."""

    confirmed: str = ""
    """The parts that its own output confirms, in the packaged gold data."""
    assumed: str = ""
    """The parts that the code lacks, or that its source left open."""
    remark: str = ""


_EVEN_FIRST = Layout(even_odd="even-first", half=True, rank_order="xyzt")
_TIME_FIRST = Layout(site_order="txyz", directions="txyz", rank_order="txyz")
_CHIRAL = Formulas(basis="chiral", twist_sign=-1, charge_sign=-1, link_boundary="same")
_FERMION_PARTS = "basis hop_sign hop_factor normalisation m5_sign twist_sign boundary staggered staggered_phases"
_OBSERVABLE_PARTS = "charge_sign plaquette_factor polyakov_factor"
_ACTION_PARTS = "beta_of action_terms force_factor"
_NO_STAGGERED = "staggered staggered_phases hisq_projection"
_LINK_ORDER = "site_order even_odd links directions"

_KNOWN = [
    (Convention(NATIVE), Evidence()),
    (
        Convention(
            "quda",
            Formulas(normalisation="kappa", m5_sign=-1, staggered="2m-D", polyakov_factor=3),
            replace(_EVEN_FIRST, clover_packing="quda"),
        ),
        Evidence(
            f"{_FERMION_PARTS} {_OBSERVABLE_PARTS} link_boundary hisq_projection {_LINK_ORDER} spinor half "
            "clover_packing",
            assumed=_ACTION_PARTS,
            remark="The host fields: links in QDP order, spinors in `QUDA_DIRAC_ORDER`. Exported links carry no "
            "boundary sign, and QUDA expects its caller to apply it. The rank order is its default. Its fields on the "
            "GPU are `quda-device`.",
        ),
    ),
    (
        Convention(
            "grid",
            Formulas(hop_factor="-1/2", staggered_phases="grid"),
            Layout(links="parity site mu row col", spinor="parity site s spin colour", half=True, rank_order="xyzt"),
        ),
        Evidence(
            f"{_FERMION_PARTS} {_OBSERVABLE_PARTS} {_ACTION_PARTS}",
            assumed="half clover_packing link_boundary hisq_projection",
            remark="The lexicographic export of a lattice. Grid's memory is interleaved for SIMD. The rank order is "
            "its default.",
        ),
    ),
    (
        Convention(
            "chroma",
            Formulas(staggered="2m+D", staggered_phases="grid", hisq_projection="su3"),
            Layout(even_odd="even-first", spinor="s parity site spin colour", clover_packing="chroma"),
        ),
        Evidence(
            assumed=f"twist_sign staggered half rank_order link_boundary charge_sign {_ACTION_PARTS}",
            remark="QDP++ built with its default layout, cb2.",
        ),
    ),
    (
        Convention(
            "milc",
            Formulas(
                hop_sign=1,
                normalisation="kappa",
                staggered="2m+D",
                plaquette_factor=3,
                polyakov_factor=3,
                beta_of="plaquette",
                force_factor=-2,
            ),
            Layout(even_odd="even-first", links="parity site mu row col", algebra="milc"),
        ),
        Evidence(
            "basis hop_sign hop_factor normalisation boundary staggered staggered_phases link_boundary hisq_projection "
            f"charge_sign force_factor {_LINK_ORDER} spinor half algebra",
            assumed="clover_packing m5_sign twist_sign rank_order",
            remark="Fields outside the site structure. A force is what a step of length 1 adds to the momenta. MILC "
            "weighs its rectangles by c₁/(1 − 8c₁), so its −1/20 is `c1` = −1/12.",
        ),
    ),
    (
        Convention(
            "openqcd",
            replace(_CHIRAL, hop_factor="-1/2", boundary="spread,spread,spread,edge", plaquette_factor=3),
            replace(
                _TIME_FIRST,
                even_odd="even-first",
                links="site mu side row col",
                algebra="openqcd",
                clover_packing="openqcd",
            ),
        ),
        Evidence(
            "basis hop_sign normalisation twist_sign boundary charge_sign plaquette_factor beta_of action_terms "
            f"force_factor {_LINK_ORDER} spinor algebra clover_packing",
            assumed=f"m5_sign {_NO_STAGGERED} polyakov_factor half",
            remark="Within a parity openQCD keeps sites in cache blocks: copy through `ipt`, with z fastest. With "
            "`angles=radians`, `theta` holds its spatial angles. The plaquette is that of its files' headers.",
        ),
    ),
    (
        Convention(
            "tmlqcd",
            replace(
                _CHIRAL,
                hop_factor="kappa",
                normalisation="kappa",
                boundary="spread",
                action_terms="loop",
                force_factor=4,
            ),
            replace(_TIME_FIRST, links="parity site mu row col", half=True, algebra="tmlqcd"),
        ),
        Evidence(
            "basis hop_sign hop_factor normalisation twist_sign boundary charge_sign plaquette_factor beta_of "
            f"action_terms force_factor {_LINK_ORDER} spinor half algebra",
            assumed=f"clover_packing m5_sign {_NO_STAGGERED} link_boundary polyakov_factor",
            remark="`mu` is μ, not 2κμ. A phase of −1 is θ = 1. With `angles=pi`, `theta` holds its four θ.",
        ),
    ),
    (
        Convention(
            "hirep",
            replace(_CHIRAL, hop_factor="-1/2", boundary="first", action_terms="-loop", force_factor=-2),
            replace(_TIME_FIRST, links="parity site mu row col", algebra="hirep"),
        ),
        Evidence(
            "basis hop_sign normalisation boundary charge_sign plaquette_factor beta_of force_factor algebra",
            assumed=f"hop_factor m5_sign twist_sign {_NO_STAGGERED} polyakov_factor "
            + " ".join(name for name in Layout.names() if name != "algebra"),
            remark="On one rank, with the sites copied out in the order t, x, y, z. Its bases of the generators and of "
            "the representations are refqcd's.",
        ),
    ),
    (
        Convention(
            "pyquda",
            Formulas(m5_sign=-1, staggered="2m-D", polyakov_factor=3),
            replace(_EVEN_FIRST, spinor="s parity site spin colour"),
        ),
        Evidence(
            assumed=f"clover_packing m5_sign twist_sign staggered {_OBSERVABLE_PARTS} {_ACTION_PARTS}",
            remark="The arrays of its lattice fields and multi-fields.",
        ),
    ),
]
CONVENTIONS = {convention.name: convention for convention, _ in _KNOWN}
EVIDENCE = {convention.name: evidence for convention, evidence in _KNOWN}
_TABLES_ONLY = {"hila": Convention("hila")}
"""Codes of which refqcd knows kernels, but no storage."""
_QUDA_DEVICE = Convention(
    "quda",
    replace(CONVENTIONS["quda"].formulas, basis="ukqcd"),
    replace(
        CONVENTIONS["quda"].layout,
        links="parity mu site row col",
        spinor="rhs parity s site spin colour",
        vector="quda",
        link_vector="quda",
        clover_vector="quda",
        clover_packing="quda-device",
        algebra="quda",
        align=128,
    ),
)
"""QUDA's kernels, on the fields that its default build keeps on the GPU."""
SELECTABLE = CONVENTIONS | {"quda-device": _QUDA_DEVICE}
"""All names that select a layout."""


def get_convention(convention: str | Convention = NATIVE, /, **parts: Any) -> Convention:
    """Look a convention up by name, and override any parts of its `Formulas` or its `Layout`.

    For example `get_convention("quda", basis="ukqcd", spinor="parity spin colour s site", pad=64)`.
    """
    if not isinstance(convention, Convention):
        known = SELECTABLE | _TABLES_ONLY
        convention = known[find_name("convention", convention, known)]
    formulas, layout = split_parts(parts)
    return Convention(convention.name, convention.formulas.overridden(formulas), convention.layout.overridden(layout))


def split_parts(parts: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Sort parts into those of the formulas and those of the layout."""
    known = [*Formulas.names(), *Layout.names()]
    named = {find_name("part of a convention", name.replace("-", "_"), known): value for name, value in parts.items()}
    formulas = {name: value for name, value in named.items() if name in Formulas.names()}
    return formulas, {name: value for name, value in named.items() if name not in formulas}
