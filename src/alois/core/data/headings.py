"""What a column's heading says of its content."""

import re

# The one vocabulary of ids. The patterns below it only combine these parts.
_PERSON_WORDS = "subject|subj|patient|participant|donor|person|individual"
_FAMILY_WORDS = "family|fam|pedigree|kindred|sibship|twin pair"
ROW_WORDS = f"sample|{_PERSON_WORDS}"  # what a row of a view may be
_SUFFIX = "(id|identifier|identification|name|no|nr|num|number|code)"
_ID_OR_NAME = "[_ .]?(id|name)?"  # `sample no` may count one person's samples, and so is not here
_ADNI_IDS = "rid|ptid"
_FREESURFER_IDS = r"Measure:.*|[lr]h\.(?:aparc|BA).*"

_PERSON = re.compile(rf"({_PERSON_WORDS}) ?{_SUFFIX}?|{_ADNI_IDS}|naccid|proj ?id")
_FAMILY = re.compile(rf"({_FAMILY_WORDS}) ?{_SUFFIX}?|fid")
_SAMPLE = re.compile(rf"(?i)sample{_ID_OR_NAME}|id")
_FILE = re.compile(r"(?i)file[_ .]?(name)?")
_SPECTRUM = re.compile(r"(sample|spectrum|file)(id|name|tag)?|id")
_ROWS = re.compile(rf"(?i)({ROW_WORDS})s?{_ID_OR_NAME}|{_ADNI_IDS}|iid|{_FREESURFER_IDS}")
# Among thousands of features, case tells `BID` and `EID1` from `eid`.
_ID = re.compile(
    rf"(?i:(?:{ROW_WORDS})[_ .]?{_SUFFIX}?|.*[_ .]id|id|iid|fid|eid|projid)|.*[a-z]I[Dd]"
    rf"|{_ADNI_IDS}|{_ADNI_IDS.upper()}|NACCID|SITE|SITEID|IMAGEUID|LONIUID|{_FREESURFER_IDS}"
)
_PERSONAL = re.compile(
    rf"({ROW_WORDS}|specimen|case) ?{_SUFFIX}?|(first|last|sur|full|file)? ?(id|identifier|name)"
    r"|(pt|r|i|f|p|e|proj|u|gu|uu|nacc|imageu|loniu) ?id|mrn|pat|mat|dob|(.* )?(barcode|accession)"
)

# The one vocabulary of age and sex. Each use adds spellings that would not suit the other:
# age at death is a covariate, but says nothing of who a forecast was made for.
_AGE = r"((baseline|nacc)[\W_]?)?age"
_SEX = r"sex|(pt)?gender|(fe)?male"
USUAL_COVARIATES = {
    "age": rf"{_AGE}|age (years?|y|yrs|(at )?(baseline|bl|death|scan|visit|sampling|draw|lp|exam))",
    "sex": rf"{_SEX}|(m|pt|biological )(sex|gender)",
    "APOE": r"apo ?e ?(e ?)?4?( (allele|carrier|status|genotype|count|dose|dosage)s?)*|naccne4s",
}
USUAL_SUBGROUPS = {
    "sex": rf"{_SEX}|m[/._]f",
    "age": rf"{_AGE}|age.?(init|bl|(at.?)?(entry|baseline))",
}

