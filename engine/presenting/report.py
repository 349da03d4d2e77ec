"""A summary as one HTML file that needs no network."""

import html
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from plotly import graph_objects
from plotly.offline import get_plotlyjs

from outlay.presenting.blocks import Arrows, Histogram
from outlay.presenting.telling import tell


def render_report(title: str, summary: dict[str, Any]) -> str:
    blocks = [(type(block).__name__, block) for block in tell(summary)]
    pictures = {
        place: _picture(block, place)
        for place, (_, block) in enumerate(blocks)
        if isinstance(block, Histogram | Arrows)
    }
    templates = Environment(loader=PackageLoader("outlay.presenting", ""), autoescape=True)
    script = Markup(get_plotlyjs() if pictures else "")
    return templates.get_template("report.html").render(
        title=title, blocks=blocks, pictures=pictures, script=script
    )


def _picture(block: Histogram | Arrows, place: int) -> Markup:
    picture = _histogram(block) if isinstance(block, Histogram) else _arrows(block)
    picture.update_layout(template="none", margin={"l": 50, "r": 10, "t": 10, "b": 40})
    return Markup(
        picture.to_html(
            full_html=False,
            include_plotlyjs=False,
            div_id=f"figure-{place}",
            config={"displayModeBar": False},
        )
    )


def _histogram(block: Histogram) -> Any:
    edges = np.array(block.edges)
    bars = graph_objects.Bar(x=((edges[1:] + edges[:-1]) / 2).tolist(), y=block.counts)
    return graph_objects.Figure(bars, {"height": 220, "bargap": 0.05, "yaxis_title": "Customers"})


def _arrows(block: Arrows) -> Any:
    # Plotly reads tags in its text, so users' names are escaped for it too.
    lines = [
        graph_objects.Scatter(
            x=[0, x],
            y=[0, y],
            name=html.escape(name, quote=False),
            mode="lines+markers",
            marker_size=[0, 8],
            hoverinfo="name",
        )
        for name, (x, y) in block.tips.items()
    ]
    axes = {f"{axis}axis": {"title": f"Factor {number}"} for number, axis in enumerate("xy", 1)}
    return graph_objects.Figure(lines, {"height": 380, **axes}).update_yaxes(scaleanchor="x")
