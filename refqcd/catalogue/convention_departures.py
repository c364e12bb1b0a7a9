"""Which of a convention's departures act on a kernel, by what its entry declares."""

from collections.abc import Iterator

from ..conventions.departures import Feature, Subject
from ..conventions.formulas import Formulas
from ..conventions.normalisation import LINK_LENGTHS, Normalisation
from ..lattice.kinds import ANY_FIELD, COLOUR_VECTOR
from .convention_kernel import KAPPA
from .entry import Entry
from .roles import Role

_FEATURES = {
    Role.WALL_HEIGHT: Feature.WALL_HEIGHT,
    Role.TWIST: Feature.TWIST,
    Role.GAMMA5_SIGN: Feature.GAMMA5_FACTOR,
    Role.BOUNDARY: Feature.BOUNDARY,
    Role.BETA: Feature.BETA,
}


def subjects_of(entry: Entry, *, with_native_parameters: bool = False) -> set[Subject]:
    """List what conventions change in a kernel. Native parameters hold the signs and normalisations already."""
    subjects: set[Subject] = set(entry.quantities.values())
    if not with_native_parameters:
        subjects |= {entry.normalisation, *(feature for role, feature in _FEATURES.items() if entry.name_of(role))}
    if entry.name_of(Role.BOUNDARY):
        subjects.add(Feature.BOUNDARY)
        if any(entry.quantities.get(name) in LINK_LENGTHS for name in entry.outputs):
            subjects.add(Feature.BUILT_LINKS)
    kinds = [*entry.inputs.values(), *entry.outputs.values()]
    has_spin = ANY_FIELD not in kinds and any(kind.is_fermion and kind.has_spin for kind in kinds)
    if has_spin and any(kind.is_on_links for kind in entry.inputs.values()):
        subjects.add(Feature.SPIN_HOP)
    return subjects


def exemptions(entry: Entry, formulas: Formulas) -> Iterator[str]:
    """Warn of a Wilson-type kernel that keeps its mass in a convention of κ."""
    mass = entry.name_of(Role.MASS)
    is_wilson_type = not entry.name_of(Role.WALL_HEIGHT) and COLOUR_VECTOR not in entry.inputs.values()
    if mass and is_wilson_type and formulas.normalisation == KAPPA and entry.normalisation is Normalisation.NONE:
        yield (
            f"**This kernel takes `{mass}`, although the convention's operators take `kappa`:** "
            f"{mass} = 1/(2·kappa) − 4, and nothing in it is multiplied by 2·kappa."
        )
