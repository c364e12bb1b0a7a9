"""The symbols and phrases that the catalogue's formulas share. Each entry says which it `uses`."""

from dataclasses import dataclass

from .even_odd_forms import FORMS_IN_WORDS
from .roles import Role


@dataclass(frozen=True)
class Term:
    """One definition. A letter may have several, such as D and S, of which a kernel needs one."""

    symbols: str
    """What the text defines, with spaces between."""
    text: str
    needs: tuple["Term", ...] = ()
    """The terms that the text itself uses."""


NOTATION = Term(
    "Σ Re Im tr det exp arg sqrt † i π ⁻¹ x y z t μ ν ̂ Nc colours",
    "Σ is a sum, Re and Im are the parts of a complex number, and † is the adjoint; tr, det, exp, arg, sqrt, i, π and "
    "the inverse ⁻¹ are as usual. As an argument, x is a site with the coordinates x, y, z and t, which count from 0. "
    "These are the directions μ, ν = 0 to 3, and x + μ or x + μ̂ is the next site along μ, around the periodic lattice. "
    "The gauge group is SU(Nc), where Nc is 3 unless the parameter `colours` says otherwise.",
)
U = Term("U", "U_μ(x) is the colour matrix of the gauge field `links` that leads from x to x + μ.")
PSI = Term("ψ", "ψ is the input `psi`.")
GAMMA = Term("γ γx γy γz γt γ5", "γ_μ is γx, γy, γz or γt, which act on the spin, and γ5 = γx γy γz γt.")
PROJECTORS = Term("P₊ P₋", "P₊ = (1 + γ5)/2 and P₋ = (1 − γ5)/2.", (GAMMA,))
UPDATES = Term(
    "′ ‖ ⟨ ⟩ conj",
    "A prime, as in y′, marks the output of that name; other letters are the inputs and the parameters. "
    "⟨x, y⟩ = Σ conj(x) y over all components, with conj the complex conjugate, and ‖x‖² = ⟨x, x⟩. "
    "`result` lists real numbers in the order given.",
)

# Wilson-type fermions

WILSON_HOP = Term(
    "D",
    "D is the bare Wilson hop: (Dψ)(x) = Σ_μ (1 − γ_μ) U_μ(x) ψ(x+μ) + (1 + γ_μ) U_μ(x−μ)† ψ(x−μ).",
    (U, PSI, GAMMA),
)
LEAVES = Term(
    "Q",
    "Q_μν(x) is the sum of the four leaves: the products of U from x along the paths [μ, ν, −μ, −ν], [ν, −μ, −ν, μ], "
    "[−μ, −ν, μ, ν] and [−ν, μ, ν, −μ]. A step back takes the link's adjoint.",
    (U,),
)
FIELD_STRENGTH = Term("F", "F_μν = (Q_μν − Q_μν†)/8 is the clover field strength, which is anti-Hermitian.", (LEAVES,))
PHASED = Term("V", "V_μ(x) is the input `phased`, which need not be unitary.")
BLOCKS = Term(
    "spin colour",
    "A clover term or its inverse has two Hermitian blocks on each site, in whose index the colour runs faster than "
    "the spin. Whatever the sign of γ5 there, the first acts on the spins 0 and 1, and the second on 2 and 3. If γ5 is "
    "not diagonal in the basis, the blocks are those of the DeGrand-Rossi basis.",
    (GAMMA,),
)
GIVEN_CLOVER = Term("A", "A is the input `clover`.", (BLOCKS,))
CLOVER_SITE_TERM = Term("", "The site term of an operator is all of it but the hop D.")
CLOVER_SUM = Term("P", "P = −(csw/2) Σ_{μ<ν} γ_μ γ_ν F_μν, with the trace of F kept.", (GAMMA, FIELD_STRENGTH))
TWISTED_SITES = Term(
    "Π",
    "Π is 1 on the sites where x + y + z + t has the parity `twisted_parity`, and 0 on the others. If that is null, "
    "it is 1 on all.",
)
FLAVOUR = Term(
    "τ₁ τ₃",
    "A doublet has two flavours, along its first axis. τ₁ exchanges them, and τ₃ is +1 for the first and −1 for the "
    "second. All else acts on each flavour alone.",
)
SLICES = Term(
    "s Ls", "s = 0, …, Ls − 1 counts the slices of the fifth dimension. A list of numbers has one for each slice."
)
FIFTH_HOP = Term(
    "L",
    "L is the hop along s: (Lψ)(s) = P₋ψ(s+1) + P₊ψ(s−1), with ψ(Ls) = −mass·ψ(0) and ψ(−1) = −mass·ψ(Ls−1). "
    "Its coefficients are taken at the slice of the result. A four-dimensional operator acts on each slice alone.",
    (SLICES, PROJECTORS, PSI),
)
EOFA_MASSES = Term("m", "m, the argument of z, stands for `mq1`, `mq2` or `mq3`.")
WALL_SOURCE = Term(
    "D_W w y q",
    "D_W = 4 − m5 − D/2. w is the source on all slices, y the solution, and q the four-dimensional output.",
    (WILSON_HOP,),
)
POINT_SOURCE = Term(
    "",
    "A point source is 1 for one spin and colour at `site`, and 0 elsewhere. The propagator holds the 12 solutions. "
    "A correlator sums over those, and over the sites, spins and colours at the coordinate t.",
)
PROPAGATORS = Term(
    "S ̄ Γ ′ gx",
    "S and S̄ are the inputs `quark` and `antiquark`, as a 12×12 matrix on each site, whose columns are along the "
    "first axis, the colour running faster than the spin. Γ is `sink` and Γ′ is `source`: 1, or a product of gamma "
    "matrices, where gx means γx and so on. The sum runs over the sites at the coordinate t.",
    (GAMMA,),
)

