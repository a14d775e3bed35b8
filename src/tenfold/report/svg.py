"""A Matplotlib picture as inline SVG: the same bytes every time, with text as text.

Matplotlib's own switches for this (`svg.fonttype`, `svg.hashsalt`) are global settings, which a
library must not change under a user's feet or another thread's. A small renderer does without.
"""

import hashlib
import io
import re
from collections.abc import Callable
from typing import Any

from markupsafe import Markup
from matplotlib.backend_bases import GraphicsContextBase
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox

from tenfold.charts.svg import width_in_ems
from tenfold.plots.style import dress

_POINTS_PER_INCH = 72
_LEFT, _BOTTOM, _RIGHT, _TOP = 46, 38, 12, 16
_ANCHORS = {"left": ("start", 0.0), "center": ("middle", 0.5), "right": ("end", 1.0)}
_TAG = re.compile(r"<(?!text)[^>]*>")
_RANDOM_ID = re.compile(r'(?:(?<= id=")|(?<=href="#)|(?<=url\(#))[^")]+')
_SPARE_DIGITS = re.compile(r"(?<=\d\.\d\d)\d+(?![\de])")


class _Renderer(RendererSVG):
    """Writes text as text, and keeps in `boxes` the room that it takes."""

    def __init__(self, width: float, height: float, stream: io.StringIO) -> None:
        super().__init__(width, height, stream)  # type: ignore[no-untyped-call]
        self.boxes = [Bbox.from_bounds(0, 0, width, height)]

    def open_group(self, s: str, gid: str | None = None) -> None:
        pass

    def close_group(self, s: str) -> None:
        pass

    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: bool | str
    ) -> tuple[float, float, float]:
        size = prop.get_size_in_points()
        return size * width_in_ems(s), size, 0.22 * size

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: bool | str = False,
        mtext: Text | None = None,
    ) -> None:
        width, size, descent = self.get_text_width_height_descent(s, prop, ismath)
        placement = Affine2D().rotate_deg(-angle).translate(x, y)
        corners = [(across, up) for across in (-2, width + 2) for up in (descent + 1, -size)]
        self.boxes += [Bbox([corner, corner]) for corner in placement.transform(corners)]
        # The anchor keeps the text aligned although its width is only an estimate.
        anchor, share = _ANCHORS[mtext.get_horizontalalignment() if mtext else "center"]
        x, y = placement.transform((share * width, 0))
        look = {"font-size": f"{size:g}", "text-anchor": anchor, "fill": to_hex(gc.get_rgb())}
        if angle:
            look["transform"] = f"rotate({-angle:g} {x:.1f} {y:.1f})"
        if prop.get_weight() == "bold":
            look["font-weight"] = "600"
        self.writer.element("text", s, look, x=f"{x:.1f}", y=f"{y:.1f}")  # type: ignore[no-untyped-call]

    def draw_tex(self, *args: Any, **kwargs: Any) -> None:
        self.draw_text(*args, **kwargs)


def _tidy(body: str) -> str:
    """Shorten the coordinates, and replace random ids by ones that follow from the content."""
    numbers: dict[str, int] = {}

    def tidy_tag(tag: re.Match[str]) -> str:
        text = " ".join(tag[0].split()).replace("xlink:href", "href")
        if "transform=" not in text and not text.startswith("<image"):
            text = _SPARE_DIGITS.sub("", text)
        return _RANDOM_ID.sub(lambda name: f"\0{numbers.setdefault(name[0], len(numbers))}", text)

    body = re.sub(r">\s+<", "><", _TAG.sub(tidy_tag, body.replace("\0", "")))
    digest = hashlib.sha256(body.encode(errors="replace")).hexdigest()
    return body.replace("\0", f"f{digest[:6]}-")


def svg(
    draw: Callable[..., object], *args: Any, size: tuple[float, float] = (4.2, 3.2), **options: Any
) -> Markup:
    """Return what `draw(*args, ax=ax, **options)` draws on axes of `size` inches.

    The picture grows to hold labels and legends that stick out, so no layout pass is needed.
    """
    width, height = (inches * _POINTS_PER_INCH for inches in size)
    figure = Figure(size, dpi=_POINTS_PER_INCH, frameon=False)
    figure.set_layout_engine("none")
    inner = (width - _LEFT - _RIGHT) / width, (height - _BOTTOM - _TOP) / height
    ax = dress(figure.add_axes((_LEFT / width, _BOTTOM / height, *inner)))
    # A fixed place spares Matplotlib measuring every tick to find one for the title.
    ax.set_title("", y=1)
    draw(*args, ax=ax, **options)

    stream = io.StringIO()
    renderer = _Renderer(width, height, stream)
    prologue = stream.tell()
    figure.draw(renderer)
    renderer.finalize()  # type: ignore[no-untyped-call]
    view = " ".join(f"{edge:.0f}" for edge in Bbox.union(renderer.boxes).bounds)
    body = _tidy(stream.getvalue()[prologue:]).strip()
    return Markup(f'<svg class="plot" viewBox="{view}" stroke-linejoin="round">{body}')
