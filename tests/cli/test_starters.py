"""The starter programs compile without warnings, fail as they come, and pass once the kernel is filled in."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from refqcd.catalogue import CATALOGUE
from refqcd.validation import check_folder, evaluate, export

WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
COMPILERS = {
    "C": ["cc", "-std=c99", *WARNINGS, "starter.c"],
    "C++": ["c++", "-x", "c++", *WARNINGS, "starter.c"],
    "Fortran": ["gfortran", "-std=f2018", "-fcheck=bounds,pointer", *WARNINGS, "refqcd.f90", "starter.f90"],
}
SMALL = (4, 2, 2, 4)

STAGGERED_HOP = {
    "C": """
    const int *L = k->opened->extents;
    const int stride[5] = {1, L[0], L[0] * L[1], L[0] * L[1] * L[2], L[0] * L[1] * L[2] * L[3]};
    const double _Complex *u = (void *)k->links, *psi = (void *)k->psi, *x = (void *)k->x;
    const double _Complex *phase = (void *)k->boundary, *a = (const void *)&k->a;
    double _Complex *out = (void *)k->out;
    for (int site = 0; site < stride[4]; site++) for (int i = 0; i < 3; i++) {
        double _Complex sum = 0;
        int before = 0;
        for (int n = 0; n < 4; n++) {
            const int mu = strcmp(k->phases, "milc") ? n : (n + 3) % 4, at = site / stride[mu] % L[mu];
            const int ahead = site + ((at + 1) % L[mu] - at) * stride[mu];
            const int behind = site + ((at + L[mu] - 1) % L[mu] - at) * stride[mu];
            for (int j = 0; j < 3; j++) sum += (before % 2 != k->dagger ? -1 : 1) * (
                (at == L[mu] - 1 ? phase[mu] : 1) * u[9 * (mu * stride[4] + site) + 3 * i + j] * psi[3 * ahead + j] -
                conj((at ? 1 : phase[mu]) * u[9 * (mu * stride[4] + behind) + 3 * j + i]) * psi[3 * behind + j]);
            before += at;
        }
        out[3 * site + i] = k->parity == 1 - before % 2 ? 0 : *a * sum + (k->xpay ? x[3 * site + i] : 0);
    }""",
    "Fortran": """
    complex(real64), allocatable :: u(:, :, :, :), psi(:, :)
    complex(real64) :: total(3), forward, backward
    integer :: site, n, mu, at, before, stride, volume, length, ahead, behind
    volume = product(k%opened%extents)
    allocate (u, source=reshape(k%links, [3, 3, volume, 4]))
    allocate (psi, source=reshape(k%psi, [3, volume]))
    do site = 1, volume
        total = 0
        before = 0
        do n = 1, 4
            mu = merge(mod(n + 2, 4) + 1, n, k%phases == 'milc')
            length = k%opened%extents(mu)
            stride = product(k%opened%extents(:mu - 1))
            at = mod((site - 1)/stride, length)
            ahead = site + (modulo(at + 1, length) - at)*stride
            behind = site + (modulo(at - 1, length) - at)*stride
            forward = merge(k%boundary(mu), (1.0_real64, 0.0_real64), at == length - 1)
            backward = merge(k%boundary(mu), (1.0_real64, 0.0_real64), at == 0)
            total = total + (-1)**(before + k%dagger)*(forward*matmul(psi(:, ahead), u(:, :, site, mu)) &
                - matmul(conjg(backward*u(:, :, behind, mu)), psi(:, behind)))
            before = before + at
        end do
        total = k%a*total
        if (k%xpay == 1) total = total + k%x(3*site - 2:3*site)
        if (k%parity == 1 - mod(before, 2)) total = 0
        k%out(3*site - 2:3*site) = total
    end do""",
}
AXPY_NORM = {
    "C": """
    const int *L = k->opened->extents;
    k->result[0] = 0;
    for (int n = 0; n < 24 * L[0] * L[1] * L[2] * L[3]; n++) {
        k->y_out[n] = k->y[n] + (float)k->a.re * k->x[n];
        k->result[0] += (double)k->y_out[n] * k->y_out[n];
    }""",
    "Fortran": """
    k%y_out = k%y + real(k%a, real32)*k%x
    k%result = sum(abs(cmplx(k%y_out, kind=real64))**2)""",
}
MODULE_USER = """
program user
    use, intrinsic :: iso_c_binding
    use refqcd
    implicit none
    type(refqcd_case) :: c
    integer(c_int16_t) :: numbers(24, 16)
    real(c_float) :: norms(16)
    integer :: rank, table(16)
    call refqcd_open(c, '../my cases', 'blas.axy')
    do rank = 0, c%rank_grid(4) - 1
        c%rank = rank
        call refqcd_read(c, 'x', numbers, c_sizeof(numbers) - command_argument_count())
        call refqcd_read(c, 'x', norms, c_sizeof(norms), part='.norm')
        call refqcd_write(c, 'y', numbers, c_sizeof(numbers))
        call refqcd_write(c, 'y', norms*real(refqcd_real(c, 'a'), c_float), c_sizeof(norms), part='.norm')
    end do
    call refqcd_read_site_table(c, table)
    call refqcd_open(c, '../my cases', 'mobius')
    print *, c%ls, c%extents(4), refqcd_real(c, 'c', 2), aimag(refqcd_complex(c, 'b', 2)), refqcd_int(c, 'parity')
    print *, table
