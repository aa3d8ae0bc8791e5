import re

import numpy as np
from scipy.stats import hypergeom

import alois


def test_coread_from_files_to_a_report_that_can_be_redrawn(data, command, tmp_path):
    def coread(name):
        return data / f"coread/COREAD_CMS13_{name}.csv"

    status, printed = command(
        "modules",
        *(f"--view={name}={coread(name)}" for name in ("gex", "muts", "cnv")),
        f"--samples={coread('subtypes')}",
        f"--gene-sets={data / 'gene_sets/ReactomePathways.gmt'}",
        f"--network={data / 'ppi/string_v12_no_textmining.tsv.gz'}",
        *("--survival=osMo,osStat", "--rank=2", "--jobs=1", "-o", out := tmp_path / "out"),
    )
    assert status == 0, printed
    page = (out / "report.html").read_text("utf-8")
    table = alois.load(out).enrichment.head(500)
    assert re.search(r"M\d is linked to msi", page)
    assert table["gene_set"].iloc[0] in page
    assert "TCGA-" not in page
    expected = hypergeom.sf(
        table["overlap"] - 1, table.background, table.set_size, table.query_size
    )
    np.testing.assert_allclose(table["p"], expected, 1e-9)

    drawn = {path: path.read_bytes() for path in [out / "report.html", out / "tables.xlsx"]}
    for path in drawn:
        path.unlink()
    assert command("report", out)[0] == 0
    assert all(path.read_bytes() == content for path, content in drawn.items())
