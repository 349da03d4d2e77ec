"""CP-SAT on a whole selection problem, on both cores.

Prints the seconds to build and solve it, and the value found.
"""

import sys
import time

import numpy as np
from ortools.sat.python import cp_model

CENTS = 100
gap, most_seconds = map(float, sys.argv[1:])
problem = dict(np.load("selection.npz"))
started, model = time.perf_counter(), cp_model.CpModel()
taken = [model.new_bool_var("") for _ in problem["values"]]
starts = np.flatnonzero(np.diff(problem["group"], prepend=-1, append=-1))
for first, after in np.column_stack([starts[:-1], starts[1:]])[np.diff(starts) > 1]:
    model.add_at_most_one(taken[first:after])
total = cp_model.LinearExpr.weighted_sum
model.add(total(taken, problem["costs"].tolist()) <= int(problem["budget"]))
model.maximize(total(taken, np.rint(CENTS * problem["values"]).astype(int).tolist()))
solver = cp_model.CpSolver()
solver.parameters.num_workers = 2
solver.parameters.relative_gap_limit = gap
solver.parameters.max_time_in_seconds = most_seconds
found = solver.solve(model) in (cp_model.OPTIMAL, cp_model.FEASIBLE)
print(time.perf_counter() - started, found * solver.objective_value / CENTS)
