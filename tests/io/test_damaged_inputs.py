"""Damaged spectra, visits and annotations are read or refused, and never give a traceback."""

import base64
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alois.analyses.progression.options import ProgressionOptions
from alois.analyses.progression.reading import read_visits
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.io.annotations.gene_sets import read_gene_sets
from alois.io.annotations.genes import read_gene_map, read_gene_positions
from alois.io.annotations.network import read_feature_graph, read_network
from alois.io.annotations.regions import read_regions
from alois.io.spectra.xml import read_xml_spectra
from alois.simulate.visits import simulate_adni, simulate_trajectories
from tests.analyses.staging import test_reading as spectra
from tests.io.test_damage import GARBAGE

PEAKS = base64.b64encode(np.array([2000, 1, 3000, 2], ">f4").tobytes()).decode()
VISIT_COLUMNS = {"subject": "subject", "time": "years", "event": "event", "event_time": "end"}


def visits(path):
    forecast = {"modality": "tests=memory", "static": "sex", "landmark": 1, "horizons": 2}
    return read_visits(ProgressionOptions(path, **VISIT_COLUMNS, **forecast), Ledger())


def plain(read, *more):
    return lambda path: read(path, Ledger(), *more)


FILES = {
    "run.mzML": (spectra.mzml(spectra.HEIGHTS), spectra.read),
    "run.mzXML": (
        '<mzXML><msRun><scan num="1" msLevel="1" peaksCount="2">'
        f'<peaks precision="32" byteOrder="network">{PEAKS}</peaks></scan></msRun></mzXML>',
        read_xml_spectra,
    ),
    "long.csv": (spectra.LONG.to_csv(index=False), spectra.read),
    "wide.csv": (spectra.HEIGHTS.to_csv(), spectra.read),
    "visits.csv": (simulate_trajectories(3).round(1).to_csv(index=False), visits),
    "merge.csv": (
        simulate_adni(4).adnimerge.to_csv(index=False),
        lambda path: read_visits(ProgressionOptions(path), Ledger()),
    ),
    "sets.gmt": ("one\tna\tA\tB\tC\ntwo\t\tB\tD\n", lambda path: read_gene_sets([path], Ledger())),
    "map.csv": ("probe,gene\n1_at,A /// B\n2_at,---\n3_at,C\n", plain(read_gene_map)),
    "genes.txt": ("1 100 200 A\n2 50 90 B\nX 5 9 C\n", plain(read_gene_positions)),
    "edges.tsv": ("a\tb\tcombined_score\nA\tB\t900\nB\tC\t500\n", plain(read_network, 0.4)),
    "regions.csv": ("region,x,y,z\nleft,-20,5,9\nright,20,5,9\n", read_regions),
    "graph.csv": ("from,to,weight\nA,B,0.5\nB,C,1\n", plain(read_feature_graph)),
    "matrix.csv": (",A,B,C\nA,0,1,0\nB,1,0,2\nC,0,2,0\n", plain(read_feature_graph)),
}


def read(name, content):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_bytes(content)
        return FILES[name][1](path)


@pytest.mark.parametrize("name", FILES)
def test_the_whole_file_is_read(name):
    assert read(name, FILES[name][0].encode()) is not None


@pytest.mark.parametrize("name", FILES)
@given(st.data(), st.sampled_from([0, 1, 3, 10**6]), GARBAGE)
def test_a_garbled_or_cut_off_file_raises_no_other_error(name, data, lost, garbage):
    whole = FILES[name][0].encode()
    place = data.draw(st.integers(0, len(whole) - 1))
    with suppress(InputError):
        assert read(name, whole[:place] + garbage + whole[place + lost :]) is not None


@pytest.mark.parametrize("name", ["run.mzML", "run.mzXML"])
@given(st.data())
def test_cut_off_xml_is_always_refused(name, data):
    whole = FILES[name][0].encode()
    with pytest.raises(InputError):
        read(name, whole[: data.draw(st.integers(1, len(whole) - 1))])
