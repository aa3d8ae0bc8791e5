"""What a column's heading says of its content."""

import re

PERSON_WORDS = "sample|subject|subj|patient|participant|donor|person|individual"
_PEOPLE = "subject|subj|patient|participant|donor|person|individual"
_SUFFIX = "(id|identifier|name|no|nr|num|number|code)"
# Among thousands of features, case tells `BID` and `EID1` from `eid`.
_ID = re.compile(
    rf"(?i:(?:{PERSON_WORDS})[_ .]?{_SUFFIX}?|.*[_ .]id|id|iid|fid|eid)"
    r"|.*[a-z]I[Dd]|RID|PTID|rid|ptid|NACCID|SITE|SITEID|IMAGEUID|LONIUID|Measure:.*"
    r"|[lr]h\.(?:aparc|BA).*"
)
_HEAD_SIZE = re.compile(
    r"(?i)etiv|(estimatedtotal)?intracranialvol|(brainseg|mask)vol.*|([lr]h)?surfaceholes"
    r"|ST10CV(_.*)?"
)
# What array scanners, limma, DESeq2 and edgeR write beside the measurements.
_STATISTIC = re.compile(
    r"(?i:(.*[-_. ])?(detection([-_. ]?(p|p[-_. ]?val(ue)?|call|score))?|abs[_. ]call|padj"
    r"|[pq][-_. ]?val(ue)?|fdr|log2?[-_. ]?(fc|fold[-_. ]?change)|fold[-_. ]?change|bead_stderr"
    r"|avg_nbeads)([-_. ]\d+|-\w+)?|basemean|lfcse|aveexpr|logcpm)"
)
_SUMMARY = re.compile(
    r"(?i)(grand )?totals?:?|sum|mean|average|median|std\.? ?dev|(plate |max )?lod|[lu]loq"
    r"|limit of detection|missing data freq.*"
)
_COUNTER = re.compile(
    r"(?i)X?_{0,2}(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)|Unassigned_\w+"
)
_PERSON = re.compile(rf"({_PEOPLE}) ?{_SUFFIX}?|rid|ptid|naccid|proj ?id")
_FAMILY = re.compile(rf"(family|fam|pedigree|kindred|sibship|twin pair) ?{_SUFFIX}?|fid")
_PERSONAL = re.compile(
    rf"({PERSON_WORDS}|specimen|family|case) ?{_SUFFIX}?"
    r"|(first|last|sur|full|file)? ?(id|identifier|name)"
    r"|(pt|r|i|f|p|e|proj|u|gu|uu|nacc|imageu|loniu) ?id|mrn|pat|mat|dob|(.* )?(barcode|accession)"
)
_CODES = re.compile(
    r"(.*((?<!compo)(?<!para)site|batch|(?<!tem)plate|scanner|cent(er|re)|flow ?cell)"
    r"|(.* )?(clinic|hospital|institution|lab|laboratory|location|country|city|region|chip|slide"
    r"|array|lane|run|pool|kit|lot|cluster|cohort|study|group|arm|phase|protocol|machine|device"
    r"|instrument|manufacturer|vendor|scanner model|operator|rater|technician|race|ethnicity"
    r"|diagnosis|dx|subtype|genotype)|(nacc)?adc|ptraccat|ptethcat|ptmarry|marital status)"
    rf" ?{_SUFFIX}?( \d)?"
)
USUAL_COVARIATES = {
    "age": r"age( years?| y| yrs)?|age (at )?(baseline|bl|death|scan|visit|sampling|draw|lp|exam)"
    r"|(baseline|nacc) ?age",
    "sex": r"(m|pt|biological )?(sex|gender)|female|male",
    "APOE": r"apo ?e ?(e ?)?4?( (allele|carrier|status|genotype|count|dose|dosage)s?)*|naccne4s",
}
_DIAGNOSIS = re.compile(
    r"(.* )?(diagnos[ie]s|dx|dementia|demented|disease|condition|phenotype)( .*)?"
    r"|(clinical |research |study )?(group|class|status)|case( control)?( status)?|cogdx|ad"
)
_DISEASE = re.compile(
    r"\b(sub ?type|stage|grade|severity|braak|cerad|reagan|thal|nft|tangles?|plaques?|amyloid"
    r"|a ?beta ?\d*|[pt]?tau ?\d*|mmse|moca|cdr\w*|adas\w*)\b"
)
_TECHNICAL = re.compile(
    r"\b(site|cent(er|re)|batch|plate|run|scanner|tracer|assay|kit|date|storage|sample|rna|qc)\b"
)
_QUANTITY = re.compile(r"(.* )?(age|years?|months?|days?|time|at|since|per|of|n|num|count) .*")


def names_ids(heading: str) -> bool:
    """Whether a column of a view holds ids. Gene symbols such as `BID` do not."""
    return _ID.fullmatch(heading) is not None


def names_head_size(heading: str) -> bool:
    """FreeSurfer adds these to every table. They describe the head, and are no region."""
    return _HEAD_SIZE.fullmatch(heading.replace(" ", "")) is not None


def names_statistic(heading: str) -> bool:
    """`Detection Pval`, `logFC`, `adj.P.Val`: no person, though it stands among them."""
    return _STATISTIC.fullmatch(heading) is not None


def names_summary(name: str) -> bool:
    """`Total`, `Mean`, `LOD`: no person either."""
    return _SUMMARY.fullmatch(name) is not None


def names_unassigned_reads(name: str) -> bool:
    """The lines with which HTSeq, STAR and featureCounts account for the other reads."""
    return _COUNTER.fullmatch(name) is not None


def names_dates(heading: str) -> bool:
    return re.fullmatch(r"(.* )?(exam|vis|visit|scan)?date( .*)?", words_of(heading)) is not None


def names_people(heading: str) -> bool:
    """`patient`, `Subject ID`, `RID`: whose a sample is."""
    return _PERSON.fullmatch(words_of(heading)) is not None


def names_families(heading: str) -> bool:
    return _FAMILY.fullmatch(words_of(heading)) is not None


def is_personal(heading: str) -> bool:
    """Any heading under which a person could be recognised."""
    return _PERSONAL.fullmatch(words_of(heading)) is not None or names_families(heading)


def names_codes(heading: str) -> bool:
    """`SITE`, `Affy Plate`, `scanner_id`: numbers there are labels. Not so `age at diagnosis`."""
    words = words_of(heading)
    return _CODES.fullmatch(words) is not None and not _QUANTITY.fullmatch(words)


def names_diagnosis(heading: str) -> bool:
    words = words_of(heading)
    return _DIAGNOSIS.fullmatch(words) is not None and not _QUANTITY.fullmatch(words)


def describes_disease(heading: str) -> bool:
    """`diagnosis`, `subtype`, `Braak stage`, `ptau181`: what a study is after. Not `tau plate`."""
    words = words_of(heading)
    return bool(names_diagnosis(heading) or _DISEASE.search(words)) and not _TECHNICAL.search(words)


def words_of(heading: str) -> str:
    return re.sub(r"[\W_]+", " ", re.sub("(?<=[a-z])(?=[A-Z])", " ", heading)).strip().lower()
