"""Figures for a `Page`. Names may be a user's: they are escaped here, since Plotly reads tags in its text."""

import base64
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from wattsplit.reports.page import Figure

# Okabe and Ito's palette, which stays distinct with colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"
INK, GREY = "#1f2933", "#b8c1ca"
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, "#7b8794", "#b5a800")
MAX_POINTS = 6000
_GAP_PX, _TOP_PX, _BOTTOM_PX = 26, 28, 44

Trace = dict[str, Any]


def plain(text: object) -> str:
    return escape(str(text), quote=False)


def colour(at: int) -> str:
    return COLOURS[at % len(COLOURS)]


def packed(values: ArrayLike) -> dict[str, str]:
    """Single precision in base 64: a third of the size of text, and it holds NaN."""
    return {"dtype": "f4", "bdata": base64.b64encode(np.asarray(values, "<f4").tobytes()).decode()}


def axis(title: str = "", **options: Any) -> dict[str, Any]:
    look = {"gridcolor": "#e9edf1", "zerolinecolor": GREY, "automargin": True, "hoverformat": ".5~r"}
    return {"title": {"text": plain(title), "font": {"size": 12}, "standoff": 8}, **look, **options}


def figure(data: Sequence[Trace], height: int = 380, **layout: Any) -> Figure:
    look = {
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "margin": {"l": 64, "r": 36, "t": _TOP_PX, "b": _BOTTOM_PX},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "itemsizing": "constant"},
        "hoverlabel": {"namelength": -1},
        "modebar": {"orientation": "v", "bgcolor": "#fff0"},
        "colorway": COLOURS,
    }
    return {"data": list(data), "layout": {"height": height, **look, **layout}}


def line(name: str, x: ArrayLike, y: ArrayLike, paint: str, width: float = 1.3, dash: str = "solid") -> Trace:
    style = {"color": paint, "width": width, "dash": dash}
    return {"type": "scatter", "mode": "lines", "name": plain(name), "x": packed(x), "y": packed(y), "line": style}


@dataclass(frozen=True)
class Panel:
    title: str
    traces: Sequence[Trace]
    height_px: int = 110
    options: Mapping[str, Any] | None = None


def linked(panels: Sequence[Panel], x_title: str, shaded: Sequence[Sequence[float]] = ()) -> Figure:
    """Panels above one another on one x axis, so that they zoom together, each with its legend. `shaded` are spans."""
    total = sum(each.height_px + _GAP_PX for each in panels) - _GAP_PX
    data, layout, top = [], {}, total
    for at, panel in enumerate(panels):
        number, domain = str(at + 1) if at else "", [(top - panel.height_px) / total, top / total]
        data += [trace | {"yaxis": f"y{number}", "legend": f"legend{number}"} for trace in panel.traces]
        layout[f"yaxis{number}"] = axis(panel.title, domain=domain, **panel.options or {})
        layout[f"legend{number}"] = {
            "orientation": "h",
            "x": 0,
            "y": domain[1],
            "yanchor": "bottom",
            "bgcolor": "#fff0",
        }
        top -= panel.height_px + _GAP_PX
    spikes = {"showspikes": True, "spikemode": "across", "spikethickness": 1, "spikecolor": INK, "spikedash": "dot"}
    band = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "fillcolor": GREEN, "opacity": 0.09, "layer": "below"}
    return figure(
        data,
        total + _TOP_PX + _BOTTOM_PX,
        xaxis=axis(x_title, anchor=f"y{number}", zeroline=False, **spikes),
        shapes=[band | {"x0": float(start), "x1": float(end), "line": {"width": 0}} for start, end in shaded],
        hovermode="x",
        hoversubplots="axis",
        showlegend=True,
        **layout,
    )


def _sample(x: np.ndarray, y: np.ndarray, most: int) -> np.ndarray:
    """Indices of evenly spaced points, and of the outermost."""
    if len(x) <= most:
        return np.arange(len(x))
    return np.union1d(np.linspace(0, len(x) - 1, most).astype(int), [x.argmin(), x.argmax(), y.argmin(), y.argmax()])


