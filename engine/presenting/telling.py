"""Any command's summary as blocks: its result, what went into it, and the checks."""

from typing import Any

from outlay.presenting.backtest import backtest_blocks
from outlay.presenting.blocks import Block, with_range
from outlay.presenting.inputs import input_sentences
from outlay.presenting.plan import plan_blocks
from outlay.presenting.wallet import wallet_blocks


def tell(summary: dict[str, Any]) -> list[Block]:
    if "backtest" in summary:
        blocks = backtest_blocks(summary)
    elif "rules" in summary:
        blocks = plan_blocks(summary)
    else:
        blocks = wallet_blocks(summary["wallet"]) if "wallet" in summary else [_forecast(summary)]
    if used := summary.get("covariates", {}).get("used"):
        blocks.append(f"Covariates used: {', '.join(used)}.")
    raised = [check for check in summary["checks"] if check["verdict"] != "pass"]
    return [
        *blocks,
        *input_sentences(summary["inputs"]),
        *(f"{check['verdict'].capitalize()}: {check['sentence']}" for check in raised),
        f"{len(summary['checks']) - len(raised)} of {len(summary['checks'])} checks pass. Ranges "
        "are 90% intervals.",
    ]


def _forecast(summary: dict[str, Any]) -> str:
    forecast = summary["forecast"]
    return (
        f"After {summary['as_of']} and through {forecast['until']}, expect "
        f"{with_range(forecast['purchases'])} purchases and {with_range(forecast['revenue'])} of "
        f"revenue from today's {summary['inputs']['transactions']['customers']:,} customers. "
        f"About {forecast['active_customers']:,.0f} of them are still active. New customers are "
        "not included."
    )
