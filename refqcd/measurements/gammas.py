"""Products of gamma matrices, by name."""

import functools
import re
from typing import Any

import numpy as np

from refqcd_backends import ParameterError

from ..algebra.gamma import GAMMA, GAMMA5

SIXTEEN = (
    *("1", "g5", "gx", "gy", "gz", "gt"),
    *("gxg5", "gyg5", "gzg5", "gtg5"),
    *("gxgy", "gxgz", "gxgt", "gygz", "gygt", "gzgt"),
)
"""A basis of the 4×4 matrices: scalar, pseudoscalar, vector, axial vector and tensor."""
_FACTORS = dict(zip("xyzt5", [*GAMMA, GAMMA5], strict=True))
_PREFIXES = {"": 1, "-": -1, "i": 1j, "-i": -1j}


def gamma_structure(gamma: Any) -> np.ndarray[Any, Any]:
    """Return the 4×4 matrix of "1", or of a product of gx, gy, gz, gt and g5 such as "gt g5". A matrix passes.

    A name may begin with -, i or -i.
    """
    if not isinstance(gamma, str):
        if np.shape(gamma) != (4, 4):
            raise ParameterError(f"a gamma structure is a name or a 4×4 matrix, not of the shape {np.shape(gamma)}")
        return np.asarray(gamma, complex)
    if not (match := re.fullmatch(r"(-?i?)(1|(?:[gγ][xyzt5])+)", re.sub(r"[\s*]", "", gamma.lower()))):
        raise ParameterError(f"a gamma structure is 1 or a product of gx, gy, gz, gt and g5, not {gamma!r}")
    factors = (_FACTORS[letter] for letter in match[2][1::2])
    return functools.reduce(np.matmul, factors, _PREFIXES[match[1]] * np.eye(4, dtype=complex))


def gamma_structures(gammas: Any) -> np.ndarray[Any, Any]:
    """Return the matrices of a list of gamma structures, as `[gamma, 4, 4]`."""
    if isinstance(gammas, str) or not len(gammas):
        raise ParameterError(f"give a list of one or more gamma structures, not {gammas!r}")
    return np.stack([gamma_structure(gamma) for gamma in gammas])