# Staggered fermions

ETA = Term(
    "η",
    "η_μ(x) is −1 to the power of the sum of those coordinates that come before μ. The order is t, x, y, z if `phases` "
    "is milc, and otherwise x, y, z, t.",
)
PATH_WEIGHTS = Term(
    "c₁ c₃ c₅ c₇ cL cN staple X ρ τ",
    "The fat link made of U is (c₁ − 6·cL) U_μ + c₃ Σ staple_ν[U_μ] + c₅ Σ staple_ν[staple_ρ[U_μ]] + "
    "c₇ Σ staple_ν[staple_ρ[staple_τ[U_μ]]] + cL Σ staple_ν[staple_ν[U_μ]], where the directions μ, ν, ρ and τ all "
    "differ, and staple_ν[X](x) = U_ν(x) X(x+ν) U_ν(x+μ)† + U_ν(x−ν)† X(x−ν) U_ν(x−ν+μ). The long link is "
    "cN U_μ(x) U_μ(x+μ) U_μ(x+2μ). The weights c₁, c₃, c₅, c₇, Lepage's cL and Naik's cN are for paths of 1, 3, 5, 7, "
    "5 and 3 links. η_μ(x) multiplies the finished link, as does a boundary phase if the link crosses that edge.",
    (U, ETA),
)
PATH_LENGTH = Term("n", "n is the length of the paths that a weight belongs to.", (PATH_WEIGHTS,))
HISQ_LEVELS = Term(
    "first_level second_level",
    "`first_level` and `second_level` list c₁, cN, c₃, c₅, c₇ and cL, and take the place of the formula's weights.",
    (PATH_WEIGHTS,),
)
NAIK_EPSILON = Term("ε", "ε is `naik_epsilon`. It adds ε/8 to the second level's c₁, and −ε/24 to its cN.")
FAT_AND_LONG = Term("V L", "V and L are the fields `fat` and `long`.")
SHIFT = Term("T", "(T_μ ψ)(x) = U_μ(x) ψ(x+μ) and (T_μ† ψ)(x) = U_μ(x−μ)† ψ(x−μ), alike for each spin.", needs=(U, PSI))
DIRECTION_COUNT = Term("d", "d is the number of `directions`.")
DIFFERENCE = Term("", "`difference` chooses among the three.")

# Gauge fields

