"""The symbols and phrases that the formulas of gauge actions and molecular dynamics share."""

from .glossary import TA, Term, U

LOOP_TABLE = Term(
    "",
    "A loop is written as its steps, as in +x+y-x-y. In a file of parameters, underscores stand between the loops. "
    "Loops that differ only in their start or in their sense are the same loop.",
)
LOOP_FORCE = Term(
    "force L w",
    "L is the product of U along a loop, where a step back takes the link's adjoint, and w is its weight. The force "
    "on U_μ(x) is Σ w TA(L)/(2·Nc), over all loops through that link, each walked so that it begins with U_μ(x).",
    (U, TA),
)
THREE_LOOPS = Term(
    "ρ",
    "Each site has 6 plaquettes [μ, ν, −μ, −ν] with μ < ν, 12 rectangles [μ, μ, ν, −μ, −μ, −ν] with μ ≠ ν, and 16 "
    "parallelograms [μ, ν, ρ, −μ, −ν, −ρ] with μ < ν < ρ, in which the steps ν and ρ may each have either sign.",
)
ONE_LOOP_WEIGHTS = Term(
    "ln n",
    "A plaquette has the weight `beta`, a rectangle −beta·(1 − (0.6264 − 1.1746·n)·ln(u0))/(20·u0²), and a "
    "parallelogram beta·(0.0433 − 0.0156·n)·ln(u0)/u0², where n is `flavours`. If `weights` is asqtad, n is 0 and "
    "0.04335 takes the place of 0.0433.",
)
MOMENTA = Term("P", "P_μ(x) is the input `momenta`, which is traceless and anti-Hermitian.")
TRAJECTORY = Term(
    "H kick drift τ ε λ ←",
    "H = action − ½ Σ tr P² is `h_start` before and `h_end` after, and `delta_h` = h_end − h_start. kick(τ) is "
    "P ← P − 2τ·force, and drift(τ) is U ← exp(τP) U. With ε = length/steps and λ = `outer_kick`, a step of leapfrog "
    "is kick(ε/2) drift(ε) kick(ε/2), and one of minimum_norm is kick(λε) drift(ε/2) kick(ε − 2λε) drift(ε/2) "
    "kick(λε). force_gradient is the same with 1/6 for λ, and its middle kick takes the force on the links "
    "exp(−ε²·force/12) U.",
    (U, MOMENTA),
)
