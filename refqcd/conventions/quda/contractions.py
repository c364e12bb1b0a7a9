"""QUDA's contractions."""

from typing import Annotated

from refqcd_backends import ParameterError

from ...parameters import Site, one_of
from ..contraction_parameters import FourMomenta
from ..translation import Adapter, Shapes, Translation

_STAGGERED = "staggered_ft_t"


def _contract(_: Shapes, *, type: Annotated[str, one_of("open")]) -> Translation:
    return Translation("open_contraction")


def _contract_ft(
    _: Shapes,
    *,
    type: Annotated[str, one_of("dr_ft_t", "dr_ft_z", _STAGGERED)],
    source: Site = (0, 0, 0, 0),
    momenta: FourMomenta = ((0, 0, 0, 0),),
    fft_type: FourMomenta | None = None,
) -> Translation:
    if type == _STAGGERED:
        return Translation("staggered_contraction", {"momenta": momenta, "site": source, "symmetries": fft_type})
    if any(map(any, fft_type or ())):
        raise ParameterError(f"fft_type is for the type {_STAGGERED}; {type} takes the whole exponential")
    return Translation("meson_channels", {"momenta": momenta, "site": source, "along": type[-1]})


KERNELS: dict[str, Adapter] = {"contract": _contract, "contract_ft": _contract_ft}
