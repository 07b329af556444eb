"""Matplotlib's figures as small SVG images that follow the reader's light or dark scheme."""

import io
import re
import warnings
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, RED, GREY = "#3b82d0", "#d9533c", "#8a8f98"  # each stands out from white and from black
STYLE: Any = {
    **{"svg.hashsalt": "oddwire", "svg.fonttype": "none", "savefig.transparent": True, "path.simplify": False},
    **{"font.size": 9, "text.parse_math": False, "timezone": "UTC", "date.converter": "concise"},
    **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
    **{"axes.edgecolor": GREY, "axes.grid": True, "axes.axisbelow": True, "grid.color": GREY, "grid.alpha": 0.22},
    **{"xtick.major.size": 0, "ytick.major.size": 0, "xtick.minor.size": 0, "ytick.minor.size": 0},
}
TEXT = (
    "text{font-family:system-ui,sans-serif!important;fill:#59626e}@media(prefers-color-scheme:dark){text{fill:#9ba5b3}}"
)


@dataclass
class Plot:
    title: str
    caption: str = ""
    svg: str = ""

    @property
    def url(self) -> str:
        """As an image, it can run nothing and load nothing, whatever its labels say."""
        return f"data:image/svg+xml;base64,{b64encode(self.svg.encode()).decode()}"


@contextmanager
def drawing(plot: Plot, across: str, up: str, inches: tuple[float, float]) -> Iterator[Axes]:
    """Give axes to draw on, then fill in `plot.svg`."""
    with matplotlib.rc_context(matplotlib.rcParamsDefault | STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        figure = Figure(inches, layout="constrained")
        yield figure.add_subplot(xlabel=across, ylabel=up)
        figure.savefig(
            file := io.StringIO(), format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    svg = file.getvalue()
    svg = re.sub(r'<path d="[^"]*"', _shortened, svg[svg.index("<svg") :])
    plot.svg = svg.replace("</style>", f"{TEXT}</style>", 1)


def _shortened(path: re.Match[str]) -> str:
    """Keep a tenth of a point."""
    return " ".join(re.sub(r"(\.\d)\d+", r"\1", path[0]).split())
