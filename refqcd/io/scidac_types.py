"""What a SciDAC record holds: by its `datatype` if that is a known one, and else by the sizes that it states."""

import enum
import itertools


class Content(enum.Enum):
    """The kinds of record. The value describes one in a message."""

    MATRICES = "colour matrices"
    FERMIONS = "Dirac fermions or colour vectors"
    PROPAGATOR = "a whole propagator"
    UNKNOWN = "an unknown kind of field"


_NAMES = {
    Content.MATRICES: (
        "QDP_{precision}{colours}_ColorMatrix",
        "USQCD_{precision}{colours}_ColorMatrix",
        "QUDA_{precision}Nc{colours}_GaugeField",
        "GRID_{precision}_LorentzVector4_ColourMatrix{colours}",
    ),
    Content.FERMIONS: (
        "QDP_{precision}{colours}_DiracFermion",
        "QDP_{precision}{colours}_ColorVector",
        "USQCD_{precision}{colours}_DiracFermion",
        "USQCD_{precision}{colours}_ColorVector",
        "GRID_{precision}_SpinVector4_ColourVector{colours}",
    ),
    Content.PROPAGATOR: (
        "QDP_{precision}{colours}_DiracPropagator",
        "QDP_{precision}{colours}_StaggeredPropagator",
    ),
}
_COLOURS = (2, 3)
_DATATYPES = {
    name.format(precision=precision, colours=colours).lower(): content
    for content, names in _NAMES.items()
    for name, precision, colours in itertools.product(names, "FD", _COLOURS)
}

FERMION_SIZES = (3, 12)
"""Complex numbers in a colour vector and in a Dirac fermion."""
_LINK_SIZES = {sizes for n in _COLOURS for sizes in ((n * n, 4), (4 * n * n, 1))}
"""Complex numbers in an element, and elements at a site: four matrices, or one element that holds them all."""


def content_of(datatype: str, element_size: float | None, element_count: int | None) -> Content:
    """Look a record up. `element_size` is its `typesize` in complex numbers, and `element_count` its `datacount`."""
    if known := _DATATYPES.get(datatype.lower()):
        return known
    if element_size in FERMION_SIZES:
        return Content.FERMIONS
    return Content.MATRICES if (element_size, element_count) in _LINK_SIZES else Content.UNKNOWN
