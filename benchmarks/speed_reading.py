"""Reading: a large table beside pandas, and a study of ADNI's size in time and memory."""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from bed_reader import create_bed
from pyarrow import csv

from alois.core.ledger import Ledger
from alois.io.options import ReadingOptions
from alois.io.tables.reading import read_table
from alois.io.views.cohort import read_cohort
from benchmarks.measure import Figure, seconds

PEOPLE = [f"{100 + n % 60:03}_S_{1000 + n}" for n in range(800)]


def write_table(path, probes, features_in_rows=True):
    values = np.random.default_rng(0).normal(7, 2, (len(PEOPLE), probes)).round(4)
    rows, columns = [f"{n}_at" for n in range(probes)], PEOPLE
    if not features_in_rows:
        rows, columns, values = columns, rows, np.ascontiguousarray(values.T)
    table = pa.table([pa.array(rows), *values], names=["id", *columns])
    with path.open("wb") as file:
        file.write((",".join(table.column_names) + "\n").encode())
        csv.write_csv(table, file, csv.WriteOptions(include_header=False, quoting_style="none"))


def write_genotypes(path, snps):
    """Blocks of five linked SNPs, with one call in a hundred missing."""
    random = np.random.default_rng(0)
    properties = {
        "iid": PEOPLE,
        "sid": [f"rs{n}" for n in range(snps)],
        "chromosome": (1 + np.arange(snps) * 22 // snps).astype(str),
        "bp_position": 1 + 1000 * np.arange(snps),
        "allele_1": ["A"] * snps,
        "allele_2": ["G"] * snps,
    }
    with create_bed(path, len(PEOPLE), snps, properties) as bed:
        for _ in range(snps // 1000):
            draws = random.integers(0, 100, (2, 200, 1, len(PEOPLE)), np.uint8)
            common = random.integers(2, 50, (200, 1, 1)) + random.integers(0, 20, (200, 5, 1))
            calls = (draws < common).sum(axis=0, dtype=np.int8).reshape(1000, -1)
            calls[random.integers(0, 100, calls.shape, np.uint8) == 0] = -127
            for snp in calls:
                bed.write(snp)


def _read(views):
    start = time.perf_counter()
    cohort = read_cohort(views, None, ReadingOptions(), Ledger())
    taken = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    kept = ", ".join(f"{name} {view.values.shape[1]:,}" for name, view in cohort.views.items())
    return taken, peak / (1e9 if sys.platform == "darwin" else 1e6), kept


def _apart(work, *arguments):
    """In a fresh process. The peak of memory is inherited, so this one stays small till then."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _study(folder, probes, snps):
    views = {"probes": folder / f"{probes}.csv", "snps": folder / f"{snps}.bed"}
    _apart(write_table, views["probes"], probes)
    _apart(write_genotypes, views["snps"], snps)
    return _apart(_read, views)


def _beside_pandas(name, path, read, repeats):
    ours, peer = [], []
    for _ in range(repeats):
        peer.append(seconds(lambda: pd.read_csv(path, engine="pyarrow"), 1))
        ours.append(seconds(lambda: read(path), 1))
    detail = f"{min(ours):.2f} s against {min(peer):.2f} s"
    return Figure(f"{name}: time over pandas (pyarrow)", min(ours) / min(peer), detail=detail)


def figures():
    def as_table(path):
        return read_table(path, Ledger())

    def as_view(path):
        return read_cohort({"probes": path}, None, ReadingOptions(), Ledger())

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        small_time, small_peak, _ = _study(folder, 4_900, 60_000)
        taken, peak, kept = _study(folder, 49_000, 600_000)
        study = "800 people, 600,000 SNPs and 49,000 probes"
        yield Figure(f"Read {study}: seconds", taken, detail=f"kept: {kept}")
        yield Figure(f"Read {study}: peak GB", peak)
        yield Figure("Reading ten times the features: time ratio", taken / small_time)
        yield Figure("Reading ten times the features: memory ratio", peak / small_peak)
        path = folder / "table.csv"
        write_table(path, 50_000)
        yield _beside_pandas("Load a 50,000 x 800 table", path, as_table, 3)
        yield _beside_pandas("The same, then oriented, checked and sorted", path, as_view, 2)
        write_table(path, 5_000, features_in_rows=False)
        yield _beside_pandas("Load an 800 x 5,000 table", path, as_table, 2)
