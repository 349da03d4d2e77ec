"""A summary as one HTML file that needs no network."""

import base64
import gzip
import json
from importlib import resources
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from outlay.presenting.blocks import Chart, Lookup, Slider
from outlay.presenting.telling import tell_in_full
from outlay.results import PlanResult

MOST_TO_LOOK_UP = 200_000


def render_report(title: str, summary: dict[str, Any], plan: PlanResult | None = None) -> str:
    blocks = tell_in_full(summary, _lookup(plan) if plan else None)
    own = resources.files("outlay.presenting")
    scripts = [own / "report.js"]
    if any(isinstance(block, Chart | Slider) for block in blocks):
        # Read as a file, since importing Plotly's Python side takes longer than the whole report.
        scripts.insert(0, resources.files("plotly") / "package_data" / "plotly.min.js")
    templates = Environment(loader=PackageLoader("outlay.presenting", ""), autoescape=True)
    return templates.get_template("report.html").render(
        title=title,
        as_of=summary["as_of"],
        blocks=[(type(block).__name__, block) for block in blocks],
        style=Markup((own / "report.css").read_text("utf-8")),
        scripts=[Markup(script.read_text("utf-8")) for script in scripts],
    )


def _lookup(result: PlanResult) -> Lookup:
    """Those with the most at stake come first, and are the ones kept where there are too many."""
    plan = result.plan.drop(columns=["selected", "clv_low", "clv_high", "segment"], errors="ignore")
    table = plan.merge(result.reasons, on="customer_id", how="left")
    table = table.sort_values(["gain", "annual_cost"], ascending=False, kind="stable")
    table = table.head(MOST_TO_LOOK_UP)
    money = 0 if table["clv"].abs().median() >= 1000 else 2
    columns = {}
    for name, values in table.items():
        if pd.api.types.is_float_dtype(values):
            values = values.round(2 if name in ("p_active", "share", "annual_cost") else money)
        columns[name] = np.where(values.isna(), np.array(None), values.astype(object)).tolist()
    packed = json.dumps({"columns": columns, "all": len(plan)}, separators=(",", ":"))
    return Lookup(
        base64.b64encode(gzip.compress(packed.encode(), 4, mtime=0)).decode(),
        list(result.summary["channels"]),
    )
