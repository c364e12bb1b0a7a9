"""The terms that a kernel may be made of, which follow from its kinds, its reach and its table of paths."""

import itertools
from collections.abc import Iterable, Iterator

from ....gauge.paths import MU, NU, RECTANGLE_STAPLES, RHO, STAPLES, Path, backwards, renaming
from ....gauge.planes import PLANES
from .products import ADJOINT, Factor, Family, Fields, Product, along

LEAVES = ((MU, NU, -MU, -NU), (NU, -MU, -NU, MU), (-MU, -NU, MU, NU), (-NU, MU, NU, -MU))
RIGHT_RESULT = "the right result"
_LONGEST_HOP = 3
_ONCE = ((),)
_NOUNS = {(1, 1): "link", (3, 1): "long link", (3, 2): "staple", (5, 2): "planar path of 5 links"}
"""By the numbers of links and of directions."""


def _choices(count: int) -> tuple[tuple[int, ...], ...]:
    return tuple(itertools.permutations(range(4), count))


def steps_of(path: Path) -> str:
    """Write a path as the nouns of a family hold it."""
    return "".join(f"{'+' if step > 0 else '−'}{{{abs(step) - 1}}}" for step in path)


def site_terms(names: Iterable[str], psi: str | None = None) -> list[Family]:
    """List the fields on the site itself. That of an operator's `psi` is its site term."""
    nouns = {
        name: {RIGHT_RESULT: name, psi: "the site term"}.get(name, f"the term {name}{'x' * name.endswith(' ')}")
        for name in names
    }
    return [Family(Product((), name), (), _ONCE, noun, noun) for name, noun in nouns.items()]


def hops(fields: Fields, psi: str, length: int) -> Iterator[Family]:
    """A long hop goes along a line of links, or on one link that was made for it."""
    for (sign, sense), source in itertools.product(((1, "forward"), (-1, "backward")), fields.links):
        path = (sign * MU,) * length
        which = f" of length {length}" * (length > 1) + f" on the {source} links" * (len(fields.links) > 1)
        jump = Factor(source, MU, path * (sign < 0), ADJOINT * (sign < 0))
        factors = (jump,) if len(fields.links) > 1 else along(path, source)
        yield Family(
            Product(factors, psi, path), path, _choices(1), f"the {sense} {{0}} hop{which}", f"each hop{which}"
        )


def loops(source: str, paths: Iterable[Path], word: str, psi: str | None = None) -> list[Family]:
    """List closed paths from the site in each plane."""
    return [
        Family(Product(along(path, source), psi), path, PLANES, f"the {word} {steps_of(path)}", f"each {word}", True)
        for path in paths
    ]


def staples(source: str, paths: Iterable[Path], *, closed: bool = False) -> list[Family]:
    """List paths from x to x + μ̂, which the link U_μ(x)† may close."""
    families = []
    for path in dict.fromkeys(paths):
        count = max(map(abs, path))
        word = _NOUNS.get((len(path), count), f"path of {len(path)} links")
        word = "rectangle" if closed and path in RECTANGLE_STAPLES else word
        product = Product(along((*path, *[-MU] * closed), source))
        families.append(Family(product, path, _choices(count), f"the {word} {steps_of(path)}", f"each {word}", closed))
    return families


def copies(names: Iterable[str]) -> list[Family]:
    """List the link of each field in the result's own direction, and in the others."""
    nouns = {MU: "the {{0}} link of {}", NU: "in the {{0}} links, the {{1}} link of {}"}
    return [
        Family(Product((Factor(name, direction),)), (), _choices(direction), noun.format(name), noun.format(name))
        for name, (direction, noun) in itertools.product(names, nouns.items())
    ]


def operator_dictionaries(fields: Fields, psi: str, reach: int | None) -> Iterator[list[Family]]:
    """Yield ever larger dictionaries for a result that is linear in the field `psi`."""
    families, lengths = (
        site_terms(fields.matter, psi if fields.links else None),
        range(1, min(_LONGEST_HOP if reach is None else reach, _LONGEST_HOP) + 1),
    )
    families += hops(fields, psi, 1) if lengths else []
    yield families
    if len(lengths) > 1:
        yield families + [family for length in lengths[1:] for family in hops(fields, psi, length)]
    if len(fields.links) == 1 and lengths:
        yield families + loops(next(iter(fields.links)), LEAVES, "leaf", psi)


def link_dictionaries(source: str, table: list[Path], reach: int | None, *, closed: bool) -> Iterator[list[Family]]:
    """The same for a result on the links: its own table, then the usual paths, and then any staples within staples."""
    families: dict[Path, Family] = {}
    usual = [(MU,), *(STAPLES if reach != 0 else ())]
    further = [*RECTANGLE_STAPLES, (MU,) * 3] if reach not in (0, 1) else []
    for paths in ([*usual, *table], _any_nested_staples() if any(len(path) > 6 for path in table) else further):
        new = [
            path for path in map(_straightened, paths) if path not in families and not (closed and set(path) == {MU})
        ]
        families |= {family.path: family for family in staples(source, new, closed=closed)}
        yield from [list(families.values())] * bool(new)


def _straightened(path: Path) -> Path:
    """Cancel the steps there and back, as unitary links do, and name the sides in the order of their use."""
    kept: list[int] = []
    for step in path:
        kept = kept[:-1] if kept[-1:] == [-step] else [*kept, step]
    names = renaming((MU, *kept))
    return tuple(names[step] for step in kept)


def _any_nested_staples() -> list[Path]:
    """A loop over the sides makes these if it does not skip all the directions in use."""
    ways_out = (out for depth in (1, 2, 3) for out in itertools.product((MU, NU, RHO, -MU, -NU, -RHO), repeat=depth))
    return [(*out, MU, *backwards(out)) for out in ways_out]
