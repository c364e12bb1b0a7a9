"""Faults that real lattice codes have had, planted in the code of other_code.py. docs/diagnosis.md lists them.

Each function computes a kernel, with the fault if `faulty` and without it otherwise.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import other_code as code
import seeded_cases as cases
from other_code import along_s, antiperiodic, by_slice, dag, dslash, on_parity, one_hop, wall_hop
from refqcd.catalogue.inputs import Lattice
from seeded_cases import Setup


@dataclass(frozen=True)
class Mutant:
    """`outcome` is "named" if the first cause is the fault, "located" if the text pins it down, or "caught"."""

    name: str
    setup: Setup
    compute: Callable
    outcome: str
    cause: str
    says: str
    precision: str = "double"


MUTANTS = []


def mutant(setup, outcome, cause, says, **details):
    def register(compute):
        MUTANTS.append(Mutant(compute.__name__, setup, compute, outcome, cause, says, **details))
        return compute

    return register


MASS, M5, B, C = 0.3, 1.4, 1.3, 1.1
T = wall_hop(4, MASS)
B_S, C_S = (np.array([complex(*pair) for pair in pairs]) for pairs in (cases.B5, cases.C5))
LONG_T, UNEQUAL = Lattice((4, 4, 4, 8)), Lattice((4, 4, 6, 4))


def blocks(b=B, c=C, m5=M5):
    """Return the diagonal block of the Möbius operator and the factor that acts before its hop."""
    factor = by_slice(b) + by_slice(c) @ T
    return (4 - m5) * factor + np.eye(16) - T, factor


def quda_schur(links, psi, dagger=False, sign=-1):
    """1 − A⁻¹K A⁻¹K on the even sites, or its adjoint."""
    diagonal, factor = blocks()
    inverse, u, even = np.linalg.inv(diagonal), antiperiodic(links), on_parity(psi, 0)
    result = even
    for _ in range(2):
        if dagger:
            result = along_s(dag(factor), dslash(u, along_s(dag(inverse), result), True)) / 2
        else:
            result = along_s(inverse, dslash(u, along_s(factor, result))) / 2
    return even + sign * result


@mutant(cases.MOBIUS.but(dagger=1), "named", "fifth-dimension", "wrong order")
def adjoint_keeps_the_order_of_its_factors(faulty, links, psi):
    diagonal, factor = blocks()
    u = antiperiodic(links)
    hop = dslash(u, along_s(dag(factor), psi), True) if faulty else along_s(dag(factor), dslash(u, psi, True))
    return (along_s(dag(diagonal), psi) - hop / 2) / (B * (4 - M5) + 1)


@mutant(cases.GRID_MOBIUS_DAG, "named", "fifth-dimension", "each hop has P₊ and P₋ exchanged")
def adjoint_uses_the_undaggered_factor(faulty, links, psi):
    factor = blocks()[1]
    wilson = (4 - M5) * psi - dslash(antiperiodic(links), psi, True) / 2
    return along_s(factor if faulty else dag(factor), wilson) + psi - along_s(dag(T), psi)


@mutant(cases.GRID_MOBIUS_DAG.but(b=list(B_S.real), c=list(C_S.real)), "named", "fifth-dimension", "output slice")
def adjoint_takes_c_at_the_output_slice(faulty, links, psi):
    c = by_slice(C_S.real)
    factor = by_slice(B_S.real) + (c @ dag(T) if faulty else dag(T) @ c)
    wilson = (4 - M5) * psi - dslash(antiperiodic(links), psi, True) / 2
    return along_s(factor, wilson) + psi - along_s(dag(T), psi)


_INVERSE = Setup(
    "refqcd", "fifth_dimension", "5", {"block": "diagonal_inverse", "mass": MASS, "m5": M5, "b": B, "c": C}
)


@mutant(_INVERSE.but(b=cases.B5, c=cases.C5, dagger=True), "named", "fifth-dimension", "its diagonal conjugated")
def daggered_inverse_does_not_conjugate_its_diagonal(faulty, psi):
    adjoint = dag(blocks(B_S, C_S)[0])
    if faulty:
        np.fill_diagonal(adjoint, adjoint.diagonal().conj())
    return along_s(np.linalg.inv(adjoint), psi)


@mutant(cases.XPAY, "named", "term", "term x is missing; the site term is extra, with the weight 1")
def xpay_adds_to_the_input(faulty, links, psi, x):
    return on_parity((psi if faulty else x) + 0.83 * dslash(antiperiodic(links), psi), 1)


@mutant(
    Setup("refqcd", "fifth_dimension", "55", {**_INVERSE.params, "xpay": True, "a": 0.43}),
    "named",
    "term",
    "the term x takes ψ from the same slice with the weight",
)
def inverse_runs_after_the_xpay(faulty, psi, x):
    inverse = np.linalg.inv(blocks()[0])
    return along_s(inverse, x + 0.43 * psi) if faulty else x + 0.43 * along_s(inverse, psi)


@mutant(Setup("quda", "matdagmat", "U5", cases.MOBIUS_PC.but(dagger=1).params), "named", "dagger", "it is M† M")
def normal_operator_ignores_the_dagger(faulty, links, psi):
    return quda_schur(links, quda_schur(links, psi, dagger=not faulty), dagger=faulty)


@mutant(cases.MOBIUS_PC, "named", "term", "psi + A⁻¹ K A⁻¹ K psi, where psi − A⁻¹ K A⁻¹ K psi belongs")
def schur_form_has_the_wrong_sign(faulty, links, psi):
    return quda_schur(links, psi, sign=1 if faulty else -1)


def inverse_by_powers(kappa, power=np.power):
    """(1 − κT)⁻¹ for a uniform κ, written with the κ of the output slice."""
    s, source = np.indices((4, 4))
    kappa = np.broadcast_to(kappa, 4)[:, None]
    halves = [
        power(kappa, distance % 4) * np.where(distance < 0, -MASS, 1) / (1 + MASS * kappa**4)
        for distance in (s - source, source - s)
    ]
    return np.kron(halves[0], code.P_PLUS) + np.kron(halves[1], code.P_MINUS)


def kappa_5(b, c):
    return -(c * (4 - M5) - 1) / (b * (4 - M5) + 1)


@mutant(cases.DSLASH5.but(type="M5_INV_MOBIUS"), "named", "non-finite", "NaN", precision="single")
def fast_power_of_a_negative_base(faulty, psi):
    power = (lambda base, exponent: np.exp2(exponent * np.log2(base))) if faulty else np.power
    return on_parity(along_s(inverse_by_powers(kappa_5(B, C), power), psi), 0)


@mutant(
    cases.DSLASH5.but(type="M5_INV_ZMOBIUS", b5=list(B_S.real), c5=list(C_S.real)),
    "located",
    "term",
    "this only locates the fault",
)
def inverse_assumes_uniform_coefficients(faulty, psi):
    kappa = kappa_5(B_S.real, C_S.real)
    inverse = inverse_by_powers(kappa) if faulty else np.linalg.inv(np.eye(16) - by_slice(kappa) @ T)
    return on_parity(along_s(inverse, psi), 0)


@mutant(Setup("quda", "domain_wall_4d", "U5", {"parity": 0, "t_boundary": -1}), "named", "parity", "for the odd sites")
def even_and_odd_mean_the_opposite(faulty, links, psi):
    return on_parity(dslash(antiperiodic(links), psi), int(faulty))


def grid_mobius(links, psi, m5=M5):
    diagonal, factor = blocks(m5=m5)
    return along_s(diagonal, psi) - dslash(antiperiodic(links), along_s(factor, psi)) / 2


@mutant(cases.GRID_MOBIUS, "named", "site-order", "right numbers in another order")
def slices_and_parities_are_nested_the_other_way(faulty, links, psi):
    out = grid_mobius(links, psi)
    halves = np.array([code.halve(out, parity) for parity in (0, 1)])
    read = halves.swapaxes(0, 1).reshape(halves.shape) if faulty else halves
    return code.unhalve(read[0], 0) + code.unhalve(read[1], 1)


@mutant(cases.GRID_MOBIUS, "named", "parameter", "M5 is -1.4, not 1.4")
def m5_has_the_other_sign(faulty, links, psi):
    return grid_mobius(links, psi, -M5 if faulty else M5)


def even_dslash(links, psi, hop):
    return on_parity(dslash(antiperiodic(links), psi, hop=hop), 0)


@mutant(cases.DSLASH.but(lattice=UNEQUAL), "named", "halo", "x = 0, 3")
def face_is_decoded_with_the_wrong_extent(faulty, links, psi):
    def neighbours(field, mu, step):
        moved = code.fetch(field, mu, step)
        if mu == 0:
            nt, nz, ny = field.shape[:3]
            face = np.arange(nt * nz * ny)
            y, z, t = face % ny, face // (nz if faulty else ny) % nz, face // (ny * nz)
            edge = -1 if step > 0 else 0
            moved[:, :, :, edge] = moved[t, z, y, edge].reshape(nt, nz, ny, 4, 3)
        return moved

    return even_dslash(links, psi, lambda *arguments: one_hop(*arguments, neighbours))


@mutant(
    cases.DHOP.but(lattice=LONG_T),
    "named",
    "halo",
    "−0.5 − 0.5·γt, not −0.5 + 0.5·γt on the slices t = 3, 7",
)
def halo_keeps_the_old_projector(faulty, links, psi):
    def hop(u, field, mu, step, sign):
        through_halo = faulty and mu == 3 and code.leaves_block(field, mu, step, ranks=2)
        return np.where(through_halo, one_hop(u, field, mu, step, -sign), one_hop(u, field, mu, step, sign))

    return -dslash(antiperiodic(links), psi, hop=hop) / 2


@mutant(cases.DSLASH.but(lattice=Lattice((8, 4, 4, 4))), "named", "halo", "2×1×1×1")
def checkerboarded_shift_stays_on_its_rank(faulty, links, psi):
    def neighbours(field, mu, step):
        stays = faulty and mu == 0 and code.leaves_block(field, 0, step, ranks=2)
        return np.where(stays, code.fetch(field, mu, -3 * step), code.fetch(field, mu, step))

    return even_dslash(links, psi, lambda *arguments: one_hop(*arguments, neighbours))


@mutant(
    cases.DSLASH.but(lattice=Lattice((4, 4, 8, 4))), "named", "halo", "backward z hop is missing on the slices z = 0, 4"
)
def halo_kernel_is_never_launched(faulty, links, psi):
    def hop(u, field, mu, step, sign):
        skipped = faulty and mu == 2 and code.leaves_block(field, mu, step, ranks=2)
        return np.where(skipped, 0, one_hop(u, field, mu, step, sign))

    return even_dslash(links, psi, hop)


_HISQ = Setup("quda", "dslash", "U1", {"action": "hisq", "t_boundary": -1}, LONG_T)


@mutant(_HISQ, "named", "halo", "t = 0, 1, 2, 5, 6, 7")
def halo_of_depth_one_serves_a_hop_of_three(faulty, links, v):
    made = Setup("quda", "hisq_links", "U", {"t_boundary": -1}).outputs(links)

    def keep(mu, step):
        return ~code.leaves_block(v, mu, step, ranks=1) if faulty and mu == 3 and abs(step) == 3 else 1

    return code.staggered_hop(made["fat"], v, made["long"], keep)


@mutant(cases.DSLASH.but(parity=1), "named", "parity", "indexed as if the odd sites were the even ones")
def half_volume_field_is_given_the_wrong_parity(faulty, links, psi):
    believed = 0 if faulty else 1
    source = code.unhalve(code.halve(psi, 0), 1 - believed)
    return code.unhalve(code.halve(dslash(antiperiodic(links), source), believed), 1)


@mutant(cases.STAGGERED_MAT, "named", "parameter", "mass is 0, not 0.05")
def mass_multiplies_a_temporary(faulty, links, v):
    temporary = np.zeros_like(v)
    hopped = code.staggered_hop(code.with_staggered_phases(links, code.milc_exponents), v)
    return 2 * 0.05 * (temporary if faulty else v) - hopped


_COPY = {"direction": "extract", "small_dims": [4, 2, 2, 2], "offset": [4, 0, 2, 0], "parity": 0}


@mutant(Setup("quda", "copy_offset", "4", _COPY, Lattice((8, 4, 4, 4))), "named", "parameter", "offset is [2, 0, 2, 0]")
def copy_offset_uses_the_halved_extent(faulty, big):
    start = (4 // 2 if faulty else 4) // 2
    return code.unhalve(code.halve(big, 0)[:2, 2:4, :2, start : start + 2], 0)


@mutant(cases.DSLASH, "caught", "unexplained", "")
def direction_offset_is_not_in_bytes(faulty, links, psi):
    sites = np.ascontiguousarray(np.moveaxis(antiperiodic(links), 0, 4)).view(float).reshape(-1, 72)
    starts = [18 * mu // 8 if faulty else 18 * mu for mu in range(4)]
    read = np.array([sites[:, start : start + 18].copy().view(complex).reshape(links.shape[1:]) for start in starts])
    return on_parity(dslash(read, psi), 0)


@mutant(cases.DSLASH.but(lattice=LONG_T), "named", "halo", "forward t hop has the opposite sign on the slice t = 3")
def every_rank_applies_the_antiperiodic_sign(faulty, links, psi):
    return on_parity(dslash(antiperiodic(links, block=4 if faulty else None), psi), 0)


@mutant(cases.DSLASH, "named", "halo", "forward t hop has a slip in its colour indices")
def third_row_is_rebuilt_without_the_boundary_sign(faulty, links, psi):
    u = antiperiodic(links)
    sign = 1 if faulty else antiperiodic(np.ones_like(links))[..., 0, :]
    u[..., 2, :] = sign * np.cross(u[..., 0, :], u[..., 1, :]).conj()
    return on_parity(dslash(u, psi), 0)


@mutant(cases.WILSON, "named", "boundary", "in t is 1 (periodic)")
def boundary_is_always_periodic(faulty, links, psi):
    return psi - 0.12 * dslash(links if faulty else antiperiodic(links), psi)


@mutant(cases.STAGGERED_MAT, "named", "parameter", "phases is")
def staggered_phases_are_another_codes(faulty, links, v):
    exponents = (lambda x, y, z, t: (0 * x, x, x + y, x + y + z)) if faulty else code.milc_exponents
    return 2 * 0.05 * v - code.staggered_hop(code.with_staggered_phases(links, exponents), v)


@mutant(cases.TWISTED, "named", "parameter", "mu is -0.1, not 0.1")
def gamma5_has_the_other_sign(faulty, links, psi):
    x, y, z, t = code.GAMMA
    gamma5 = t @ x @ y @ z if faulty else x @ y @ z @ t
    return psi + 2j * 0.12 * 0.1 * gamma5 @ psi - 0.12 * dslash(antiperiodic(links), psi)


_SPATIAL = Setup("grid", "stout", "U", {"rho": 0.1, "steps": 1, "directions": [0, 1, 2]})


@mutant(_SPATIAL, "named", "term", "in the t links, the z link of links is extra")
def spatial_stout_copies_z_links_to_t(faulty, links):
    smeared = code.stout(links, 0.1, range(3), range(3))
    smeared[3] = links[2 if faulty else 3]
    return smeared


@mutant(cases.STOUT.but(dir_ignore=3), "named", "term", "each staple with μν = xt, yt and zt is extra")
def spatial_stout_sums_time_staples(faulty, links):
    return code.stout(links, 0.1, range(3), range(4 if faulty else 3))


@mutant(cases.STOUT, "named", "parameter", "rho is -0.1, not 0.1")
def rho_has_the_other_sign(faulty, links):
    return code.stout(links, -0.1 if faulty else 0.1)


@mutant(cases.STOUT, "named", "term", "another function of it stands for its exponential")
def acos_calls_cos(faulty, links):
    return code.stout(links, 0.1, exp=lambda q: code.exp_by_cayley_hamilton(q, np.cos if faulty else np.arccos))


@mutant(cases.STOUT, "named", "precision", "single precision")
def exponential_runs_in_float(faulty, links):
    return code.stout(links, 0.1, exp=lambda q: code.exp_by_eigenvalues(q.astype(np.complex64) if faulty else q))


@mutant(cases.STOUT.but(rho=0.0), "named", "non-finite", "NaN")
def exponential_has_no_guard_at_zero(faulty, links):
    return code.stout(links, 0.0, exp=code.exp_by_cayley_hamilton if faulty else code.exp_by_eigenvalues)


@mutant(Setup("refqcd", "topological_charge", "U", {"traceless": True}), "named", "parameter", "traceless is False")
def field_strength_keeps_its_trace(faulty, links):
    def f(mu, nu):
        strength = code.field_strength(links, mu, nu)
        return strength if faulty else code.without_trace(strength)

    products = f(0, 1) @ f(2, 3) - f(0, 2) @ f(1, 3) + f(1, 2) @ f(0, 3)
    return np.array(-np.einsum("...aa->...", products).real.sum() / (4 * np.pi**2))


_UPDATE = Setup("quda", "blas.caxpbypzYmbwcDotProductUYNormY", "11111", cases.CAXPBY.params)
_A, _B = 0.7 - 0.4j, -1.3 + 0.6j


@mutant(_UPDATE, "located", "unexplained", "only [0] and [1] are wrong")
def odd_half_of_a_sum_reads_the_even_half(faulty, x, y, z, w, v):
    new = y - _B * w
    dot = sum(np.vdot(code.halve(v, 0 if faulty else parity), code.halve(new, parity)) for parity in (0, 1))
    return {"y": new, "z": z + _A * x + _B * y, "result": np.array([dot.real, dot.imag, np.vdot(new, new).real])}


@mutant(
    Setup("quda", "blas.axpbyz", "111", {"a": 0.7, "b": -1.3}),
    "named",
    "term",
    "y is missing; the term z is extra, with the weight −1.3",
)
def update_loads_the_wrong_operand(faulty, x, y, z):
    return {"z": 0.7 * x - 1.3 * (z if faulty else y)}


@mutant(Setup("quda", "blas.cDotProduct", "11", {}), "named", "conjugated", "complex conjugate")
def inner_product_conjugates_the_wrong_argument(faulty, x, y):
    dot = np.vdot(y, x) if faulty else np.vdot(x, y)
    return {"result": np.array([dot.real, dot.imag])}
