"""What the names of conventions stand for in a case folder of format 1. Nothing here may ever change."""

from dataclasses import replace

from .formulas import Formulas
from .layout import Layout
from .named import Convention, get_convention

_EVEN_FIRST = Layout(even_odd="even-first", half=True)
_TIME_FIRST = Layout(site_order="txyz", directions="txyz")
_CHIRAL = Formulas(basis="chiral", twist_sign=-1)
_BY_SITE = "parity site mu row col"
_S_OUTERMOST = "s parity site spin colour"

_PARTS = {
    "quda": (Formulas(normalisation="kappa", m5_sign=-1, staggered="2m-D"), _EVEN_FIRST),
    "grid": (
        Formulas(hop_factor="-1/2", staggered_phases="grid"),
        Layout(links=_BY_SITE, spinor="parity site s spin colour", half=True),
    ),
    "chroma": (Formulas(staggered="2m+D", staggered_phases="grid"), Layout(even_odd="even-first", spinor=_S_OUTERMOST)),
    "milc": (
        Formulas(hop_sign=1, normalisation="kappa", staggered="2m+D"),
        Layout(even_odd="even-first", links=_BY_SITE),
    ),
    "openqcd": (
        replace(_CHIRAL, hop_factor="-1/2"),
        replace(_TIME_FIRST, even_odd="even-first", links="site mu side row col"),
    ),
    "tmlqcd": (
        replace(_CHIRAL, hop_factor="kappa", normalisation="kappa", boundary="spread"),
        replace(_TIME_FIRST, links=_BY_SITE, half=True),
    ),
    "pyquda": (Formulas(m5_sign=-1, staggered="2m-D"), replace(_EVEN_FIRST, spinor=_S_OUTERMOST)),
}


def convention_in_format(name: str, version: int) -> Convention:
    """Look a convention up as a manifest of this format means it."""
    current = get_convention(name)
    # A variant such as quda-device bears its code's name, but format 1 did not know it.
    is_known = version == 1 and current.name in _PARTS and current == get_convention(current.name)
    return Convention(current.name, *_PARTS[current.name]) if is_known else current


def uncorrected(convention: Convention) -> Convention:
    """Give the parts that have been corrected since format 1 their values of then."""
    then, now = convention_in_format(convention.name, 1), get_convention(convention.name)
    before, after = ({**vars(one.formulas), **vars(one.layout)} for one in (then, now))
    return get_convention(convention, **{name: value for name, value in before.items() if value != after[name]})
