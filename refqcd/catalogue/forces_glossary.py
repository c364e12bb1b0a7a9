"""The symbols and phrases that the formulas of fermion forces and smeared forces share."""

from .glossary import PSI, TA, Term, U

FORCE = Term(
    "X action force",
    "The `force` of an `action` is the traceless anti-Hermitian field for which the action gains −2 Σ tr(X force) to "
    "first order when each link U becomes exp(X) U, where X is traceless and anti-Hermitian. All else stays fixed.",
    (U,),
)
CHI = Term("χ", "χ is the input `chi`.", (PSI,))
PARITY_OF_INPUTS = Term("", "Here `parity` names the sites on which the fermion fields are read.")
STOUT_LINKS = Term(
    "C",
    "The operator is made of smeared links, and the force is that of the links before. Each of the `stout_steps` steps "
    "replaces all links at once by exp(rho·TA(C U†)) U, where C is the sum of the products of U along [ν, μ, −ν] and "
    "[−ν, μ, ν] for each ν ≠ μ. Boundary phases come after that.",
    (U, TA),
)
VECTORS = Term(
    "j v w",
    "The inputs after the links are the vectors v, which j counts: one for each number w of `weights`, and at most 16.",
)