_HEAD_SIZE = re.compile(
    r"(?i)e?tiv|e?t?icv|(estimatedtotal)?intracranialvol(ume)?|(brainseg|mask)vol.*|([lr]h)?surfaceholes"
    r"|ST10CV(_.*)?"
)
# What array scanners, limma, DESeq2 and edgeR write beside the measurements.
_STATISTIC = re.compile(
    r"(?i:(.*[-_. ])?(detection([-_. ]?(p|p[-_. ]?val(ue)?|call|score))?|abs[_. ]call|padj"
    r"|[pq][-_. ]?val(ue)?|fdr|log2?[-_. ]?(fc|fold[-_. ]?change)|fold[-_. ]?change|bead_stderr"
    r"|avg_nbeads)([-_. ]\d+|-\w+)?|basemean|lfcse|aveexpr|logcpm)"
)
_SUMMARY = re.compile(
    r"(?i)(grand )?totals?:?|sum|mean|average|median|std?\.? ?dev|standard deviation|m(in|ax)imum"
    r"|combined|max\W*|(plate |max )?lod( \(.*)?|[lu]loq|limit of detection"
    r"|lowest quantifiable level|missing data freq.*|success %"
)
_CONTROL = re.compile(
    r"(?i)(.*[-_ ])?(blank|qc|pool(ed)?|ntc|buffer|water|calibrator|pbs|std|standard|background)"
    r"([-_ ]?\d+)?([-_. ].*)?"
)
_RUN = re.compile(
    r"(.* )?(bar ?code|well( position)?|(run|injection|acquisition|sample) (order|index))"
    rf"|(plate|batch|run|injection|lane|box|rack|slide|row)( ?{_SUFFIX}| position)?|index|order"
)
_FEATURES = re.compile(
    r"(?i)(gene|probe|feature|protein|snp|marker|transcript|ensembl|entrez|hugo|metabolite|compound"
    r"|analyte|biochemical|biomarker|lipid|peptide|taxon|target).*|symbol|id_ref|assay|variable|accession"
)
_CLINICAL_ROW = re.compile(r"label|(braak|cerad)( stage| score)?|mmse|bmi|education")
_VISITS = re.compile(
    r"(.* )?(visit|viscode|time|wave|session|event|month|week|year|day|\w*date|age$).*"
)
_COUNTER = re.compile(
    r"(?i)X?_{0,2}(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)|Unassigned_\w+"
)
_CODES = re.compile(
    r"(.*((?<!compo)(?<!para)site|batch|(?<!tem)plate|scanner|cent(er|re)|flow ?cell)"
    r"|(.* )?(clinic|hospital|institution|lab|laboratory|location|country|city|region|chip|slide"
    r"|array|lane|run|pool|kit|lot|cluster|cohort|study|group|arm|phase|protocol|machine|device"
    r"|instrument|manufacturer|vendor|scanner model|operator|rater|technician|race|ethnicity"
    r"|diagnosis|dx|subtype|genotype)|(nacc)?adc|ptraccat|ptethcat|ptmarry|marital status)"
    rf" ?{_SUFFIX}?( \d)?"
)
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
# What varies between samples without being the disease: who they came from, and how they were made.
_BATCH = (
    r"(site|cent(er|re)|batch|plate|run|scanner|lane|flow ?cell|chip|slide|pool|lot)(s|id|\d+)?"
)
_NUISANCE = re.compile(
    r"\b(age\d*|birth|yob|sex|gender|race|ethnicity|e?t?icv|e?tiv|intra ?cranial\w*"
    r"|head (size|circumference|motion)|mean (fd|motion)|framewise displacement|euler"
    rf"|{_BATCH}"
    r"|cohort|platform|instrument|machine|manufacturer|vendor|field strength|fldstrength"
    r"|protocol|operator|technician|tracer|kit|sentrix|injection order|(exam|scan|visit)?date"
    r"|storage|freeze|thaws?|ha?emolysis|qc|snr|(rna|dna|image|scan|sample) quality|rine?|rqn"
    r"|dv200|rna (integrity|concentration|yield)|pmi|pmd|post ?mortem (interval|delay)|ph"
    r"|(read|seq\w*) depth|reads|lib(rary)? ?(size|prep\w*)|(mapping|duplication|call) rate)\b"
    # Beside other words, these may be clinical: `study group`, `quality of life`.
    r"|^(study|hospital|assay|well|quality|motion|fd|depth|coverage)( id| name)?$"
)
_CLINICAL = re.compile(r"\b(onset|diagnosis|dx|symptoms?|gap|acceleration|(brain|predicted) age)\b")
_QUANTITY = re.compile(r"(.* )?(age|years?|months?|days?|time|at|since|per|of|n|num|count) .*")


def names_ids(heading: str) -> bool:
    """Whether a column of a view holds ids. Gene symbols such as `BID` do not."""
    return _ID.fullmatch(heading) is not None


def names_head_size(heading: str) -> bool:
    """Whether a heading is one of FreeSurfer's measures of the whole head, such as eTIV."""
    return _HEAD_SIZE.fullmatch(heading.replace(" ", "")) is not None


def names_statistic(heading: str) -> bool:
    """Whether a heading names a statistic, such as `Detection Pval` or `logFC`."""
    return _STATISTIC.fullmatch(heading) is not None


def names_summary(name: str) -> bool:
    """Whether a name is that of a summary, such as `Total`, `Mean` or `LOD`."""
    return _SUMMARY.fullmatch(name) is not None


def names_control(name: str) -> bool:
    """Whether a sample's name is that of an assay's control, such as `QC 2` or `Blank`."""
    return _CONTROL.fullmatch(name) is not None


def names_run(heading: str) -> bool:
    """Whether a heading says where or when a sample was run, as `Well Position` does."""
    return _RUN.fullmatch(words_of(heading)) is not None


def names_features(heading: str) -> bool:
    """Whether a column holds the names of features, as `gene_id` and `Analyte` do."""
    return _FEATURES.fullmatch(heading) is not None


def names_clinical(heading: str) -> bool:
    """Whether a heading among those of an assay's features describes the person instead."""
    return names_diagnosis(heading) or _CLINICAL_ROW.fullmatch(words_of(heading)) is not None


