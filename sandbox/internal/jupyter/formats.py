"""Runs in a new Python kernel, and adds the formats that E2B has and Jupyter lacks. It imports no large library."""

import datetime
import math
import os
import runpy
import sys

from IPython import get_ipython
from IPython.core.formatters import BaseFormatter, JSONFormatter

CHARTS = os.path.join(os.path.dirname(__file__), "charts.py")


def plain(value: object, otherwise=str) -> object:
    """Gives what JSON can hold."""
    if isinstance(value, dict):
        return {str(key): plain(each, otherwise) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(each, otherwise) for each in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, (str, int)):
        return value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if is_a(value, "numpy", "ndarray") or is_a(value, "numpy", "generic"):
        return plain(value.tolist(), otherwise)
    return otherwise(value)


def is_a(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def refuse(value: object) -> None:
    raise TypeError(type(value))


def or_none(describe) -> object:
    """A value that has no such format still has its others."""
    try:
        return describe()
    except Exception:
        return None


class Data(BaseFormatter):
    def __call__(self, value: object) -> object:
        if is_a(value, "pandas", "DataFrame"):
            return or_none(lambda: plain(value.to_dict(orient="list")))
        return None


class Chart(BaseFormatter):
    def __call__(self, value: object) -> object:
        if is_a(value, "matplotlib.figure", "Figure"):
            return or_none(lambda: plain(runpy.run_path(CHARTS)["describe"](value)))
        return None


class JSON(JSONFormatter):
    def __call__(self, value: object) -> object:
        if type(value) in (list, dict):
            return or_none(lambda: plain(value, refuse))
        return super().__call__(value)


display = get_ipython().display_formatter
display.formatters["text/plain"].max_seq_length = 0
for mime, formatter in {"e2b/data": Data, "e2b/chart": Chart, "application/json": JSON}.items():
    display.formatters[mime] = formatter(parent=display)
