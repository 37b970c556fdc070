"""Reads the data back from a matplotlib figure, in the form of E2B's charts."""

from __future__ import annotations

import re
from typing import Callable

import numpy
from matplotlib import category, dates, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PathCollection
from matplotlib.container import BarContainer
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch, Wedge

UNIT = re.compile(r"\s\((.*?)\)|\[(.*?)\]")


def describe(figure: Figure) -> dict | None:
    charts = [describe_axes(axes) for axes in figure.axes if axes.get_label() != "<colorbar>"]
    if len(charts) > 1:
        title = figure._suptitle and figure._suptitle.get_text()
        return {"type": "superchart", "title": title, "elements": charts}
    return charts[0] if charts else None


def describe_axes(axes: Axes) -> dict:
    chart = pie(axes) or bars(axes) or boxes(axes) or points(axes) or {"type": "unknown", "elements": []}
    return {"title": axes.get_title() or None, **chart}


def labels(x: Axis, y: Axis) -> dict:
    fields = {}
    for name, axis in (("x", x), ("y", y)):
        label = axis.get_label_text()
        unit = UNIT.search(label)
        fields[name + "_label"] = label or None
        fields[name + "_unit"] = unit and (unit[1] or unit[2])
    return fields


def name_of(artist: object, otherwise: str) -> str:
    label = artist.get_label()
    return label if label and not label.startswith("_") else otherwise


def tick_labels(axis: Axis) -> list[str]:
    return axis.get_major_formatter().format_ticks(axis.get_majorticklocs())


def scale_of(axis: Axis) -> tuple[str, Callable]:
    """Also gives the function from a coordinate to the value that it stands for."""
    converter = axis.get_converter() if hasattr(axis, "get_converter") else axis.converter
    if getattr(axis, "freq", None):  # pandas counts periods, and not days
        from pandas import Period
        return "datetime", lambda at: Period(ordinal=int(at), freq=axis.freq).to_timestamp()
    if isinstance(converter, category.StrCategoryConverter):
        names = dict(zip(axis.get_majorticklocs(), tick_labels(axis)))
        return "categorical", lambda at: names.get(at, at)
    if type(converter).__module__ == dates.__name__ or isinstance(converter, dates.DateConverter):
        return "datetime", dates.num2date
    return axis.get_scale(), float


def namer(axis: Axis) -> Callable[[float], str]:
    """Names a bar or a box by the nearest tick if the ticks are names, and otherwise by its position."""
    ticks, names = numpy.asarray(axis.get_majorticklocs()), tick_labels(axis)
    if names and isinstance(axis.get_major_locator(), (ticker.FixedLocator, category.StrCategoryLocator)):
        return lambda at: names[abs(ticks - at).argmin()]
    scale, value = scale_of(axis)
    return lambda at: value(at).isoformat() if scale == "datetime" else f"{at:g}"


def pie(axes: Axes) -> dict | None:
    elements = [{"label": wedge.get_label(), "angle": abs(wedge.theta2 - wedge.theta1), "radius": wedge.r}
                for wedge in axes.patches if isinstance(wedge, Wedge)]
    return {"type": "pie", "elements": elements} if elements else None


def bars(axes: Axes) -> dict | None:
    groups = [group for group in axes.containers if isinstance(group, BarContainer)]
    if not groups:
        return None
    across = int(groups[0].orientation == "horizontal")
    both = (axes.xaxis, axes.yaxis)
    name = namer(both[across])
    elements = [
        {"label": name(bar.get_bbox().get_points()[:, across].mean()), "value": value,
         "group": name_of(group, f"Group {number}")}
        for number, group in enumerate(groups) for bar, value in zip(group, group.datavalues)
    ]
    return {"type": "bar", **labels(both[across], both[1 - across]), "elements": elements}


def boxes(axes: Axes) -> dict | None:
    """A box plot leaves only lines, so a box is known by its shape: a rectangle with two whiskers and a median."""
    shapes = [line.get_xydata() for line in axes.lines]
    shapes += [patch.get_path().vertices[:5] for patch in axes.patches if isinstance(patch, PathPatch)]
    # A triangle marks a mean.
    marks = [line.get_xydata() for line in axes.lines if line.get_linestyle() == "None" and line.get_marker() != "^"]
    for order, x, y in (([0, 1], axes.xaxis, axes.yaxis), ([1, 0], axes.yaxis, axes.xaxis)):
        segments = [shape[:, order] for shape in shapes if len(shape) == 2]
        outlines = [shape[:, order] for shape in shapes if len(shape) == 5 and (shape[0] == shape[4]).all()]
        found = dict(filter(None, (box(each, segments, [mark[:, order] for mark in marks]) for each in outlines)))
        if found:
            name = namer(x)
            elements = [{"label": name(at), **fields} for at, fields in found.items()]
            return {"type": "box_and_whisker", **labels(x, y), "elements": elements}
    return None


def box(outline: numpy.ndarray, segments: list, marks: list) -> tuple[float, dict] | None:
    (left, low), (right, high) = outline.min(axis=0), outline.max(axis=0)
    centre = (left + right) / 2
    ends = [each[1, 1] for each in segments if numpy.allclose(each[:, 0], centre) and each[0, 1] in (low, high)]
    medians = [each[0, 1] for each in segments if numpy.allclose(each[:, 0], (left, right))]
    if len(ends) < 2 or not medians or left == right:
        return None
    outliers = [value for each in marks for at, value in each if numpy.isclose(at, centre)]
    return centre, {"min": min(ends), "first_quartile": low, "median": medians[0], "third_quartile": high,
                    "max": max(ends), "outliers": outliers}


def points(axes: Axes) -> dict | None:
    lines = [(line, line.get_xydata()) for line in axes.lines if line.get_transform() == axes.transData]
    dots = [(each, each.get_offsets()) for each in axes.collections if isinstance(each, PathCollection)]
    if not lines and not dots:
        return None
    chart = {"type": "line" if lines else "scatter", **labels(axes.xaxis, axes.yaxis), "elements": []}
    values = {}
    for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        chart[name + "_scale"], values[name] = scale_of(axis)
        chart[name + "_ticks"] = [values[name](tick) for tick in axis.get_majorticklocs()]
        chart[name + "_tick_labels"] = tick_labels(axis)
    for number, (artist, pairs) in enumerate(lines or dots):
        chart["elements"].append({
            "label": name_of(artist, f"{'Line' if lines else 'Group'} {number}"),
            "points": [(values["x"](x), values["y"](y)) for x, y in pairs],
        })
    return chart