def scatter(
    groups: Mapping[str, tuple[ArrayLike, ArrayLike]], x_title: str, y_title: str, lines: bool = False
) -> Figure:
    """Points by group, thinned in proportion to about `MAX_POINTS`; with `lines`, joined."""
    arrays = {name: (np.asarray(x, float), np.asarray(y, float)) for name, (x, y) in groups.items()}
    count = max(sum(len(x) for x, _ in arrays.values()), 1)
    marker = {"size": 7} if count < 200 else {"size": 4, "opacity": 0.55}
    data = []
    for at, (name, (x, y)) in enumerate(arrays.items()):
        kept = _sample(x, y, max(MAX_POINTS * len(x) // count, 50))
        style = {"mode": "lines+markers" if lines else "markers", "marker": marker | {"color": colour(at)}}
        data.append(line(name, x[kept], y[kept], colour(at)) | style)
    return figure(data, xaxis=axis(x_title), yaxis=axis(y_title))


def _named_ticks(names: Sequence[str]) -> dict[str, Any]:
    """Places 0, 1, ... with names: an axis of categories would read "2024" as a number, and merge equal names."""
    return {"tickvals": list(range(len(names))), "ticktext": [plain(each) for each in names], "zeroline": False}


def bars(names: Sequence[str], groups: Mapping[str, ArrayLike], y_title: str) -> Figure:
    """For each group, one value a name; the groups stand side by side."""
    places = list(range(len(names)))
    data = [
        {"type": "bar", "name": plain(name), "x": places, "y": packed(values), "hoverinfo": "y+name"}
        for name, values in groups.items()
    ]
    return figure(data, xaxis=axis(showgrid=False, **_named_ticks(names)), yaxis=axis(y_title), showlegend=True)


def confusion(counts: ArrayLike, classes: Sequence[str]) -> Figure:
    """Rows are the true classes. The colour is the share of the row, so that a rare class shows."""
    matrix = np.asarray(counts)
    heatmap = {
        "type": "heatmap",
        "z": (matrix / matrix.sum(axis=1, keepdims=True).clip(min=1)).tolist(),
        "text": matrix.tolist(),
        "texttemplate": "%{text}",
        "hovertemplate": "%{text}: %{z:.1%} of the row<extra></extra>",
        "colorscale": [[0, "#f2f5f8"], [1, BLUE]],
        **{"zmin": 0, "zmax": 1, "xgap": 2, "ygap": 2, "showscale": False},
    }
    ticks = _named_ticks(classes) | {"showgrid": False, "ticks": ""}
    return figure([heatmap], xaxis=axis("Predicted", **ticks), yaxis=axis("True", autorange="reversed", **ticks))


@runtime_checkable
class Percentiles(Protocol):
    def percentile_us(self, fraction: float) -> float | None: ...


def timing(series: Mapping[str, Percentiles | ArrayLike]) -> Figure:
    """Durations by percentile, with the tail stretched and the largest last. Each is a histogram, or samples in µs."""
    nines = np.linspace(0, 5, 101)
    fractions = np.append(1 - 10 ** -nines[:-1], 1.0).clip(min=1e-9)
    data = []
    for at, (name, each) in enumerate(series.items()):
        if isinstance(each, Percentiles):
            values = np.array([each.percentile_us(fraction) for fraction in fractions], float)
        else:
            samples = np.asarray(each, float)
            values = np.quantile(samples, fractions, method="inverted_cdf") if samples.size else nines * np.nan
        hover = {"customdata": packed(fractions), "hovertemplate": "%{customdata:.3%} within %{y:.4~r} µs"}
        data.append(line(name, nines, values, colour(at), 2) | hover)
    ticks = _named_ticks(["0%", "90%", "99%", "99.9%", "99.99%", "largest"])
    return figure(data, 320, xaxis=axis("Percentile", **ticks), yaxis=axis("µs", type="log"), showlegend=True)


def flows(links: Sequence[tuple[str, str, float]], unit: str) -> Figure:
    """A Sankey diagram. A negative amount flows the other way; specks are left out."""
    least = 5e-4 * max((abs(amount) for *_, amount in links), default=0.0)
    links = [(a, b, amount) if amount > 0 else (b, a, -amount) for a, b, amount in links if abs(amount) > least]
    names = list(dict.fromkeys(itertools.chain.from_iterable(link[:2] for link in links)))
    through = [max(sum(link[2] for link in links if link[end] == name) for end in (0, 1)) for name in names]
    fed, feeding = {link[1] for link in links}, {link[0] for link in links}
    node = {
        "label": [
            f"{plain(name)} {amount:.{int(amount < 100) + int(amount < 1)}f}"
            for name, amount in zip(names, through, strict=True)
        ],
        "color": [GREEN if name not in fed else BLUE if name in feeding else ORANGE for name in names],
        **{"pad": 13, "thickness": 12, "line": {"width": 0}},
    }
    link = {
        "source": [names.index(each[0]) for each in links],
        "target": [names.index(each[1]) for each in links],
        "value": [float(each[2]) for each in links],
        "color": "#b8c1ca66",
    }
    sankey = {"type": "sankey", "node": node, "link": link, "valuesuffix": f" {plain(unit)}", "valueformat": ".2f"}
    return figure([sankey], margin={"l": 4, "r": 36, "t": 10, "b": 16})
