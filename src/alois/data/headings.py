"""What a column's heading says of its content."""

import re

PERSON_WORDS = "sample|subject|subj|patient|participant|donor|person|individual"
_PEOPLE = "subject|subj|patient|participant|donor|person|individual"
_SUFFIX = "(id|identifier|name|no|nr|num|number|code)"
# Among thousands of features, case tells `BID` and `EID1` from `eid`.
_ID = re.compile(
    rf"(?i:(?:{PERSON_WORDS})[_ .]?{_SUFFIX}?|.*[_ .]id|id|iid|fid|eid)"
    r"|.*[a-z]I[Dd]|RID|PTID|rid|ptid|NACCID|SITE|SITEID|IMAGEUID|LONIUID"
)
_PERSON = re.compile(rf"({_PEOPLE}) ?{_SUFFIX}?|rid|ptid|naccid")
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
_QUANTITY = re.compile(r"(.* )?(age|years?|months?|days?|time|at|since|per|of|n|num|count) .*")


def names_ids(heading: str) -> bool:
    """Whether a column of a view holds ids. Gene symbols such as `BID` do not."""
    return _ID.fullmatch(heading) is not None


def names_people(heading: str) -> bool:
    """`patient`, `Subject ID`, `RID`: whose a sample is."""
    return _PERSON.fullmatch(words_of(heading)) is not None


def is_personal(heading: str) -> bool:
    """Any heading under which a person could be recognised."""
    return _PERSONAL.fullmatch(words_of(heading)) is not None


def names_codes(heading: str) -> bool:
    """`SITE`, `Affy Plate`, `scanner_id`: numbers there are labels. Not so `age at diagnosis`."""
    words = words_of(heading)
    return _CODES.fullmatch(words) is not None and not _QUANTITY.fullmatch(words)


def words_of(heading: str) -> str:
    return re.sub(r"[\W_]+", " ", re.sub("(?<=[a-z])(?=[A-Z])", " ", heading)).strip().lower()
