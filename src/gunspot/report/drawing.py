"""What all figures share: their look, and the way out as SVG."""

import functools
import io
from collections.abc import Callable
from typing import ParamSpec

import matplotlib
from matplotlib.figure import Figure

Arguments = ParamSpec("Arguments")

BLUE, ORANGE, GREEN, RED, GREY = "#1f5fbf", "#d9730d", "#1b7f5c", "#c0392b", "#aab2bd"
PALETTE = (BLUE, ORANGE, GREEN, RED, "#7d4fb8", "#5b6470")

_STYLE = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#8a929c",
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "figure.constrained_layout.use": True,
    "font.size": 9.5,
    "grid.color": "#e8ebef",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "gunspot",
    "text.parse_math": False,  # A dollar sign in a name stays a dollar sign.
}


def as_svg(draw: Callable[Arguments, Figure]) -> Callable[Arguments, str]:
    """Run `draw` in the house style, and give its figure as SVG text."""

    @functools.wraps(draw)
    def drawn(*arguments: Arguments.args, **options: Arguments.kwargs) -> str:
        text = io.StringIO()
        with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
            draw(*arguments, **options).savefig(text, format="svg", metadata={"Date": None})
        return text.getvalue()

    return drawn
