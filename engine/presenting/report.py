"""A summary as one HTML file that needs no network."""

from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from plotly import graph_objects
from plotly.offline import get_plotlyjs

from outlay.presenting.blocks import Histogram
from outlay.presenting.telling import tell


def render_report(title: str, summary: dict[str, Any]) -> str:
    blocks = [(type(block).__name__, block) for block in tell(summary)]
    pictures = {
        place: _histogram(block, place)
        for place, (_, block) in enumerate(blocks)
        if isinstance(block, Histogram)
    }
    templates = Environment(loader=PackageLoader("outlay.presenting", ""), autoescape=True)
    script = Markup(get_plotlyjs() if pictures else "")
    return templates.get_template("report.html").render(
        title=title, blocks=blocks, pictures=pictures, script=script
    )


def _histogram(block: Histogram, place: int) -> Markup:
    """Numbers only: Plotly reads tags in its text, so captions stay in the template."""
    edges = np.array(block.edges)
    bars = graph_objects.Bar(x=((edges[1:] + edges[:-1]) / 2).tolist(), y=block.counts)
    layout = {
        "template": "none",
        "height": 220,
        "bargap": 0.05,
        "yaxis_title": "Customers",
        "margin": {"l": 50, "r": 10, "t": 10, "b": 30},
    }
    picture = graph_objects.Figure(bars, layout)
    return Markup(
        picture.to_html(
            full_html=False,
            include_plotlyjs=False,
            div_id=f"figure-{place}",
            config={"displayModeBar": False},
        )
    )
