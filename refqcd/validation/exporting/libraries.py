"""The C header and the Fortran modules that an exported folder gets."""

import importlib.resources
import re

_FORTRAN_MODULES = ("refqcd.f90", "refqcd_generator.f90", "refqcd_sampled.f90")


def packaged(name: str) -> str:
    """Return a file of `refqcd/include`."""
    return (importlib.resources.files("refqcd") / "include" / name).read_text(encoding="utf-8")


def libraries() -> dict[str, str]:
    """Return each language's library as one file, which users can copy into their own code alone."""
    header = re.sub(r'^#include "(.*)"\n', lambda found: packaged(found[1]), packaged("refqcd.h"), flags=re.MULTILINE)
    return {"refqcd.h": header, "refqcd.f90": "\n".join(map(packaged, _FORTRAN_MODULES))}