PLANES = Term(
    "",
    "`planes` is one plane μν with μ < ν, or several: spatial is xy, xz and yz; temporal is xt, yt and zt; and all is "
    "those six.",
)
PLAQUETTE = Term("P", "P_μν(x) = U_μ(x) U_ν(x+μ) U_μ(x+ν)† U_ν(x)†.", (U,))
LONG_LOOP = Term(
    "",
    "A 2×1 loop is the product of U along [μ, μ, ν, −μ, −μ, −ν], or with μ and ν exchanged. A step back takes the "
    "link's adjoint.",
    (U,),
)
EXTENT = Term("L", "L_μ is the lattice's extent along μ, which is `direction`.")
TRACELESS = Term("traceless", "With `traceless`, F_μν is replaced by F_μν − tr(F_μν)/Nc.", (FIELD_STRENGTH,))
LEVI_CIVITA = Term("ε_μνρσ ρ σ", "ε_μνρσ is totally antisymmetric, and all values of μ, ν, ρ and σ are summed over.")
OBSERVABLES = Term(
    "",
    "The `energy` is `energy_density` with `traceless_energy` for `traceless`. The `charge` and the `charge_density` "
    "are those of `topological_charge`, with `traceless_charge` for it.",
)
STAPLES = Term(
    "S",
    "S_μ(x) is the sum of the staples: the products of U from x along the paths [ν, μ, −ν] and [−ν, μ, ν], for each "
    "ν ≠ μ. A step back takes the link's adjoint.",
    (U,),
)
RECTANGLES = Term(
    "R",
    "R_μ(x) is the sum of the rectangles: the products of U from x along [ν, ν, μ, −ν, −ν], [ν, μ, μ, −ν, −μ] and "
    "[−μ, ν, μ, μ, −ν], and along the same paths with −ν for ν, for each ν ≠ μ.",
    (U,),
)
TA = Term("TA X", "TA(X) = (X − X†)/2 − tr(X − X†)/(2·Nc) is the traceless anti-Hermitian part.")
PROJ = Term("Proj X W", "Proj(X) = W exp(−i arg(det W)/Nc), with W = X (X†X)^(−1/2), which lies in SU(Nc).")
SMEARING_STEP = Term(
    "←",
    "← replaces all links at once, `steps` times. Links outside `directions` are in no path, and stay as they are.",
)
RHO, ALPHA = Term("ρ", "ρ is `rho`."), Term("α", "α is `alpha`.")
EPSILON, C1 = Term("ε", "ε is `epsilon`."), Term("c₁", "c₁ is `c1`.")
STAPLE_COUNT = Term("n", "n is twice the number of the other `directions`.")
HYP_LEVELS = Term(
    "V K k α APE",
    "Each APE step is V(μ; K) = Proj((1 − α) U_μ + α/(2·k) Σ_{ν∈K} staples), where K is a set of k directions other "
    "than μ, the staples are the paths [ν, μ, −ν] and [−ν, μ, ν] with V(μ; K − ν) in the middle and V(ν; K − ν) as the "
    "sides, and V(μ; {}) = U_μ. A step is U_μ ← V(μ; all other `directions`). α is the first of `alphas` for that "
    "largest K, and the last for k = 1.",
    (U, PROJ, SMEARING_STEP),
)
ACTION = Term(
    "β V p r",
    "β is `beta`, and V the number of sites. p is the mean `plaquette` and r the mean `rectangle` over all planes.",
)
RUNGE_KUTTA = Term(
    "dU dt Z Z₀ Z₁ Z₂ W W₀ W₁ W₂ ←",
    "Each of the `steps` steps starts from W₀ = U, and is W₁ = exp(Z₀/4) W₀, W₂ = exp(8Z₁/9 − 17Z₀/36) W₁ and "
    "U ← exp(3Z₂/4 − 8Z₁/9 + 17Z₀/36) W₂. Each Z is ε (dU/dt) U†, evaluated on the W with its index.",
    (U, EPSILON),
)
FLOW_HISTORY = Term(
    "E",
    "The flow is `symanzik_flow`, and here t is ε times the number of steps so far. E is `energy_density` in "
    "`t2e_clover`, and `plaquette_energy_density` in `t2e_plaquette`. The `charge` is `topological_charge`.",
)

# Open and SF boundaries

