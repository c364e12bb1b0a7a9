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


_EVEN_FIRST = Layout(even_odd="even-first", half=True)
_TIME_FIRST = Layout(site_order="txyz", directions="txyz")
_CHIRAL = Formulas(basis="chiral", twist_sign=-1)

_KNOWN = [
    (Convention(NATIVE), Evidence()),
    (
        Convention("quda", Formulas(normalisation="kappa", m5_sign=-1, staggered="2m-D"), _EVEN_FIRST),
        Evidence(
            " ".join(Formulas.names()),
            remark="The host fields: links in QDP order, spinors in `QUDA_DIRAC_ORDER`. Exported links carry no "
            "boundary sign, and QUDA expects its caller to apply it.",
        ),
    ),
    (
        Convention(
            "grid",
            Formulas(hop_factor="-1/2", staggered_phases="grid"),
            Layout(links="parity site mu row col", spinor="parity site s spin colour", half=True),
        ),
        Evidence(
            " ".join(Formulas.names()),
            assumed="half",
            remark="The lexicographic export of a lattice. Grid's memory is interleaved for SIMD.",
        ),
    ),
    (
        Convention(
            "chroma",
            Formulas(staggered="2m+D", staggered_phases="grid"),
            Layout(even_odd="even-first", spinor="s parity site spin colour"),
        ),
        Evidence(assumed="twist_sign staggered half", remark="QDP++ built with its default layout, cb2."),
    ),
    (
        Convention(
            "milc",
            Formulas(hop_sign=1, normalisation="kappa", staggered="2m+D"),
            Layout(even_odd="even-first", links="parity site mu row col"),
        ),
        Evidence(
            assumed="normalisation m5_sign twist_sign staggered half", remark="Fields outside the site structure."
        ),
    ),
    (
        Convention(
            "openqcd",
            replace(_CHIRAL, hop_factor="-1/2"),
            replace(_TIME_FIRST, even_odd="even-first", links="site mu side row col"),
        ),
        Evidence(
            assumed="normalisation m5_sign twist_sign staggered staggered_phases half",
            remark="Within a parity openQCD keeps sites in cache blocks: copy through `ipt`, with z fastest. Its "
            "spatial angles, which it spreads over all links, need `boundary=spread`.",
        ),
    ),
    (
        Convention(
            "tmlqcd",
            replace(_CHIRAL, hop_factor="kappa", normalisation="kappa", boundary="spread"),
            replace(_TIME_FIRST, links="parity site mu row col", half=True),
        ),
        Evidence(
            assumed="normalisation m5_sign staggered staggered_phases",
            remark="`mu` is μ, not 2κμ. A phase of −1 is θ = 1.",
        ),
    ),
    (
        Convention(
            "pyquda", Formulas(m5_sign=-1, staggered="2m-D"), replace(_EVEN_FIRST, spinor="s parity site spin colour")
        ),
        Evidence(assumed="m5_sign twist_sign staggered", remark="The arrays of its lattice fields and multi-fields."),
    ),
]
CONVENTIONS = {convention.name: convention for convention, _ in _KNOWN}
EVIDENCE = {convention.name: evidence for convention, evidence in _KNOWN}
_TABLES_ONLY = {"hila": Convention("hila")}
"""Codes of which refqcd knows kernels, but no storage."""


def get_convention(convention: str | Convention = NATIVE, /, **parts: Any) -> Convention:
    """Look a convention up by name, and override any parts of its `Formulas` or its `Layout`.

    For example `get_convention("quda", basis="ukqcd", spinor="parity spin colour s site", pad=64)`.
    """
    if not isinstance(convention, Convention):
        known = CONVENTIONS | _TABLES_ONLY
        convention = known[find_name("convention", convention, known)]
    formulas, layout = split_parts(parts)
    return Convention(convention.name, convention.formulas.overridden(formulas), convention.layout.overridden(layout))


def split_parts(parts: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Sort parts into those of the formulas and those of the layout."""
    known = [*Formulas.names(), *Layout.names()]
    named = {find_name("part of a convention", name.replace("-", "_"), known): value for name, value in parts.items()}
    formulas = {name: value for name, value in named.items() if name in Formulas.names()}
    return formulas, {name: value for name, value in named.items() if name not in formulas}
