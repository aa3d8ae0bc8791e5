"""Options that say how tables and genotypes are read."""

from dataclasses import dataclass

from alois.options.base import Options


@dataclass(kw_only=True)
class ReadingOptions(Options):
    pass