TIME_BOUNDARY = Term(
    "SF Lt k L_k",
    "Lt is the number of time slices. The first boundary is t = 0. It is a Schrödinger-functional (SF) one if `ends` "
    "is sf, and else open. If `ends` is open, so is the second, which is then t = Lt − 1, and has no links along t. "
    "Otherwise the second is an SF boundary: a further slice t = Lt, to which the last links along t lead. On an SF "
    "boundary, whatever the input holds, each link along a spatial direction k is the diagonal matrix of the three "
    "numbers exp(i·phi/L_k), with `phi_prime` for `phi` on the second. L_k is the extent along k.",
)
BOUNDED_ACTION = Term(
    "w loop X",
    "A loop is the product of U around one plaquette or 2×1 rectangle that does not leave the boundaries, each counted "
    "once. Its weight w is 1 − 8·c1 or `c1`. That is multiplied by cg/2 for a loop that lies in an open boundary, and "
    "by `cg` for a plaquette with one link in an SF boundary. The square of such a plaquette is a further loop, with "
    "w = c1/2. The second boundary has `cg_prime` for `cg`. X is any field of matrices on the links.",
    (U, TIME_BOUNDARY),
)

# Copies and tables

BLOCK_SITES = Term(
    "",
    "`field` only chooses the kind of the inputs, all of whose components are copied. With `five_dimensional`, the "
    "slice along the fifth dimension counts towards the parity.",
)
SPLIT_BLOCKS = Term(
    "block n origin",
    "`grid` counts the equal blocks along each direction. The output block<n> is the one with the number n, from 0, "
    "and its origin is its first site.",
)
RANK_DIVISION = Term(
    "",
    "Each prime factor of `ranks`, the largest first, cuts the longest axis of `extents` that it divides, as in HILA. "
    "`rank_block` numbers the ranks in compact blocks of up to that many. With `even_first` a rank stores its even "
    "sites first, and otherwise all in lexicographic order, x fastest. Then come a halo for each direction that is cut "
    "and, with `special_boundaries`, slots for the negated boundary values along the axes that are not cut. "
    '"Dividing a lattice among ranks" in the manual describes each table, and uneven cuts.',
)
GATHERED = Term(
    "out d f site step lexicographic",
    "Each rank has an output out. Its index d runs over the directions +x, +y, +z, +t, −t, −z, −y, −x that the lattice "
    "has, and step d is one step along it. Here i numbers the rank's sites, and site i is one of them. f is a whole "
    "number on each site, made of its lexicographic index on the whole lattice, with x fastest.",
    (RANK_DIVISION,),
)

AS_WRITTEN = Term("", "A convention's normalisation of hops and operators does not apply to this kernel.")
OF_ROLES = {
    Role.FORM: Term("M A K S O", f"{FORMS_IN_WORDS} O is the form, and `dagger` with `normal` gives OO†."),
    Role.PARITY: Term(
        "", "`{}` is that of the result: 0 where x + y + z + t is even, 1 where it is odd, and null for all sites."
    ),
    Role.DAGGER: Term("", "`{}` takes the operator's adjoint, unless the formula says otherwise."),
    Role.FACTOR: Term("", "The factor `{}` is never conjugated."),
    Role.ADDEND: Term("", "With `{}` the last input is added to the result. Without, there is no such input."),
    Role.BLOCK: Term("", "`{}` chooses among the operators of the formula; diagonal_inverse is the inverse."),
    Role.BOUNDARY: Term(
        "",
        "`{}` has a phase for each direction. A hop forwards across that edge of the lattice takes it, and a hop "
        "backwards its conjugate. Loops and staples do not.",
    ),
    Role.SLICES: Term("", "`{}` is the number of slices of the fifth dimension."),
    Role.HOP_SIGN: Term("", "With `{}` = 1, each 1 − γ_μ beside a link becomes 1 + γ_μ, and the reverse."),
    Role.PROJECTION: Term("", "`{}` names the group onto which the first fat links are projected."),
    Role.SHIFTS: Term("σ x0 x1", "The outputs x0, x1, … belong to the numbers σ of `{}`, in their order."),
    Role.METHOD: Term("", "`{}` is the reference's own algorithm. Yours may be any."),
}
"""What a parameter in this role means in any kernel. `{}` stands for its name."""
