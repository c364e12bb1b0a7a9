"""Wilson-clover fermions."""

from collections.abc import Sequence

from refqcd_backends import Array

from ..lattice.boundary import PERIODIC
from ..lattice.time_boundary import TimeBoundary
from .twisted_clover import TwistedClover


class Clover(TwistedClover):
    """M = A − D/2, with A = 4 + mass − (csw/2) Σ_{μ<ν} γ_μ γ_ν F_μν and D as in `WilsonHop`.

    F is the clover field strength with its trace kept, of the links as they are given: it sees neither the
    boundary nor the anisotropy. Sheikholeslami and Wohlert, Nucl. Phys. B259 (1985) 572.

    The anisotropy is Chroma's. Spatial hops have the weight nu/xi_0, and the 4 becomes 1 + 3 nu/xi_0. The clover
    coefficient is csw/xi_0 in the spatial planes, and `csw_temporal` (by default csw) in the others. With
    csw = 0 this is the anisotropic Wilson operator, and no clover term is computed.

    With P for the sum in A, `exponential` gives A = (4 + mass) exp(P/(4 + mass)), which is never singular. Francis,
    Fritzsch, Lüscher and Rago, arXiv:1911.04533.

    With a `time_boundary`, M reads and writes only the slices between the boundaries. On those beside them, cF − 1 is
    added to 4 + mass, but not within the exponent.
    """

    def __init__(
        self,
        links: Array,
        mass: float,
        csw: float,
        *,
        csw_temporal: float | None = None,
        xi_0: float = 1.0,
        nu: float = 1.0,
        boundary: Sequence[complex] = PERIODIC,
        exponential: bool = False,
        time_boundary: TimeBoundary | None = None,
    ) -> None:
        super().__init__(
            links,
            mass,
            0.0,
            csw,
            csw_temporal=csw_temporal,
            xi_0=xi_0,
            nu=nu,
            boundary=boundary,
            exponential=exponential,
            time_boundary=time_boundary,
        )