end program
"""


@pytest.fixture(params=["C", "Fortran"])
def language(request):
    if not shutil.which(COMPILERS[request.param][0]):
        pytest.skip(f"there is no {COMPILERS[request.param][0]}")
    return request.param


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my cases"


def compile_starter(language, folder):
    run = subprocess.run([*COMPILERS[language], "-o", "starter", "-lm"], cwd=folder, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")


def run_starter(folder):
    return subprocess.run([folder / "starter", folder], capture_output=True, text=True)


def fill_in(language, folder, kernel):
    path = folder / COMPILERS[language][-1]
    text, count = re.subn(".*is not written yet.*", lambda _: kernel[language], path.read_text(encoding="utf-8"))
    assert count == 1
    path.write_text(text.replace("#include", "#include <complex.h>\n#include"), encoding="utf-8")
    compile_starter(language, folder)


def test_a_filled_starter_passes_and_is_kept_for_the_variants_of_a_later_export(language, folder, caplog):
    export("staggered_hop", folder, extents=SMALL)
    fill_in(language, folder, STAGGERED_HOP)
    assert run_starter(folder).returncode == 0
    assert check_folder(folder).passed
    edited = (folder / COMPILERS[language][-1]).read_bytes()
    names = export("staggered_hop", folder, extents=(2, 4, 6, 4), variants=True, overwrite=True)
    assert (folder / COMPILERS[language][-1]).read_bytes() == edited
    assert caplog.text.count("has been edited, and is kept") == 1
    assert run_starter(folder).returncode == 0
    assert [result.status for result in check_folder(folder).results] == ["pass"] * len(names)


def test_a_starter_handles_ranks_reductions_and_the_other_byte_order(language, folder):
    parts = {"type": "float32", "ranks": (2, 1, 1, 2), "byte_order": "big"}
    export("blas.axpyNorm", folder, override=parts, extents=SMALL)
    fill_in(language, folder, AXPY_NORM)
    assert run_starter(folder).returncode == 0
    assert check_folder(folder).passed
    export("blas.axpyNorm", folder, extents=SMALL, overwrite=True)
    run = run_starter(folder)
    assert (run.returncode, "made for another stored type" in run.stderr) == (2, True)


@pytest.mark.parametrize("language", list(COMPILERS), indirect=True)
@pytest.mark.parametrize(
    ("kernels", "options"),
    [
        (["hisq_links", "topological_charge", "gather", "gamma_matrices", "blas.xmyNorm"], {}),
        (
            ["mobius", "prepared_clover_hop"],
            {"override": {"type": "fixed16", "ranks": (1, 1, 1, 2)}, "rhs": 3, "ls": 2},
        ),
    ],
    ids=["all kinds of output", "norms, ranks and stages"],
)
@pytest.mark.usefixtures("verdicts_only")
def test_an_unfilled_starter_writes_outputs_of_the_right_size_that_fail(language, folder, tmp_path, kernels, options):
    export(kernels, folder, extents=(4, 4, 2, 4), **options)
    compile_starter(language, folder)
    assert run_starter(folder).returncode == 0
    evaluate(folder, tmp_path / "right", only=kernels)
    sizes = [{path.name: path.stat().st_size for path in own.glob("*.bin")} for own in (folder, tmp_path / "right")]
    assert sizes[0] == {name: size for name, size in sizes[1].items() if not name.startswith("mobius-")}
    statuses = {result.case: result.status for result in check_folder(folder).results}
    assert statuses == {name: "fail" if name in kernels else "skip" for name in statuses}


def test_a_users_names_and_formula_do_not_become_code(language, folder, monkeypatch):
    wilson = CATALOGUE["wilson_hop"]
    names = {"long": "a", "Long": "a", "opened": "a", "out": "a", "é": "a", "n" * 80: "a"}
    mine = replace(
        wilson,
        name="2.my_hop",
        formula="*/ oops /* ??/\n#error {{ 1 }} \\",
        function=lambda links, psi, **_: psi,
        inputs={"links": wilson.inputs["links"], "psi": wilson.inputs["psi"]},
        parameters={name: wilson.parameters[like] for name, like in names.items()},
        settings=dict.fromkeys(names, CATALOGUE["stout"].settings["rho"]),
        normalisation=CATALOGUE["stout"].normalisation,
        flips_parity=None,
    )
    monkeypatch.setitem(CATALOGUE, mine.name, mine)
    export(mine.name, folder, extents=SMALL)
    compile_starter(language, folder)
    assert run_starter(folder).stderr == "2.my_hop: compute_v2_my_hop is not written yet\n"


def test_only_an_untouched_starter_is_replaced(folder):
    folder.mkdir()
    (folder / "starter.c").write_text("/* Mine. */\n")
    for kernel, overwrite in (("wilson_hop", False), ("plaquette", True)):
        export(kernel, folder, extents=SMALL, overwrite=overwrite)
        assert (folder / "starter.c").read_text() == "/* Mine. */\n"
        assert f"compute_{kernel}" in (folder / "starter.f90").read_text(encoding="utf-8")


def test_a_case_with_more_arrays_than_the_header_can_hold_has_no_starter(folder, caplog):
    export("geometry", folder, params={"ranks": 128}, extents=(8, 8, 8, 8))
    assert "too many arrays" in caplog.text
    assert not (folder / "starter.c").exists()
    assert (folder / "cases/geometry.txt").stat().st_size < 1000


@pytest.mark.parametrize("language", ["Fortran"], indirect=True)
def test_the_module_handles_ranks_norms_site_tables_and_parameters(language, folder):
    table = np.random.default_rng(0).permutation(16).tolist()
    parts = {"type": "fixed16", "ranks": (1, 1, 1, 2), "site_table": table}
    params = {"a": 2, "b": [[1, 0], [1.5, -0.25]], "c": 0.5}
    export(["blas.axy", "mobius"], folder, override=parts, params=params, extents=(2, 2, 2, 4), ls=2, stages=False)
    (folder / "starter.f90").write_text(MODULE_USER)
    compile_starter(language, folder)
    printed = subprocess.check_output("./starter", cwd=folder, text=True)
    assert list(map(float, printed.split())) == [2, 4, 0.5, -0.25, -1, *table]
    assert check_folder(folder, only=["blas"]).passed
    too_small = subprocess.run(["./starter", "short"], cwd=folder, capture_output=True, text=True)
    assert (too_small.returncode, "larger than the buffer" in too_small.stderr) == (2, True)


def test_lists_of_gamma_pairs_and_of_momenta_arrive_row_after_row(language, folder):
    params = {"pairs": [("gx", "1"), ("gt g5", "gy")], "momenta": [(1, 0, 0), (0, 2, -1)]}
    export("meson_contraction", folder, extents=(2, 2, 2, 2), params=params)
    printing = {
        "C": 'printf("%d %s %s %d %d", k->pairs_length, k->pairs[1], k->pairs[2], k->momenta_length, k->momenta[5]);',
        "Fortran": "print *, size(k%pairs), trim(k%pairs(2)), ' ', trim(k%pairs(3)), size(k%momenta), k%momenta(6)",
    }
    fill_in(language, folder, printing)
    assert run_starter(folder).stdout.split()[:5] == ["4", "1", "gtg5", "6", "-1"]
