"""The MS1 spectra of mzML and mzXML files.

Terms are known by their accession numbers, so no vocabulary or schema is ever fetched.
"""

import base64
import io
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from lxml import etree

from alois.core.data.spectra import Spectrum
from alois.core.errors import InputError
from alois.io.tables.text import read_bytes

MAX_POINTS = 20_000_000  # in one spectrum
_MS_LEVEL, _CENTROID, _PROFILE = "MS:1000511", "MS:1000127", "MS:1000128"
_ARRAYS = {"MS:1000514": "m/z", "MS:1000515": "intensity"}
_TYPES = {"MS:1000521": "<f4", "MS:1000523": "<f8", "MS:1000519": "<i4", "MS:1000522": "<i8"}
_ZLIB, _UNCOMPRESSED = "MS:1000574", "MS:1000576"
_OPTICAL_SPECTRA = {"MS:1000804", "MS:1000805", "MS:1000806"}  # spectra of radiation, such as UV
_NUMPRESS = {"MS:1002312", "MS:1002313", "MS:1002314"}

Terms = dict[str, str]  # accession to value


def read_xml_spectra(path: Path) -> dict[str, Spectrum]:
    """Read the MS1 spectra by scan id. Fragment (MS/MS) and UV scans are skipped."""
    spectra: dict[str, Spectrum] = {}
    content = read_bytes(path)
    try:
        for name, spectrum in _scans(content):
            if name in spectra:
                raise ValueError(f"two spectra have the id '{name}'")
            if len(spectrum.mz) != len(spectrum.intensity):
                raise ValueError(f"'{name}' has unequal numbers of masses and intensities")
            if not (np.isfinite(spectrum.mz).all() and np.isfinite(spectrum.intensity).all()):
                raise ValueError(f"'{name}' holds a value that is not a finite number")
            spectra[name] = spectrum
    except (etree.XMLSyntaxError, zlib.error, ValueError) as cause:
        raise InputError(
            f"'{path}' cannot be read as mzML or mzXML: {cause}. Export or convert it again."
        ) from cause
    if not spectra:
        raise InputError(f"'{path}' holds no MS1 spectrum. Staging cannot use fragment scans.")
    return spectra


def _scans(content: bytes) -> Iterator[tuple[str, Spectrum]]:
    tags = ("referenceableParamGroup", "spectrum", "dataProcessing", "scan")
    elements = etree.iterparse(
        io.BytesIO(content),
        tag=[f"{{*}}{tag}" for tag in tags],
        resolve_entities=False,
        no_network=True,
        huge_tree=True,  # one profile's array can pass the usual limit of 10 MB
    )
    groups: dict[str, Terms] = {}
    centroided = None
    for _, element in elements:
        tag = etree.QName(element).localname
        if tag == "referenceableParamGroup":
            groups[element.get("id")] = _terms(element, groups)
        elif tag == "dataProcessing":
            centroided = element.get("centroided", centroided)
        elif tag == "spectrum" and _is_ms1(_terms(element, groups)):
            yield element.get("id", ""), _mzml_spectrum(element, groups)
        elif tag == "scan" and element.get("msLevel") == "1":
            scan = _mzxml_scan(element, element.get("centroided", centroided))
            yield element.get("num", ""), scan
        element.clear()


def _is_ms1(terms: Terms) -> bool:
    return terms.get(_MS_LEVEL, "1") == "1" and not terms.keys() & _OPTICAL_SPECTRA


def _terms(element: etree._Element, groups: dict[str, Terms]) -> Terms:
    terms = {term.get("accession"): term.get("value") for term in element.iterfind("{*}cvParam")}
    for reference in element.iterfind("{*}referenceableParamGroupRef"):
        terms |= groups.get(reference.get("ref"), {})
    return terms


def _mzml_spectrum(element: etree._Element, groups: dict[str, Terms]) -> Spectrum:
    arrays = dict.fromkeys(_ARRAYS.values(), np.empty(0))
    for array in element.iterfind("{*}binaryDataArrayList/{*}binaryDataArray"):
        terms = _terms(array, groups).keys()
        for role in terms & _ARRAYS.keys():
            if terms & _NUMPRESS or not terms & {_ZLIB, _UNCOMPRESSED}:
                raise ValueError("its arrays use a compression other than zlib, such as Numpress")
            if not (types := terms & _TYPES.keys()):
                raise ValueError("an array is not of 32-bit or 64-bit numbers")
            text = array.findtext("{*}binary")
            arrays[_ARRAYS[role]] = _decode(text, _TYPES[types.pop()], _ZLIB in terms)
    said = _terms(element, groups)
    is_profile = True if _PROFILE in said else False if _CENTROID in said else None
    return Spectrum(arrays["m/z"], arrays["intensity"], is_profile)


def _mzxml_scan(element: etree._Element, centroided: str | None) -> Spectrum:
    pairs = np.empty(0)
    for peaks in element.iterfind("{*}peaks"):
        if peaks.get("contentType", peaks.get("pairOrder", "m/z-int")) != "m/z-int":
            raise ValueError("its peaks are not stored as pairs of m/z and intensity")
        kind = ">f8" if peaks.get("precision") == "64" else ">f4"
        pairs = _decode(peaks.text, kind, peaks.get("compressionType") == "zlib")
    is_profile = None if centroided is None else centroided not in ("1", "true")
    return Spectrum(pairs[::2], pairs[1::2], is_profile)


def _decode(text: str | None, kind: str, compressed: bool) -> np.ndarray:
    packed = base64.b64decode(text or "")
    if compressed and packed:
        stream = zlib.decompressobj()
        packed = stream.decompress(packed, 16 * MAX_POINTS)
        if not stream.eof:
            raise ValueError(f"an array is cut short, or has over {MAX_POINTS:,} points")
    return np.frombuffer(packed, kind).astype(float)
