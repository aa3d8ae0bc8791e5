"""Which spectra a folder, table, workbook or XML file holds. Each is read only if it is wanted."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

from alois.core.data.spectra import Spectrum
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.io.formats import Holds, holds
from alois.io.ids import Roster
from alois.io.spectra.tables import read_many_spectra, read_one_spectrum
from alois.io.spectra.xml import read_xml_spectra
from alois.io.tables.reading import read_table
from alois.io.tables.workbooks import sheet_names

# A name's spectra: more than one where a file holds several scans, which count as replicates.
Reader = Callable[[], list[Spectrum]]

MAX_SCANS = 50  # in one sample's file
_PACKED = r"(\.(gz|bz2|xz|zip))?$"
_ENDING = re.compile(r"\.(csv|tsv|tab|txt|asc|dat|xy|xlsx|xls|ods|mzx?ml)" + _PACKED, re.I)


def list_spectra(
    source: Source, chosen: Sequence[str], ids: Collection[str], samples: Source, ledger: Ledger
) -> dict[str, Reader]:
    """Map the name of each spectrum in a source to a function that reads it.

    Of a workbook, any `chosen` sheets alone are read. `ids` are cells of the table `samples`, which
    is passed over if it lies in the folder.
    """
    file = source.name if isinstance(source, Path) else "spectrum"
    if isinstance(source, Path) and source.is_dir():
        return _list_folder(source, samples)
    if holds(source) == Holds.SPECTRA:
        scans = read_xml_spectra(source)
        is_one_sample = len(scans) == 1 or _plain_name(file) in names_of_files(ids, ())
        return {_plain_name(file): partial(_read_file, source)} if is_one_sample else _held(scans)
    sheets = list(chosen) or sheet_names(source)
    by_sheet: dict[str, Reader] = {name: partial(_read_sheet, source, name) for name in sheets}
    if Roster(sheets).shared(Roster(ids)) > 1:
        return by_sheet
    first = read_table(source, ledger, sheet=sheets[0], first_is_text=True) if chosen else source
    many = read_many_spectra(first, Roster(ids), ledger)
    if len(sheets) > 1 and len(many) <= 1:
        return by_sheet
    return _held(many or {_plain_name(file): read_one_spectrum(first)})


def names_of_files(files: Collection[str], known: Collection[str]) -> list[str]:
    """The name under which `list_spectra` would list each file, however its path was written."""
    names = []
    for file in files:
        parts = _plain_name(file).replace("\\", "/").split("/")
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        is_path = file.strip() != _plain_name(file)  # an id such as `12/03` keeps its slash
        guesses = (guess for guess in (file, *endings) if guess in known)
        names.append(next(guesses, parts[-1] if is_path else file))
    return names


def _plain_name(file: str) -> str:
    return _ENDING.sub("", file.strip())


def _list_folder(folder: Path, passing_over: Source) -> dict[str, Reader]:
    """A file goes by its own name, or by its path in the folder if another has that name too."""
    inside = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    files = {
        place: path
        for place, path in inside.items()
        if _ENDING.search(place)
        and path.is_file()
        and not re.search(r"(^|/)(\.|~\$)", place)  # hidden files, and a spreadsheet's locks
        and not (isinstance(passing_over, Path) and path.samefile(passing_over))
    }
    if not files:
        raise InputError(
            f"'{folder}' holds no spectrum. Its files should end in .csv, .tsv, .txt, .xlsx, "
            ".mzML or .mzXML."
        )
    uses = Counter(_plain_name(path.name) for path in files.values())
    named: dict[str, Path] = {}
    for place, path in files.items():
        name = _plain_name(path.name if uses[_plain_name(path.name)] == 1 else place)
        if named.setdefault(name, path) != path:
            raise InputError(f"'{named[name]}' and '{path}' name one spectrum. Remove one of them.")
    return {name: partial(_read_file, path) for name, path in named.items()}


def _read_file(path: Path) -> list[Spectrum]:
    if holds(path) != Holds.SPECTRA:
        return [read_one_spectrum(path)]
    scans = list(read_xml_spectra(path).values())
    if len(scans) > MAX_SCANS:
        raise InputError(
            f"'{path}' holds {len(scans):,} MS1 scans, as a chromatography run does, and at most "
            f"{MAX_SCANS} are taken as replicates of one sample. Export one spectrum for each."
        )
    return scans


def _read_sheet(path: Path, sheet: str) -> list[Spectrum]:
    return [read_one_spectrum(path, sheet)]


def _held(spectra: dict[str, Spectrum]) -> dict[str, Reader]:
    return {name: [one].copy for name, one in spectra.items()}
