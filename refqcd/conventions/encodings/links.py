"""Links as QUDA keeps them: with the time sign and the anisotropy in them, and as 18, 12 or 8 reals."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refqcd_backends import FieldError, Region

from ...algebra.polar import project_su3
from .packing import LARGEST_LOSS, Packing, check_su3

_SMALLEST_DIVISOR = 1e-12
_ROUNDINGS = 2
"""How many rounding errors a sum of squares such as 1 − |b1|² − |b2|² may have."""
_STORED = {
    18: "",
    12: "Of a link's rows a, b and c, only a and b are stored; c = u·conj(a × b).",
    8: "With the rows a, b and c, a link is stored as arg(b0)/π, arg(−c0)/π, and b1, b2 and a0 as (re, im). With "
    "n = |b1|² + |b2|²: |b0|² = 1/u² − n, |c0|² = n − |a0|², a1 = (conj(c0 b2)/u − conj(b0) a0 b1)/n, "
    "a2 = −(conj(c0 b1)/u + conj(b0) a0 b2)/n, and c = u·conj(a × b).",
}


@dataclass(frozen=True)
class StoredLinks(Packing):
    """Stored links are SU(3) matrices over a real u: the anisotropy in space, and `time_sign` on the last t links."""

    reals: int
    time_sign: int
    anisotropy: float
    are_prepared: bool
    """Whether the field has been divided by u already. Plain links are divided when they are stored."""
    origin: tuple[int, ...] = (0, 0, 0, 0)
    """The first site (x, y, z, t), if the field is a box of a larger one."""
    has_last_slice: bool = True

    @property
    def is_real(self) -> bool:
        return self.reals == 8

    @property
    def description(self) -> str:
        divisors = (
            f"A stored link is U/u, where u is {self.anisotropy:g} for x, y and z, {self.time_sign} for t on the last "
            "slice, and otherwise 1. The formulas' U lacks this factor, unless the kernel takes prepared links."
        )
        held = "**So, unlike U, the stored links hold a time boundary of −1 already.**" * (self.time_sign < 0)
        return " ".join(filter(None, (divisors, held, _STORED[self.reals])))

    def packed_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        if self.reals == 18:
            return shape
        check_su3(f"link_reals={self.reals}", shape, 3, "link_reals=18, which stores whole matrices of any size")
        return (*shape[:-2], *{12: (2, 3), 8: (8, 1)}[self.reals])

    def within(self, region: Region, extents: tuple[int, ...]) -> Packing:
        origin = tuple(span.start for span in reversed(region))
        return replace(self, origin=origin, has_last_slice=region[0].stop == extents[3])

    def _divisors(self, field: NDArray[Any]) -> NDArray[Any]:
        divisors = np.ones((4, field.shape[1], 1, 1, 1, 1, 1))
        divisors[:3], divisors[3, -1] = self.anisotropy, self.time_sign if self.has_last_slice else 1
        return divisors

    def _plain(self, field: NDArray[Any]) -> NDArray[Any]:
        return field * self._divisors(field) if self.are_prepared else field

    def pack(self, field: NDArray[Any]) -> NDArray[Any]:
        divisors = self._divisors(field)
        links = field if self.are_prepared else field.real / divisors + 1j * (field.imag / divisors)
        if self.reals != 8:
            return links[..., : self.packed_shape(links.shape)[-2], :]
        angles = np.angle(np.stack([links[..., 1, 0], -links[..., 2, 0]], axis=-1)) / np.pi
        elements = np.stack([links[..., 1, 1], links[..., 1, 2], links[..., 0, 0]], axis=-1)
        return np.concatenate([angles, elements.view(float)], axis=-1)[..., None]

    def unpack(self, packed: NDArray[Any]) -> NDArray[Any]:
        divisors = self._divisors(packed)
        links = _two_rows(packed[..., 0], divisors[..., 0, 0]) if self.reals == 8 else packed
        if self.reals != 18:
            links = np.concatenate([links, divisors * _third_row(links)], axis=-2)
        return links if self.are_prepared else links * divisors

    def check(self, field: NDArray[Any]) -> None:
        if self.reals == 18:
            return
        self.packed_shape(field.shape)
        links = self._plain(field)
        lengths, last = links @ links.conj().mT - np.eye(3), links[..., 2:, :] - _third_row(links)
        defects = np.maximum(np.abs(lengths).max(axis=(-2, -1)), np.abs(last).max(axis=(-2, -1)))
        if defects.max() > LARGEST_LOSS:
            factors = (
                f", but for link_time_sign={self.time_sign} and link_anisotropy={self.anisotropy:g}" * self.are_prepared
            )
            raise FieldError(
                f"link_reals={self.reals} holds SU(3) matrices only{factors}, and "
                f"{_link_at(defects.argmax(), field, self.origin)} "
                f"is {defects.max():.1e} away from one. Fat and long links, and those with other phases in them, need "
                "link_reals=18"
            )
        if self.reals == 8 and (divisor := _squares(links[..., 1, 1:]).sum(axis=-1)).min() < _SMALLEST_DIVISOR:
            raise FieldError(
                f"link_reals=8 cannot hold {_link_at(divisor.argmin(), field, self.origin)}: rebuilding divides "
                "by |U11|² + |U12|², which is zero there; set link_reals=12"
            )

    def suited(self, field: NDArray[Any]) -> NDArray[Any]:
        if self.packed_shape(field.shape) == field.shape and field.shape[-1] != 3:
            return field
        return np.asarray(project_su3(field) / (self._divisors(field) if self.are_prepared else 1))

    def rebuilding_error(self, field: NDArray[Any], rounding: float) -> float:
        """|b0| and |c0| are square roots of differences, which lose up to half the digits where they are small."""
        if self.reals != 8:
            return 0.0
        squares, slip = _squares(self._plain(field)[..., 1:, 0]), _ROUNDINGS * rounding
        roots = np.minimum(np.sqrt(slip), slip / (np.sqrt(squares) + np.sqrt(np.abs(squares - slip))))
        return float((roots.sum(axis=-1) / np.sqrt(np.maximum(1 - squares[..., 0], _SMALLEST_DIVISOR))).max())


def _squares(numbers: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(numbers.real**2 + numbers.imag**2)


def _third_row(links: NDArray[Any]) -> NDArray[Any]:
    return np.cross(links[..., :1, :], links[..., 1:2, :]).conj()


def _two_rows(reals: NDArray[Any], u: NDArray[Any]) -> NDArray[Any]:
    """Rebuild the rows a and b from 8 reals. Rounding may have made a squared length negative."""
    b1, b2, a0 = np.moveaxis(np.ascontiguousarray(reals[..., 2:]).view(complex), -1, 0)
    n = _squares(b1) + _squares(b2)
    b0 = np.sqrt(np.maximum(u**-2 - n, 0)) * np.exp(1j * np.pi * reals[..., 0])
    c0 = -np.sqrt(np.maximum(u**-2 - _squares(a0) - _squares(b0), 0)) * np.exp(1j * np.pi * reals[..., 1])
    a1 = ((c0 * b2).conj() / u - b0.conj() * a0 * b1) / n
    a2 = -((c0 * b1).conj() / u + b0.conj() * a0 * b2) / n
    return np.stack([a0, a1, a2, b0, b1, b2], axis=-1).reshape(*n.shape, 2, 3)


def _link_at(index: Any, field: NDArray[Any], origin: tuple[int, ...]) -> str:
    mu, *site = map(int, np.unravel_index(index, field.shape[:-2]))
    return f"the {'xyzt'[mu]} link at (x, y, z, t) = {tuple(np.add(origin, site[::-1]).tolist())}"
