"""Figures with sliders, both in a live kernel and in static HTML."""

import base64
import copy
import html
import io
import itertools
import os
import traceback
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import CodeType, FunctionType
from typing import Any

import ipywidgets
import matplotlib.pyplot as plt
from IPython.display import display
from matplotlib.figure import Figure
from PIL import Image

__all__ = ["Slider"]

# The script that shows one frame of a static slider, and hides the others.
# Frames are stored in row-major order of the sliders' positions.
_ON_INPUT = """
let shown = 0;
for (const input of this.querySelectorAll('input')) {
  const names = input.parentNode.querySelectorAll('option');
  const name = names[input.value].label;
  input.setAttribute('aria-valuetext', name);
  input.nextElementSibling.textContent = name;
  shown = shown * names.length + Number(input.value);
}
this.querySelectorAll('img').forEach((img, i) => img.hidden = i != shown);
"""
# A saved notebook keeps no widget, so a still stands by to take its place
# and that of JupyterLab's "model not found". The live widget hides it.
_STILL = """<div class="pulib-still" id="{id}"><style>
.jp-OutputArea-child:has(.pulib-still) + *
.jp-OutputArea-output.jupyter-widgets {{display: none}}
</style><p><i>Run the notebook to get the sliders.</i></p>
<img alt="" src="{source}"></div>"""


