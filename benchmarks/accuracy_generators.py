"""Modules on further kinds of planted cohort, beside MOFA."""

from dataclasses import replace

from alois.analyses.modules.simulation import Planting
from benchmarks.accuracy_methods import QUICK
from benchmarks.accuracy_planted import beside_mofa

SEEDS, RANK = range(101, 104), 14
BASE = Planting(200, {"mri": 120, "snp": 1200, "expr": 1800}, modules=6, signal=0.28)
KINDS = {
    "200 people": BASE,
    "heavy tails (t, 3 df)": replace(BASE, tail_degrees_of_freedom=3),
    "correlated modules (r = 0.5)": replace(BASE, correlation=0.5),
    "half of the members shared": replace(BASE, overlap=0.5),
    "normal scores": replace(BASE, skewed=False),
    "60 people": replace(BASE, people=60, signal=0.55),
    "1,000 people": replace(BASE, people=1000, signal=0.13),
    "20% of cells missing": replace(BASE, missing=0.2),
    "30% of people lack a view": replace(BASE, absent=0.3),
}


def figures():
    for name, plan in KINDS.items():
        yield beside_mofa(name, plan, SEEDS, RANK, **QUICK)
