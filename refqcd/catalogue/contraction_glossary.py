"""The symbols that the formulas of contractions and sources share."""

from .glossary import GAMMA, Term

MOMENTUM = Term(
    "p n L",
    "A momentum is a row n of whole numbers, for x, y, z and perhaps t, and p·x = 2π Σ_μ n_μ x_μ/L_μ with the "
    "lattice's extents L_μ.",
)
SLICE_SUM = Term(
    "",
    "n runs over the rows of `momenta`. Σ_x runs over one slice, whose index is its coordinate, and not its distance "
    "from a source. There is no volume factor, and no sign for crossing a boundary.",
    (MOMENTUM,),
)
STRUCTURE = Term(
    "Γ gx",
    "Γ is a gamma structure: 1, or a product of gamma matrices, where gx means γx and so on. It may begin with - or i.",
    (GAMMA,),
)
COLUMNS = Term(
    "",
    "A propagator is a matrix on each site. Its rows are the spin and colour there. Its columns, along the first axis, "
    "are those of the source, the colour running faster than the spin.",
)
QUARKS = Term("S ̄", "S and S̄ are the propagators of the quark and of the antiquark.", (COLUMNS,))
TWO_FIELDS = Term("ψ χ conj", "ψ and χ are the inputs `psi` and `chi`, and conj is the complex conjugate.")
NUCLEON_INDICES = Term(
    "α β ρ a b c ′ ε_abc ε_a",
    "α, β and ρ are spins, and a, b and c are colours. Those with a prime ′ are at the source, and repeated ones are "
    "summed over. ε_abc is totally antisymmetric.",
    (GAMMA, COLUMNS),
)
PAIR = Term("pair ′", "Each pair of `pairs` is Γ at the sink and Γ′ at the source. Γ′ is not conjugated.")
POINT_SOURCE = Term("", "A point source is the unit matrix in spin and colour at `site`, and 0 elsewhere.")
CURRENT = Term(
    "j Φ Ψ",
    "With y and w as matrices whose columns belong to the point sources, Φ = (b + cL) y + c·w and Ψ(x, s) = "
    "γ5 Φ(x, Ls−1−s)† γ5. The current is j_μ(x, s) = [Ψ(x+μ, s) (1 + γ_μ) U_μ(x)† Φ(x, s) − Ψ(x, s) (1 − γ_μ) U_μ(x) "
    "Φ(x+μ, s)] / (2(b + c)), where U holds the boundary phases.",
)