def _data_url(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _names_used(code: CodeType) -> set[str]:
    """Return the names that some code, or any function inside it, looks up."""
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= _names_used(constant)
    return names


def _with_own_globals(draw: Callable[..., Figure]) -> Callable[..., Figure]:
    """Return a copy of `draw` that later cells of a notebook cannot affect.

    A live slider calls `draw` long after its cell has run, when the notebook's
    variables may have changed. So the copy gets a namespace of its own, with
    copies of the variables that it uses. Functions of the notebook that it
    calls are copied in the same way.
    """
    if not isinstance(draw, FunctionType):
        return draw
    notebook = draw.__globals__
    namespace = dict(notebook)
    not_yet_copied = set(notebook)

    def copy_function(function: FunctionType) -> FunctionType:
        names = _names_used(function.__code__) & not_yet_copied
        not_yet_copied.difference_update(names)  # first, in case of recursion
        for name in names:
            namespace[name] = copy_value(notebook[name])
        copied = FunctionType(
            function.__code__,
            namespace,
            argdefs=function.__defaults__,
            closure=function.__closure__,
        )
        copied.__kwdefaults__ = function.__kwdefaults__
        return copied

    def copy_value(value: Any) -> Any:
        if isinstance(value, FunctionType) and value.__globals__ is notebook:
            return copy_function(value)
        try:
            return copy.deepcopy(value)
        except Exception:  # it cannot be copied: a module, say
            return value

    return copy_function(draw)


def _as_text(value: object) -> str:
    """Return what a slider shows beside it for one of its values."""
    return f"{value:.4g}" if isinstance(value, float) else str(value)


class Slider:
    """A figure that is redrawn as its sliders move.

    Leave it as the last expression of a notebook cell. It shows live
    ipywidgets, unless the environment variable ``PULIB_STATIC_SLIDERS``
    is set: then every frame is drawn at once, as HTML that needs no
    kernel.

    Parameters
    ----------
    draw : callable
        Takes one value from each slider, and returns a new figure. It
        sees the notebook's variables as they were when the slider was
        made, whatever later cells do to them.
    values : dict
        For each slider, its label and the values that it offers.
    start : list, optional
        The value at which each slider starts; by default its first.
    """

    def __init__(
        self,
        draw: Callable[..., Figure],
        values: Mapping[str, Iterable[object]],
        start: Sequence[object] | None = None,
    ) -> None:
        self._draw = _with_own_globals(draw)
        self._values = {label: list(v) for label, v in values.items()}
        self._names = {
            label: [_as_text(value) for value in offered]
            for label, offered in self._values.items()
        }
        if not values or not all(self._values.values()):
            raise ValueError("Give at least one slider, each with values.")
        if start is None:
            start = [offered[0] for offered in self._values.values()]
        if len(start) != len(values):
            raise ValueError("start needs one value for each slider.")
        self._start = tuple(
            self._position(label, value)
            for label, value in zip(values, start, strict=True)
        )
        self._start_frame = self._frame(self._start)

    def __repr__(self) -> str:
        return f"Slider({', '.join(self._values)})"

    def _position(self, label: str, value: Any) -> int:
        """Return the index of a value among those that a slider offers."""
        for position, offered in enumerate(self._values[label]):
            # 0.3 must find the 0.30000000000000004 of a linspace.
            close = isinstance(offered, float) and (
                abs(offered - value) <= 1e-9 * abs(offered)
            )
            if close or offered == value:
                return position
        raise ValueError(f"start={value!r} is not a value of {label!r}.")

    def _frame(self, positions: Sequence[int]) -> bytes:
        """Draw one PNG, with few colours so that a page stays small."""
        pairs = zip(self._values.values(), positions, strict=True)
        figure = self._draw(*(offered[i] for offered, i in pairs))
        if not isinstance(figure, Figure):
            raise TypeError("draw must return its Matplotlib figure.")
        raw, png = io.BytesIO(), io.BytesIO()
        figure.savefig(raw, format="png", pil_kwargs={"compress_level": 0})
        plt.close(figure)
        image = Image.open(raw).convert("RGB")
        image.quantize(256, Image.Quantize.MAXCOVERAGE).save(png, "png")
        return png.getvalue()

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        """Give Jupyter static HTML, or else a still and the live widget."""
        if os.environ.get("PULIB_STATIC_SLIDERS"):
            return {"text/html": self._html(), "text/plain": repr(self)}
        still_id = f"still-{uuid.uuid4().hex}"
        still = _STILL.format(id=still_id, source=_data_url(self._start_frame))
        display({"text/html": still}, raw=True)
        bundle = self._widget(still_id)._repr_mimebundle_()
        return bundle | {"text/plain": repr(self)}

    def _widget(self, still_id: str = "still") -> ipywidgets.VBox:
        """Return live sliders above their figure, and hide the still."""
        image = ipywidgets.Image(value=self._start_frame)
        image.layout.align_self = "flex-start"
        note = ipywidgets.HTML()
        hide = ipywidgets.HTML(f"<style>#{still_id} {{display: none}}</style>")
        sliders = [
            ipywidgets.SelectionSlider(
                description=label,
                options=names,
                index=start,
                continuous_update=False,
                style={"description_width": "initial"},
                layout={"width": "30em", "max_width": "95%"},
            )
            for (label, names), start in zip(
                self._names.items(), self._start, strict=True
            )
        ]

        def redraw(_: object) -> None:
            open_before = set(plt.get_fignums())
            try:
                image.value = self._frame([slider.index for slider in sliders])
                note.value = ""
                image.layout.display = None
            except Exception:  # ipywidgets would only write it to a log
                error = html.escape(traceback.format_exc())
                note.value = f"<pre>{error}</pre>"
                image.layout.display = "none"
                for number in set(plt.get_fignums()) - open_before:
                    plt.close(number)

        for slider in sliders:
            slider.observe(redraw, "index")
        return ipywidgets.VBox([*sliders, image, note, hide])

    def _html(self) -> str:
        """Return HTML with an input for each slider, and every frame."""
        parts = []
        for label, start in zip(self._names, self._start, strict=True):
            names = [html.escape(name) for name in self._names[label]]
            options = "".join(f'<option label="{name}">' for name in names)
            parts.append(
                f"<label><span>{html.escape(label)}</span>"
                f'<input type="range" autocomplete="off" value="{start}" '
                f'max="{len(names) - 1}" aria-valuetext="{names[start]}">'
                f"<span>{names[start]}</span>"
                f"<datalist>{options}</datalist></label>"
            )
        grid = (range(len(names)) for names in self._names.values())
        for positions in itertools.product(*grid):
            if positions == self._start:
                png, hidden = self._start_frame, ""
            else:
                png, hidden = self._frame(positions), "hidden "
            parts.append(f'<img alt="" {hidden}src="{_data_url(png)}">')
        body = "".join(parts)
        return f'<div class="pulib-slider" oninput="{_ON_INPUT}">{body}</div>'