def mentions_time(heading: str) -> bool:
    """Whether any word of a heading suggests a visit or a time, as in `EXAMDATE` or `scan age`."""
    return _VISITS.fullmatch(words_of(heading)) is not None


def shape_of(name: str) -> str:
    """A name with `a` for each run of letters and `9` for each number, as `a_9` for `AD_12`."""
    return re.sub(r"[^\W\d_]+", "a", re.sub(r"\d+", "9", name))


def names_unassigned_reads(name: str) -> bool:
    """Whether a name is a count of unassigned reads in HTSeq, STAR or featureCounts."""
    return _COUNTER.fullmatch(name) is not None


def names_dates(heading: str) -> bool:
    """Whether a heading names a date, such as `EXAMDATE`."""
    return re.fullmatch(r"(.* )?(exam|vis|visit|scan)?date( .*)?", words_of(heading)) is not None


def names_people(heading: str) -> bool:
    """Whether a column says whose a sample is, as `patient`, `Subject ID` and `RID` do."""
    return _PERSON.fullmatch(words_of(heading)) is not None


def names_families(heading: str) -> bool:
    """Whether a column says which family a sample is from, as `FID` and `pedigree` do."""
    return _FAMILY.fullmatch(words_of(heading)) is not None


def names_samples(heading: str) -> bool:
    """Whether a column holds the samples' own ids, as `Sample ID` and `id` do."""
    return _SAMPLE.fullmatch(heading) is not None


def names_files(heading: str) -> bool:
    """Whether a column holds the name of each sample's file."""
    return _FILE.fullmatch(heading) is not None


def names_spectra(plain: str) -> bool:
    """Whether a heading, in lower case and without punctuation, stands above names of spectra."""
    return _SPECTRUM.fullmatch(plain) is not None


def names_rows_as_samples(corner: str) -> bool:
    """Whether a table's first heading says that its rows are samples. A bare `id` does not."""
    return _ROWS.fullmatch(corner) is not None


def id_priority(heading: str) -> int:
    """A key that sorts the likeliest id first: ADNI's PTID, then PLINK's IID and ADNI's RID."""
    return {"PTID": 0, "IID": 1, "RID": 1}.get(heading, 2)


def names_covariate(heading: str, kind: str) -> bool:
    """Whether a column of a sample table holds this one of the `USUAL_COVARIATES`."""
    return re.fullmatch(USUAL_COVARIATES[kind], words_of(heading)) is not None


def names_subgroup(heading: str, kind: str) -> bool:
    """Whether a column of visits, perhaps as `table:column`, holds this of `USUAL_SUBGROUPS`."""
    return re.fullmatch(rf"(?i)(.*:)?({USUAL_SUBGROUPS[kind]})", heading) is not None


def is_personal(heading: str) -> bool:
    """Whether a column with this heading could identify a person."""
    return _PERSONAL.fullmatch(words_of(heading)) is not None or names_families(heading)


def names_codes(heading: str) -> bool:
    """Whether numbers under this heading are labels, as under `SITE` or `Affy Plate`."""
    words = words_of(heading)
    return _CODES.fullmatch(words) is not None and not _QUANTITY.fullmatch(words)


def names_diagnosis(heading: str) -> bool:
    """Whether a heading names a diagnosis. `age at diagnosis` does not."""
    words = words_of(heading)
    return _DIAGNOSIS.fullmatch(words) is not None and not _QUANTITY.fullmatch(words)


def describes_disease(heading: str) -> bool:
    """Whether a heading describes disease, as `Braak stage` does and `tau plate` does not."""
    words = words_of(heading)
    return bool(names_diagnosis(heading) or _DISEASE.search(words)) and not _TECHNICAL.search(words)


def names_severity(heading: str) -> bool:
    """Whether a heading grades the disease, as `Braak stage` does and `subtype` does not."""
    words = words_of(heading)
    grades = _DISEASE.search(words) is not None and not re.search(r"\bsub ?type\b", words)
    return grades and describes_disease(heading)


def names_batch(heading: str) -> bool:
    """Whether a heading is just a unit of processing, such as a plate or a chip."""
    return re.fullmatch(_BATCH, words_of(heading)) is not None


def names_nuisance(heading: str) -> bool:
    """Whether a heading is a known nuisance: age, sex, head size, or a technical column."""
    if _CLINICAL.search(words := words_of(heading)):
        return False
    is_usual = any(names_covariate(heading, kind) for kind in ("age", "sex"))
    return is_usual or names_head_size(heading) or _NUISANCE.search(words) is not None


def words_of(heading: str) -> str:
    """A heading as lower-case words: `subjectID` becomes `subject id`."""
    return re.sub(r"[\W_]+", " ", re.sub("(?<=[a-z])(?=[A-Z])", " ", heading)).strip().lower()
