"""The generators of SU(N), and its adjoint and two-index representations. The bases are those of HiRep."""

import functools
import itertools
import math
from typing import Any

import numpy as np

from refqcd_backends import Array, FieldError, constant, full_precision_products, kernel, namespace
from refqcd_backends.differentiation import derivatives

from ..lattice.groups import ADJOINT, ANTISYMMETRIC, FUNDAMENTAL, Group
from .blas import scale


def generators(colours: int, representation: str = FUNDAMENTAL) -> np.ndarray[Any, Any]:
    """Return the N² − 1 Hermitian generators T_A of SU(N) in a representation, as `[A, a, b]`.

    With E_ab for the matrix whose only element is a 1 in row a and column b, the fundamental one of the index
    A = N a + b − 1 is i(E_ab − E_ba)/2 for a < b, (E_ab + E_ba)/2 for a > b, and
    (E_00 + … + E_{a−1,a−1} − a E_aa)/√(2a(a + 1)) for a = b. So tr T_A T_B = δ_AB/2. In the other representations
    R(exp iθT_A) = exp iθT_A holds, with the R of `represent`.
    """
    group = Group(colours, representation)
    fundamental, basis = _fundamental_generators(group.colours), _basis(group)
    if group.is_fundamental:
        return fundamental
    each = fundamental[:, None]
    moved = each @ basis + basis @ (-each if group.representation == ADJOINT else each.mT)
    return np.asarray(np.tensordot(moved, basis.conj(), ((2, 3), (1, 2))).mT)


def _fundamental_generators(n: int) -> np.ndarray[Any, Any]:
    matrices = np.zeros((n, n, n, n), complex)
    for a, b in itertools.combinations(range(n), 2):
        matrices[a, b, a, b], matrices[a, b, b, a] = 0.5j, -0.5j
        matrices[b, a, a, b] = matrices[b, a, b, a] = 0.5
    for a in range(1, n):
        matrices[a, a] = np.diag([1] * a + [-a] + [0] * (n - a - 1)) / math.sqrt(2 * a * (a + 1))
    return matrices.reshape(-1, n, n)[1:]


@functools.cache
def _basis(group: Group) -> np.ndarray[Any, Any]:
    """The orthonormal N×N matrices e_A that span the adjoint or a two-index representation."""
    n, is_odd = group.colours, group.representation == ANTISYMMETRIC
    if group.representation == ADJOINT:
        return np.asarray(math.sqrt(2) * _fundamental_generators(n))
    units = np.eye(n * n).reshape(n, n, n, n)[np.tril_indices(n, -is_odd)]
    pairs = units - units.mT if is_odd else units + units.mT
    return np.asarray(pairs / np.linalg.norm(pairs, axis=(1, 2), keepdims=True))


def represent(matrices: Array, representation: str) -> Array:
    """Return R(U) for a field of SU(N) matrices `[..., t, z, y, x, N, N]`, such as links.

    The "adjoint" is the real matrix R_AB = 2 tr(T_A U T_B U†), with the `generators` T. The "symmetric" and the
    "antisymmetric" one are R_AB = tr(e_A† U e_B Uᵀ), where e is (E_ab ± E_ba)/√2 for a > b, or E_aa, and A counts the
    pairs (a, b) with b fastest. The "fundamental" one is U.
    """
    group = _group_of(matrices, representation)
    if group.is_fundamental:
        return matrices
    return _singlet(matrices, group) if group.dimension == 1 else _represent(matrices, group)


# It is det U, which is constant in the group. Differentiating that would leave a force of rounding errors.
@derivatives(lambda _gradient, _result, matrices, _group: scale(0.0, matrices))
def _singlet(matrices: Array, group: Group) -> Array:
    return _represent(matrices, group)


@kernel
def _represent(matrices: Array, group: Group) -> Array:
    xp, n = namespace(matrices), group.colours
    other = xp.conj(matrices) if group.is_real else matrices
    product = matrices[..., :, None, :, None] * other[..., None, :, None, :]
    basis = _basis(group).reshape(-1, n * n).astype(complex)
    with full_precision_products(matrices):
        right = xp.reshape(product, (*matrices.shape[:-2], n * n, n * n)) @ constant(basis.T, matrices)
        represented = constant(basis.conj(), matrices) @ right
    return xp.real(represented) if group.is_real else represented


def _group_of(matrices: Array, representation: str) -> Group:
    shape = tuple(getattr(matrices, "shape", ()))
    if len(shape) < 6 or shape[-1] != shape[-2] or not namespace(matrices).isdtype(matrices.dtype, "complex floating"):
        raise FieldError(f"only complex matrices [..., t, z, y, x, N, N] can be represented, and these have {shape}")
    return Group(shape[-1], representation)
