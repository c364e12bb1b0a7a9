"""Saying what stands in the place of a right term: other links and sites, a slip in colour, or a wrong routine."""

from collections.abc import Mapping

import numpy as np

from ....gauge.paths import Path
from ..wording import listed
from .multiplying import OF_ALL_ELEMENTS
from .products import Bracket, Chain, Factor, Product, links_in, plain_offset
from .weights import Phrase, sum_of, written

FORM_MARKS = ("", "ᵀ", "*", "†")
_MOST_ELEMENTS = 3


def _site(offset: Path) -> str:
    counts = {step: plain_offset(offset).count(step) for step in plain_offset(offset)}
    steps = (f" {'+' if step > 0 else '−'} {n if n > 1 else ''}{{{abs(step) - 1}}}̂" for step, n in counts.items())
    return f"(x{''.join(steps)})"


def _links(chain: Chain, names_links: bool) -> list[str]:
    def link(one: Factor) -> str:
        return f"{one.source if names_links else 'U'}_{{{one.direction - 1}}}{_site(one.offset)}{FORM_MARKS[one.form]}"

    return [link(one) for one in links_in(chain)]


def _field(product: Product) -> list[str]:
    return [f"{product.field}{_site(product.offset)}{'*' * product.conjugated}"] if product.field else []


def _instead(right: Product, wrong: Product, *, names_links: bool) -> Phrase:
    """Write the factors in which two products differ."""
    if slip := next((one.slip for one in wrong.factors if isinstance(one, Bracket)), None):
        change = "link" if slip.startswith("gives") else "function" if slip in OF_ALL_ELEMENTS else "colour"
        return Phrase(f"a 3×3 product c[ij] = Σ_k a[ik]·b[kj] that {slip}", (change,))
    if table := wrong.table or next((one.table for one in links_in(wrong.factors)), ""):
        phases = ", with signs or phases of other sites" * (wrong.phases_follow == "table")
        return Phrase(f"a table of neighbours in which {table}{phases}", ("site",))
    new, old = _links(wrong.factors, names_links), _links(right.factors, names_links)
    pairs = [pair for pair in zip(new, old, strict=False) if pair[0] != pair[1]]
    if len(new) != len(old) or len(pairs) > 2:
        pairs = [(" ".join(new) or "no link", " ".join(old))]
    changes = ["link"] * bool(pairs)
    if _field(wrong) != _field(right):
        pairs.append((_field(wrong)[0], _field(right)[0]))
        changes.append("conjugate" if wrong.conjugated else "site")
    return Phrase(
        listed(f"{used} where {due} belongs" for used, due in pairs or [("another phase", "its own")]), tuple(changes)
    )


def _in_colour(right: Product, shares: Mapping[Product, complex], resolution: float) -> str:
    """Write the products of single elements that are added to the result."""
    sums: dict[str, dict[str, complex]] = {}
    is_applied = right.field is not None and len(right.factors) <= 1
    for product, share in shares.items():
        whole = [(a, b, a, b) for a, b in np.ndindex(3, 3) if right.factors or a == b]
        for a, b, i, j in [product.element] if product.element else whole:
            factors = [f"W[{i}{j}]{'*' * product.conjugated}"] * bool(right.factors) + [
                f"{right.field}[{b}]"
            ] * is_applied
            own = sums.setdefault(f"the colour {a}" if is_applied else f"the element [{a}{b}]", {})
            own["·".join(factors)] = own.get("·".join(factors), 0) + share
    added = {
        place: sum_of(((share, name) for name, share in own.items()), resolution) for place, own in sorted(sums.items())
    }
    clauses = [f"{text} to {place}" for place, text in added.items() if text != "0"]
    clauses[_MOST_ELEMENTS:] = ["more"] * (len(clauses) > _MOST_ELEMENTS)
    return f"has a slip in its colour indices, which adds {listed(clauses)}" + " (W is its matrix)" * bool(
        right.factors
    )


def replacement(right: Product, shares: Mapping[Product, complex], resolution: float, *, names_links: bool) -> Phrase:
    """Describe a term to which wrong products are added, and perhaps a share of the right one."""
    kept, wrong = 1 + shares.get(right, 0), {product: share for product, share in shares.items() if product != right}
    if any(product.element for product in wrong):
        return Phrase(_in_colour(right, shares, resolution), ("colour",))
    if not right.factors and list(wrong) == [right._replace(conjugated=True)]:
        (share,) = wrong.values()
        factors = {f"Re {right.field}": kept + share, f"Im {right.field}": kept - share}
        parts = [
            f"{part} times {written(factor, resolution)}"
            for part, factor in factors.items()
            if abs(factor - 1) > resolution
        ]
        return Phrase(f"has a slip in its complex product: it takes {listed(parts)}", ("conjugate",))
    if written(kept, resolution) == "1" and right.factors:  # The right term is whole, so it is not to blame.
        terms = [
            (share, " ".join(_links(product.factors, names_links) + _field(product)))
            for product, share in wrong.items()
        ]
        if not any(
            product.table or any(isinstance(one, Bracket) or one.table for one in product.factors) for product in wrong
        ):
            return Phrase(f"is right, but has {sum_of(terms, resolution)} added to it", ("extra",))
    phrases = [_instead(right, product, names_links=names_links) for product in wrong]
    weights = (written(share, resolution) for share in wrong.values())
    text = " plus ".join(
        one.text + f", times {weight}" * (weight != "1") for one, weight in zip(phrases, weights, strict=True)
    )
    text += f", beside {written(kept, resolution)} times the right term" * (written(kept, resolution) != "0")
    return Phrase(f"uses {text}", tuple(dict.fromkeys(change for one in phrases for change in one.changes)))
