"""The report's charts."""

import html
from typing import Any

import numpy as np

from outlay.presenting.blocks import Chart

INK, BAND, MUTED, ACCENT = "#1f5fa8", "rgba(31,95,168,0.16)", "#aab3bf", "#b4530a"
Trace = dict[str, Any]


def _text(name: str) -> str:
    """Plotly reads tags in its text, so users' names are escaped for it too."""
    return html.escape(name, quote=False)


def _axis(title: str, **settings: Any) -> dict[str, Any]:
    return {"title": {"text": title}, "automargin": True, "fixedrange": True, **settings}


def _band(x: list[float], mean: list[float], low: list[float], high: list[float]) -> list[Trace]:
    edge = {"x": x, "mode": "lines", "line": {"width": 0}, "hoverinfo": "skip", "showlegend": False}
    return [
        edge | {"y": low},
        edge | {"y": high, "fill": "tonexty", "fillcolor": BAND},
        {
            "x": x,
            "y": mean,
            "mode": "lines",
            "line": {"color": INK},
            "name": "",
            "showlegend": False,
        },
    ]


def _curve(points: list[dict[str, Any]], name: str) -> list[Trace]:
    keys = ("budget", name, f"{name}_low", f"{name}_high")
    return _band(*([point[key] for point in points] for key in keys))


def _markers(name: str, spots: list[tuple[float, float]], colour: str, symbol: str) -> Trace:
    x, y = zip(*spots, strict=True)
    marker = {"color": colour, "size": 11, "symbol": symbol}
    return {"x": x, "y": y, "mode": "markers", "marker": marker, "name": _text(name)}


def budget_curve(
    points: list[dict[str, Any]], today: float, plans: dict[str, tuple[float, float]]
) -> Chart:
    """`plans` are marked at their budget and their change from today."""
    symbols = ("circle", "square", "triangle-up", "cross", "star")
    traces = [*_curve(points, "change"), _markers("Today", [(today, 0)], "#1c2430", "diamond")]
    for place, (name, spot) in enumerate(list(plans.items())[: len(symbols)]):
        traces.append(_markers(name, [spot], ACCENT, symbols[place]))
    layout = {"xaxis": _axis("Budget a year"), "yaxis": _axis("Change in profit"), "height": 360}
    caption = "Change in profit from today over the horizon, for the best plan at each budget"
    return Chart(caption, traces, layout)


def returns(points: list[dict[str, Any]]) -> list[Chart]:
    spending = [point for point in points if point["roi"] is not None]
    return [
        Chart(
            caption,
            _curve(spending, name),
            {"xaxis": _axis("Budget a year"), "yaxis": _axis("ROI", rangemode="tozero")},
            half_width=True,
        )
        for name, caption in (("roi", "ROI of the whole"), ("marginal_roi", "ROI of the next unit"))
        if spending
    ]


def response_curve(name: str, channel: dict[str, Any]) -> Chart:
    curve, observed = channel["response"], channel.get("observed", [])
    traces = _band(*(curve[key] for key in ("contacts", "mean", "low", "high")))
    last = max(curve["contacts"][-1], 1)
    layout = {
        "xaxis": _axis("Contacts a year", range=[-0.02 * last, 1.2 * last + 0.5]),
        "yaxis": _axis("Rise in revenue", tickformat=".1~%", domain=[0.28 * any(observed), 1]),
        "height": 320,
    }
    caption = f"{name}: {channel['evidence']} evidence"
    if any(observed):
        bars = {"type": "bar", "y": observed, "yaxis": "y2", "marker": {"color": MUTED}}
        traces.append(bars | {"name": "customer-years", "showlegend": False})
        layout["yaxis2"] = _axis("Seen", domain=[0, 0.2], nticks=2)
        layout["xaxis"]["anchor"] = "y2"  # type: ignore[index]
    return Chart(caption, traces, layout, half_width=True)


def wallet_map(segments: dict[str, dict[str, float]]) -> Chart:
    bands = range(1, 6)
    cells = [[segments[f"wallet{size}_share{share}"] for share in bands] for size in bands]
    trace = {
        "type": "heatmap",
        "x": [f"to {20 * share}%" for share in bands],
        "y": ["smallest", "2nd", "3rd", "4th", "largest"],
        "z": [[cell["outside"] for cell in row] for row in cells],
        "text": [[f"{cell['customers']:,}" for cell in row] for row in cells],
        "texttemplate": "%{text}",
        "hovertemplate": "%{text} customers, %{z:,.0f} elsewhere<extra></extra>",
        "colorscale": [[0, "#f2f6fb"], [1, INK]],
        "colorbar": {"thickness": 12},
        "xgap": 2,
        "ygap": 2,
    }
    layout = {
        "xaxis": _axis("The firm's share"),
        "yaxis": _axis("Wallet, by fifths"),
        "height": 320,
    }
    return Chart(
        "Customers by wallet and share, shaded by what they have elsewhere", [trace], layout
    )


def histogram(caption: str, counts: list[int], edges: list[float]) -> Chart:
    middles = (np.array(edges[1:]) + edges[:-1]) / 2
    bars = {"type": "bar", "x": middles.tolist(), "y": counts, "marker": {"color": INK}}
    layout = {"height": 220, "bargap": 0.05, "yaxis": _axis("Customers")}
    return Chart(caption, [bars], layout, half_width=True)


def arrows(caption: str, tips: dict[str, list[float]]) -> Chart:
    """From the origin, within the unit circle."""
    style = {"mode": "lines+markers", "marker": {"size": [0, 8]}, "hoverinfo": "name"}
    lines = [
        {"x": [0, x], "y": [0, y], "name": _text(name), **style} for name, (x, y) in tips.items()
    ]
    axes = {"xaxis": _axis("Factor 1"), "yaxis": _axis("Factor 2", scaleanchor="x")}
    return Chart(caption, lines, {"height": 420, **axes})
