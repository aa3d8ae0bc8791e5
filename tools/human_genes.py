"""Write the built-in table of human genes from Bioconductor's org.Hs.eg.db.

python tools/human_genes.py path/to/org.Hs.eg.sqlite
"""

import sqlite3
import sys
from pathlib import Path

import pandas as pd

TARGET = Path(__file__).parents[1] / "src" / "alois" / "io" / "annotations" / "data"


def main(path):
    def table(name):
        return pd.read_sql(f"select * from {name}", sqlite3.connect(path), index_col="_id")

    def joined(name):
        return table(name).iloc[:, 0].groupby(level=0).agg(lambda ids: " ".join(sorted(set(ids))))

    places = table("chromosome_locations").query("not seqname.str.contains('_')")
    places = places[places["seqname"] == places.groupby(level=0)["seqname"].transform("min")]
    # A position on the reverse strand is negative.
    ends = places[["start_location", "end_location"]].abs().groupby(level=0)
    genes = pd.DataFrame(
        {
            "gene": table("gene_info")["symbol"],
            "entrez": table("genes")["gene_id"],
            "ensembl": joined("ensembl"),
            "uniprot": joined("uniprot"),
            "chromosome": places.groupby(level=0)["seqname"].first(),
            "start_kb": (ends.min().min(axis=1) // 1000).astype("Int64"),
            "length_kb": ((ends.max().max(axis=1) - ends.min().min(axis=1)) // 1000 + 1).astype(
                "Int64"
            ),
        }
    )
    genes = genes[(table("genetype")["gene_type"] == "protein-coding") | genes["uniprot"].notna()]
    genes = genes.drop_duplicates("gene").sort_values("gene")
    packing = {"method": "gzip", "mtime": 0}
    genes.to_csv(TARGET / "human_genes.tsv.gz", sep="\t", index=False, compression=packing)


if __name__ == "__main__":
    main(sys.argv[1])
