"""pymoo's own integer recipe, with the paper's population and a vectorised objective.

Prints the seconds that it searched, and the share of the optimum that it then lacked.
"""

import sys
import time

import numpy as np
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.mutation.pm import PM
from pymoo.operators.repair.rounding import RoundingRepair
from pymoo.operators.sampling.rnd import IntegerRandomSampling

near, most_seconds = map(float, sys.argv[1:])
gains = np.load("gains.npy")  # customers by rich by standard contacts
everyone, optimum = np.arange(len(gains)), gains.max(axis=(1, 2)).sum()


class Contacts(Problem):
    def _evaluate(self, genes, out, *_, **__):
        genes = genes.astype(int)
        out["F"] = -gains[everyone, genes[:, ::2], genes[:, 1::2]].sum(axis=1)


most = np.tile(np.array(gains.shape[1:]) - 1, len(gains))
rounded = {"eta": 3.0, "vtype": float, "repair": RoundingRepair()}
algorithm = GA(
    pop_size=200,
    sampling=IntegerRandomSampling(),
    crossover=SBX(prob=0.8, **rounded),
    mutation=PM(**rounded),
    eliminate_duplicates=False,
)
started, short = time.perf_counter(), 1
algorithm.setup(Contacts(len(most), xl=0, xu=most, vtype=int), termination=NoTermination(), seed=1)
while short > near and time.perf_counter() - started < most_seconds:
    algorithm.next()
    short = 1 + algorithm.opt[0].F[0] / optimum
print(time.perf_counter() - started, short)
