"""Building programs in C, C++ and Fortran for the tests, with every warning an error."""

import shutil
import subprocess

import pytest

from refqcd.validation.exporting.libraries import libraries

WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
C = ["cc", "-std=c99", *WARNINGS]
CPP = ["c++", "-x", "c++", *WARNINGS]
FORTRAN = ["gfortran", "-std=f2018", "-fcheck=bounds,pointer", "-ftrapv", *WARNINGS, "refqcd.f90"]


def built(folder, compiler, source, name="program"):
    """Compile a source text beside the libraries of an exported folder, and return the program's path."""
    if not shutil.which(compiler[0]):
        pytest.skip(f"{compiler[0]} is not installed")
    file = name + {"gfortran": ".f90", "nvcc": ".cu"}.get(compiler[0], ".c")
    for path, text in (libraries() | {file: source}).items():
        (folder / path).write_text(text)
    run = subprocess.run([*compiler, file, "-o", name], cwd=folder, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    return folder / name
