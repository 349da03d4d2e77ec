"""The closest calls of a selection, settled by CP-SAT."""

from typing import NamedTuple

import numpy as np

from outlay.optimizers.arrays import Counts
from outlay.optimizers.options import Options, Rows


class Settled(NamedTuple):
    chosen: Counts | None
    most_gained: float  # over the base, by any swaps within the core
    work: float


def settle_core(
    options: Options,
    rows: Rows,
    capacity: Counts,
    base: Counts,
    hint: Counts,
    core: Counts,
    work: float,
    tolerance: float,
) -> Settled:
    """The best swaps from `base`, which need not fit the limits, to options in the core."""
    from ortools.sat.python import cp_model  # slow to import, and often not needed

    owners = options.owner(core)
    gains = options.value[core] - options.value[base[owners]]
    change = options.policy[core].astype(np.int64) - options.policy[base[owners]]
    extra, spare = rows.extra_use(owners, change), capacity - rows.used(options.policy[base])
    largest = float(np.abs(gains).max(initial=1e-100))
    scale = 1.0 if (gains == np.round(gains)).all() and largest < 1e12 else 1e10 / largest

    model = cp_model.CpModel()
    swaps = [model.new_bool_var("") for _ in core]
    rivals: dict[int, list[cp_model.IntVar]] = {}
    for swap, owner, option in zip(swaps, owners, core, strict=True):
        rivals.setdefault(owner, []).append(swap)
        model.add_hint(swap, bool(hint[owner] == option))
    for members in rivals.values():
        model.add_at_most_one(members)
    weighted = cp_model.LinearExpr.weighted_sum
    for row, most in enumerate(spare.tolist()):
        entries = slice(extra.indptr[row], extra.indptr[row + 1])
        involved = [swaps[place] for place in extra.indices[entries]]
        model.add(weighted(involved, extra.data[entries].tolist()) <= most)
    # Gains round up, so that the solver's bound holds for the true values too.
    model.maximize(weighted(swaps, np.ceil(gains * scale).astype(np.int64).tolist()))

    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.max_deterministic_time = work
    solver.parameters.absolute_gap_limit = tolerance * scale
    solver.parameters.catch_sigint_signal = False
    status = solver.solve(model)
    if status == cp_model.INFEASIBLE:
        return Settled(None, -np.inf, solver.deterministic_time)
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return Settled(None, np.inf, work)
    taken = np.array([solver.boolean_value(swap) for swap in swaps], dtype=bool)
    chosen = base.copy()
    chosen[owners[taken]] = core[taken]
    return Settled(chosen, solver.best_objective_bound / scale, solver.deterministic_time)
