"""Short ways to read a cohort, and small simulated files in each format."""

import numpy as np
import pandas as pd
from bed_reader import to_bed

from alois.core.ledger import Ledger
from alois.io.options import ReadingOptions
from alois.io.views.cohort import Fitted, read_cohort


def read(views, samples=None, known=None, **options):
    """The cohort and its ledger. A single source becomes the view `v`."""
    views, ledger = views if isinstance(views, dict) else {"v": views}, Ledger()
    fitted = None if known is None else Fitted(known, {}, {})
    return read_cohort(views, samples, ReadingOptions(**options), ledger, fitted=fitted), ledger


def values_of(source, samples=None, **options):
    return read(source, samples, **options)[0].views["v"].values


def reasons(ledger, kind="feature"):
    dropped = ledger.dropped().query("kind == @kind")
    return dict(zip(dropped["name"], dropped["reason"], strict=True))


def matrix(people, features, seed=0):
    values = np.random.default_rng(seed).normal(5, 1, (len(people), len(features))).round(3)
    return pd.DataFrame(values, pd.Index(people, name="id"), list(features))


def allele_counts(people=40, snps=30, seed=0):
    """Counts of allele A, where every third SNP nearly copies the one before it."""
    random = np.random.default_rng(seed)
    counts = random.binomial(2, random.uniform(0.2, 0.8, snps), (people, snps)).astype(float)
    counts[2:, 2::3] = counts[2:, 1:-1:3]
    counts[random.random(counts.shape) < 0.005] = np.nan
    return pd.DataFrame(counts, [f"P{n}" for n in range(people)], [f"rs{n}" for n in range(snps)])


def write_bed(path, counts, alleles="AG"):
    snps = counts.shape[1]
    properties = {
        "fid": ["0"] * len(counts),
        "iid": list(counts.index),
        "sid": list(counts.columns),
        "chromosome": ["1"] * snps,
        "bp_position": 100 * np.arange(1, snps + 1),
        "allele_1": [alleles[0]] * snps,
        "allele_2": [alleles[1]] * snps,
    }
    to_bed(path, counts.to_numpy(copy=True), properties)
    return path


def raw_text(counts, allele="A"):
    lines = ["FID IID PAT MAT SEX PHENOTYPE " + " ".join(f"{n}_{allele}" for n in counts.columns)]
    for person, row in counts.iterrows():
        cells = ("NA" if np.isnan(count) else f"{count:g}" for count in row)
        lines.append(f"0 {person} 0 0 0 -9 " + " ".join(cells))
    return "\n".join(lines) + "\n"


def vcf_text(counts, alleles="AG", family="0_"):
    lines = [
        "##fileformat=VCFv4.2",
        "##source=PLINKv1.90",
        "##contig=<ID=1>",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT".replace(" ", "\t")
        + "".join(f"\t{family}{person}" for person in counts.index),
    ]
    for n, (snp, column) in enumerate(counts.items(), 1):
        calls = [{0: "0/0", 1: "0/1", 2: "1/1"}.get(count, "./.") for count in column]
        fixed = ["1", str(100 * n), snp, alleles[1], alleles[0], ".", ".", ".", "GT"]
        lines.append("\t".join(fixed + calls))
    return "\n".join(lines) + "\n"


SERIES_MATRIX = """\
!Series_title\t"A simulated series"
!Series_geo_accession\t"GSE0"

!Sample_title\t"first"\t"second"\t"third"
!Sample_geo_accession\t"GSM1"\t"GSM2"\t"GSM3"
!Sample_characteristics_ch1\t"group: AD"\t"group: control"\t"group: AD"
!Sample_characteristics_ch1\t"braak: 6"\t"age: 71"\t"braak: 5"
!Sample_characteristics_ch1\t"age: 85"\t""\t"age: 90"
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"
"1007_s_at"\t1.5\t2.5\t3.5
"1053_at"\t4\tnull\t6.25
!series_matrix_table_end
"""

SOFT = """\
^DATABASE = Geo
^DATASET = GDS0
^SUBSET = GDS0_1
!subset_description = AD
!subset_sample_id = GSM1,GSM3
!subset_type = disease state
^SUBSET = GDS0_2
!subset_description = control
!subset_sample_id = GSM2
!subset_type = disease state
^DATASET = GDS0
#ID_REF = Platform reference identifier
!dataset_table_begin
ID_REF\tIDENTIFIER\tGSM1\tGSM2\tGSM3
1007_s_at\tDDR1\t1.5\t2.5\t3.5
1053_at\tRFC2\t4\tnull\t6.25
!dataset_table_end
"""

GCT = """\
#1.2
2\t3
Name\tDescription\tGSM1\tGSM2\tGSM3
1007_s_at\tDDR1\t1.5\t2.5\t3.5
1053_at\tRFC2\t4\t\t6.25
"""

CLS = "3 2 1\n# AD control\n0 1 0\n"

ADNI_EXPRESSION = """\
Phase,,,ADNIGO,ADNI2,ADNI2,
Visit,,,m48,v03,v03,
SubjectID,,,002_S_0729,011_S_4075,941_S_10002,
260/280,,,2.05,2.07,2.04,
260/230,,,0.55,1.54,2.1,
RIN,,,7.7,7.6,7.2,
AffyPlate,,,7,3,6,
YearofCollection,,,2011,2011,2012,
ProbeSet,LocusLink,Symbol,,,,
11715100_at,LOC8355,HIST1H3G,2.237,2.294,2.14,"[HIST1H3G] histone cluster 1, H3g"
11715101_s_at,LOC1 || LOC2,A || B,2.624,2.416,2.322,"[A] first || [B] second"
AFFX-BioB-3_at,,,7.1,7.3,7.2,
"""


def aseg_stats(person, hippocampus):
    return (
        f"# Title Segmentation Statistics\n# subjectname {person}\n# NRows 2\n"
        "# ColHeaders  Index SegId NVoxels Volume_mm3 StructName\n"
        f"  1  17  4000  {hippocampus}  Left-Hippocampus\n"
        f"  2  18  1500  {hippocampus / 2}  Left-Amygdala\n"
    )
