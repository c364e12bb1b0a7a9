"""The plots of `flow`, `measure` and `bench`. Matplotlib is loaded only when one is asked for."""

from __future__ import annotations

import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from refqcd_backends import RefqcdError

from ..files import replacing
from .common import output_option
from .outputs import Row

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SUFFIXES = (".png", ".pdf", ".svg")
_LETTERS_A_PANEL = 40

PlotOption = Annotated[Path | None, output_option("--plot", "Draw the results, as .png, .pdf or .svg.")]


def check_plot(path: Path | None) -> None:
    """Refuse a plot that cannot be drawn, before the work that it is to show."""
    if path is None:
        return
    if path.suffix.lower() not in _SUFFIXES:
        raise RefqcdError(f"cannot draw {path}: its name must end in one of {', '.join(_SUFFIXES)}")
    try:
        import matplotlib.figure  # noqa: F401
    except ImportError as error:
        raise RefqcdError(f"--plot needs Matplotlib: pip install matplotlib ({error})") from None


def _panels(title: str, labels: Sequence[str], abscissa: str) -> tuple[Figure, Any]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4 * len(labels), 3.8), dpi=150, layout="constrained")
    figure.suptitle(_wrapped(title, _LETTERS_A_PANEL * len(labels)), parse_math=False)
    panels = figure.subplots(1, len(labels), sharex=True)
    for panel, label in zip(panels, labels, strict=True):
        panel.set(xlabel=abscissa, ylabel=label)
        panel.grid(alpha=0.3)
    return figure, panels


def _wrapped(title: str, width: int) -> str:
    """Escape what is not printable, and wrap. Matplotlib's own wrapping takes the $ of a file name for a formula."""
    lines = ("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in title.split("\n"))
    return "\n".join(textwrap.fill(line, width) for line in lines)


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as temporary, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # The font need not have a file name's letters.
        figure.savefig(temporary, format=path.suffix[1:].lower())


def _column(rows: Sequence[Row], name: str) -> np.ndarray[Any, Any]:
    return np.array([row[name] for row in rows], float)


def plot_flow(
    path: Path, title: str, rows: Sequence[Row], reference: float, t0: float | None, w0: float | None
) -> None:
    """Draw t²E, its logarithmic slope and the topological charge against the flow time."""
    labels = (r"$t^2 E$", r"$t\,\mathrm{d}(t^2 E)/\mathrm{d}t$", "topological charge")
    figure, (energy, slope, charge) = _panels(title, labels, r"flow time $t/a^2$")
    t, t2e = _column(rows, "time"), _column(rows, "t2e")
    energy.plot(t, t2e, label="clover")
    energy.plot(t, t**2 * _column(rows, "energy_plaquette"), linestyle="--", label="plaquette")
    slope.plot(t, t * np.gradient(t2e, t, edge_order=2 if len(t) > 2 else 1), label="clover")
    charge.plot(t, _column(rows, "topological_charge"))
    if t0 is not None:
        energy.plot(t0, reference, "ko", label=rf"$t_0/a^2 = {t0:.4f}$")
    if w0 is not None:
        slope.plot(w0**2, reference, "ko", label=rf"$w_0/a = {w0:.4f}$")
    for panel in (energy, slope):
        panel.axhline(reference, color="grey", linestyle=":")
        panel.legend()
    _save(figure, path)


def plot_pion(path: Path, title: str, rows: Sequence[Row]) -> None:
    """Draw a correlator and its effective mass."""
    figure, (correlator, mass) = _panels(title, (r"$C(t)$", r"effective mass $am$"), r"$t/a$")
    correlator.semilogy(_column(rows, "t"), _column(rows, "correlator"), "o")
    mass.plot(_column(rows, "t"), _column(rows, "effective_mass"), "o")
    mass.set_ylim(0, 1.15 * np.nanmax([*_column(rows, "effective_mass"), 0.1]))
    mass.locator_params("x", integer=True)
    _save(figure, path)


def plot_bars(path: Path, ratios: dict[str, float], label: str) -> None:
    """Draw a bar for each ratio, and a line at 1."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1 + 0.28 * len(ratios)), dpi=110, layout="constrained")
    panel = figure.subplots()
    bars = panel.barh(list(ratios), list(ratios.values()), color="#a9c8e8")
    panel.bar_label(bars, fmt="%.2f", label_type="center")
    panel.axvline(1, color="black", linewidth=1)
    panel.invert_yaxis()
    panel.set_xlabel(label)
    _save(figure, path)
