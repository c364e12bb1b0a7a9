"""C, C++ and Fortran generate what Python does, whatever the compiler does to their arithmetic."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from compiling import CPP, FORTRAN, C, built
from refqcd.generator import GeneratedField
from refqcd.generator.recipes import RECIPES
from refqcd.validation.exporting.libraries import packaged

IN_C = """
#include "refqcd.h"
int main(void) {
    refqcd_case c;
    char name[32];
    int x[4];
    double reals[REFQCD_MOST_REALS];
    FILE *file = fopen("values", "wb");
    refqcd_open(&c, ".", "case");
    while (scanf("%31s %d %d %d %d", name, x, x + 1, x + 2, x + 3) == 5) {
        const refqcd_field f = refqcd_generated(&c, name);
        for (int slot = 0; slot < f.slots; slot++) {
            refqcd_generate(&f, x, slot, reals);
            fwrite(reals, sizeof(double), (size_t)f.reals, file);
        }
    }
    fclose(file);
    return refqcd_generator_failures();
}
"""
IN_FORTRAN = """
program values
    use refqcd
    use refqcd_generator
    use refqcd_sampled
    implicit none
    type(refqcd_case) :: c
    type(refqcd_field) :: f
    character(32) :: name
    double precision :: reals(72)
    integer :: x(4), slot, unit, status
    open (newunit=unit, file='values', access='stream', status='replace')
    call refqcd_open(c, '.', 'case')
    do
        read (*, *, iostat=status) name, x
        if (status /= 0) exit
        f = refqcd_generated(c, trim(name))
        do slot = 0, f%slots - 1
            call refqcd_generate(f, x, slot, reals)
            write (unit) reals(:f%reals)
        end do
    end do
    close (unit)
    if (refqcd_generator_failures() /= 0) stop 1
end program
"""
RECKLESS = ["-O3", "-ffast-math", "-march=native"]
BUILDS = {
    "C": ([*C, "-ffp-contract=off", "-Wconversion"], IN_C),
    "C++ with fast math": ([*CPP, *RECKLESS], IN_C),
    "Fortran": (FORTRAN, IN_FORTRAN),
    "Fortran with fast math": (["gfortran", *RECKLESS, "refqcd.f90"], IN_FORTRAN),
}
EXTENTS, SEED = (384, 256, 320, 1024), 2**63 - 25
KINDS = {
    "staggered": {},
    "spinor5": {"ls": 3, "right_hand_sides": 2},
    "links": {},
    "prepared_links": {},
    "algebra": {},
    "clover": {},
}
FIELDS = {
    kind: GeneratedField(kind, EXTENTS, seed=SEED, field=number, **options)
    for number, (kind, options) in enumerate(KINDS.items())
} | {"balanced": GeneratedField("clover", EXTENTS, seed=SEED, field=9, clover_diagonal=1.7)}


@pytest.mark.parametrize("build", BUILDS)
def test_a_build_agrees_with_python_beyond_32_bits_of_sites(tmp_path, build):
    assert {field.recipe for field in FIELDS.values()} == set(RECIPES)
    lines = [f"lattice {' '.join(map(str, EXTENTS))}", "rank_grid 1 1 1 1", f"sampled.seed {SEED}"]
    lines += [f"generated.{name} {' '.join(map(str, field.description))}" for name, field in FIELDS.items()]
    (tmp_path / "cases").mkdir()
    (tmp_path / "cases/case.txt").write_text("\n".join(lines))
    sites = np.random.default_rng(0).integers(-1100, 1100, (500, 4))
    requests = "".join(f"{name} {x} {y} {z} {t}\n" for name in FIELDS for x, y, z, t in sites)
    subprocess.run([built(tmp_path, *BUILDS[build])], cwd=tmp_path, input=requests, text=True, check=True)

    values = np.fromfile(tmp_path / "values", complex)
    for field in FIELDS.values():
        expected = np.moveaxis(field.at(*sites.T), -3, 0).ravel()
        own, values = np.split(values, [expected.size])
        np.testing.assert_allclose(own, expected, rtol=0, atol=0 if field.recipe == "uniform" else 2e-15)
    assert not values.size


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("refqcd_bits site = 0;", "unsigned site = 0;"),
        ("const double weight", "const float weight"),
        (">> 11) * (1.0 / 4503599627370496.0)", ">> 40) * (1.0 / 8388608.0)"),
    ],
    ids=["narrow site", "single precision", "fewer bits"],
)
def test_the_self_test_sees_a_faulty_port(tmp_path, right, wrong):
    header = packaged("refqcd_generator.h")
    assert right in header
    source = header.replace(right, wrong) + "int main(void) { return refqcd_generator_failures(); }\n"
    assert subprocess.run([built(tmp_path, C, source)], check=False).returncode > 0


def test_the_manual_has_the_test_vectors():
    page = (Path(__file__).parents[2] / "docs/production-sizes.md").read_text()
    vectors = dict(re.findall(r"^\| `(\w+)` \|.*\| ([−\d.]+) \|$", page, re.MULTILINE))
    options = [("spinor5", {}), ("clover", {"clover_diagonal": 1}), *((kind, {}) for kind in list(KINDS)[2:])]
    for kind, own in options:
        field = GeneratedField(kind, (256, 256, 256, 512), seed=1, field=2, ls=2, **own)
        reals = field.at(254, 255, 255, 511)[1].ravel().view(float)
        stated = float(vectors[field.recipe].replace("−", "-"))
        assert stated == pytest.approx(reals @ np.arange(1, reals.size + 1), rel=0, abs=1e-11)
