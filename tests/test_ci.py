"""The script with which CI gets its compilers, run against stand-ins for the package managers."""

import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / ".ci/install-compilers"
pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="there is no bash")


@pytest.fixture
def install(tmp_path):
    """Run the script where only these programs exist. Each is a line of shell, and logs how it was called."""

    def run(programs):
        for tool in ("bash", "cut", "echo", "env", "ln", "xargs"):
            (tmp_path / tool).symlink_to(shutil.which(tool))
        for name, line in {"id": "echo 0", "cc": "", "c++": "", **programs}.items():
            (tmp_path / name).write_text(f'#!/bin/sh\necho {name} "$@" >> calls\n{line}\n')
            (tmp_path / name).chmod(0o755)
        (tmp_path / "calls").touch()
        command = [tmp_path / "bash", SCRIPT, tmp_path / "prefix"]
        done = subprocess.run(command, env={"PATH": str(tmp_path)}, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0
        return done.stderr, (tmp_path / "calls").read_text()

    return run


def test_nothing_is_installed_if_nothing_is_missing(install):
    assert install({"gfortran": "", "apt-get": "", "micromamba": ""}) == ("", "")


def test_conda_forge_supplies_what_apt_cannot(install):
    errors, calls = install({"apt-get": "exit 100", "micromamba": "ln -s cc gfortran"})
    assert errors == "apt-get could not install gfortran\n"
    assert calls.endswith("--channel conda-forge gfortran\n")


def test_a_compiler_that_stays_missing_is_named_in_a_warning(install):
    errors, _ = install({"apt-get": "exit 100", "micromamba": "exit 1"})
    assert "WARNING: neither apt-get nor micromamba could install gfortran" in errors
