"""Text in matplotlib's files, without its settings or the warning filters, which belong to the whole process."""

from __future__ import annotations

import io
import math
import re
from html import escape
from typing import TYPE_CHECKING, BinaryIO

from matplotlib.backend_bases import FigureCanvasBase, GraphicsContextBase
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_hex
from matplotlib.font_manager import FontProperties, findfont, get_font

if TYPE_CHECKING:
    from matplotlib.text import Text

_ANCHORS = {"left": ("start", 0.0), "center": ("middle", 0.5), "right": ("end", 1.0)}
_RANDOM_ID = re.compile(r'(?<=[#"])(?:[a-z]|image)[0-9a-f]{10}(?=[")])')


class StandIns:
    """Puts a box for each character that the fonts lack, of which matplotlib would warn."""

    def __init__(self) -> None:
        self.missing: dict[str, None] = {}
        families = FontProperties().get_family()
        self._fonts = [
            [get_font(findfont(FontProperties(family=[family], weight=weight))) for family in families]
            for weight in ("normal", "bold")
        ]

    def _has(self, letter: str) -> bool:
        return letter == "\n" or all(any(font.get_char_index(ord(letter)) for font in each) for each in self._fonts)

    def __call__(self, text: str) -> str:
        missing = dict.fromkeys(letter for letter in text if not self._has(letter))
        self.missing.update(missing)
        return text.translate(dict.fromkeys(map(ord, missing), "□" if self._has("□") else "?"))


class _TextRenderer(RendererSVG):
    """It sets the text aside as SVG elements, where matplotlib's own would draw outlines."""

    def __init__(self, width: float, height: float, file: io.StringIO) -> None:
        super().__init__(width, height, file, image_dpi=150, metadata={"Date": None})  # type: ignore[no-untyped-call]
        self.texts: list[str] = []
        self._stand_ins = StandIns()

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: object) -> tuple[float, float, float]:
        text = self._stand_ins(s)
        width, height, descent = super().get_text_width_height_descent(text, prop, False)  # type: ignore[no-untyped-call]
        return width, height, descent

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: object = False,
        mtext: Text | None = None,
    ) -> None:
        # Anchored at its aligned side, since the viewer's font may be of another width.
        anchor, share = _ANCHORS["left" if mtext is None else mtext.get_horizontalalignment()]
        along = share * self.get_text_width_height_descent(s, prop, False)[0]
        x, y = x + along * math.cos(math.radians(angle)), y - along * math.sin(math.radians(angle))
        family = escape(f"'{prop.get_name()}', sans-serif")
        self.texts.append(
            f' <text transform="translate({x:.2f} {y:.2f}) rotate({0 - angle:g})" text-anchor="{anchor}" '
            f'font-family="{family}" font-size="{prop.get_size_in_points():g}" font-weight="{prop.get_weight()}" '
            f'fill="{to_hex(gc.get_rgb())}">{escape(s, quote=False)}</text>\n'
        )


class TextCanvas(FigureCanvasBase):
    """Writes an SVG whose labels are text, and whose bytes are the same each time."""

    fixed_dpi = 72

    @classmethod
    def get_default_filetype(cls) -> str:
        return "svg"

    def print_svg(self, file: BinaryIO, **_: object) -> None:
        width, height = self.figure.get_size_inches() * self.fixed_dpi
        renderer = _TextRenderer(width, height, drawing := io.StringIO())
        self.figure.draw(renderer)
        renderer.finalize()  # type: ignore[no-untyped-call]
        ids: dict[str, str] = {}
        shapes = _RANDOM_ID.sub(lambda found: ids.setdefault(found[0], f"shape{len(ids)}"), drawing.getvalue())
        file.write(shapes.replace("</svg>", "".join(renderer.texts) + "</svg>").encode())
