"""The symbols and phrases that the formulas of multigrid share."""

from .glossary import GAMMA, Term

COARSE_FIELDS = Term(
    "X h k",
    "On a site X, a coarse field has the components [h, k]. Here k counts the `vectors`, and h the chiralities: two if "
    "`chiral` is set, and else one. A matrix has them in one index, vectors·h + k. In files, h is the axis for the "
    "spin and k that for the colour.",
)
COLUMNS = Term(
    "V V_X",
    "The lattice is cut into blocks of `block` sites, and the block X is the site X of the coarse lattice. V_X is the "
    "matrix whose column [h, k] is the part with chirality h of the input vector k, on that block. The first chirality "
    "is γ5 = +1 for a spinor, the even sites for a staggered field, and h = 0 for a coarse one. "
    "In files, the axis of a fifth dimension counts the input vectors.",
    (COARSE_FIELDS, GAMMA),
)
FINE_FIELDS = Term(
    "",
    "`fine` says what the finer fields are: spinor, staggered, or coarse with `fine_vectors` values of k.",
)
STENCIL = Term(
    "Y Y₈",
    "Y is a stencil of nine matrices on each site: Y_μ multiplies the field one step forward along μ, Y_{4+μ} that one "
    "step back, and Y₈ that on the site itself. It holds any boundary phases, and need have no symmetry. "
    "In files, the axis of directions counts the nine, always in this order.",
    (COARSE_FIELDS,),
)
GALERKIN = Term(
    "",
    "The stencil of V†MV has Y_μ(X) = V_X† (the forward hops of M that leave X along μ) V_{X+μ}, and Y_{4+μ}(X) = V_X† "
    "(the backward ones) V_{X−μ}. Y₈(X) = V_X† (the site term and the hops inside X) V_X. Forward and backward stay "
    "apart also where they reach the same block.",
    (COLUMNS, STENCIL),
)
