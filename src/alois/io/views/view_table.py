"""A view's table while it may still be open which way round it is, and what its headings say."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from alois.core.data.kinds import MAX_LOG_VALUE, ViewKind
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.io.ids import Roster
from alois.io.options import EVERY_VIEW, ReadingOptions
from alois.io.tables.id_columns import id_columns
from alois.io.tables.reading import Table, is_unnamed
from alois.io.tables.stacks import described_by
from alois.io.views import families
from alois.io.views.combining import Measurements


@dataclass(eq=False)
class ViewTable:
    """A view's table, with what the options and the other inputs say of it."""

    name: str
    label: str
    table: Table
    options: ReadingOptions
    picked: Collection[str] = ()  # columns by which its rows were picked
    wanted: Collection[str] = ()  # covariates that an option names, and no sample table has
    spared: Collection[str] = ()  # features, whatever their names suggest
    listed: Sequence[Roster] = ()  # the ids of the sample tables

    @cached_property
    def candidates(self) -> list[str]:
        """The columns that may hold the ids of the rows."""
        if self.table.annotations:
            return [self.table.frame.columns[0]]
        columns = id_columns(self.table.frame, self.options.id_column, self.table.hints.ids)
        if not (columns := [name for name in columns if name not in self.options.split]):
            raise InputError(
                f"{self.label} has no column of ids: its first, '{self.table.frame.columns[0]}', "
                "holds measurements. Add one, or name it with --id-column."
            )
        return columns

    @property
    def headings(self) -> list[str]:
        """The ids of the people, if features are in rows."""
        names = self.table.frame.columns[self.table.annotations :]
        return [name for name in names if name != self.candidates[0] and not is_unnamed(name)]

    @cached_property
    def family(self) -> tuple[str, families.Family]:
        """If features are in rows and each sample has several columns, those of the measurement."""
        chosen, profile = self.options.measure_of(self.name), self.table.hints.profile
        if self.table.annotations or (
            not chosen and not profile and self._are_listed(self.headings)
        ):
            return "", {}
        name, family = families.measurement_family(
            self.headings, profile.measure if profile else (), chosen
        )
        if not family and not chosen:
            families.refuse_unknown_families(self.headings, self._are_listed, self.label)
        return name, family

    @property
    def other_headings(self) -> list[list[str]]:
        """Other readings of the header as people."""
        return [list(self.family[1]), *self._spellings(self.headings)]

    def is_listed(self, name: str) -> bool:
        """Whether a sample table has this id."""
        return any(name in roster for roster in self.listed)

    def feature_column(self, frame: pd.DataFrame) -> str:
        """If features are in rows, their column: a later one serves if only it is unique."""
        first, *others = (name for name in self.candidates if name in frame)
        if frame[first].dropna().is_unique:
            return first
        ids = (name for name in others if frame[name].is_unique and frame[name].notna().all())
        return next((name for name in ids if not frame[name].str.contains(" ").any()), first)

    def refuse_unused_measure(self) -> None:
        """Refuse a `--measure` that names no columns of this table."""
        chosen = self.options.measure_of(self.name)
        is_for_all = self.name not in self.options.measure and EVERY_VIEW in self.options.measure
        if (
            chosen
            and not self.table.hints.is_long
            and not (is_for_all and self.table.hints.people == "rows")
        ):
            raise InputError(
                f"No columns of samples in {self.label} start or end with '{chosen}' (--measure). "
                f"Its columns are {a_few(self.headings, 12)}. For one view only, write --measure "
                "NAME=TEXT."
            )

    def finished(self, part: Measurements, transposed: bool, ledger: Ledger) -> Measurements:
        """The matrix of this table, with what its header and its profile say besides."""
        hints, stack, described = self.table.hints, self.table.stack, self.table.described
        if hints.genes:
            genes = [hints.genes.get(name, np.nan) for name in part.features.index]
            part.features = part.features.assign(gene=pd.Series(genes, part.features.index, object))
        if transposed and stack is not None:
            described = described_by(
                stack[part.people].drop(index=["Type", "Description"], errors="ignore")
            )
        covariates = part.covariates
        part = replace(
            part,
            kind=None if self.options.measure_of(self.name) else hints.kind,
            described=pd.DataFrame(described) if described else None,
            covariates=covariates.reindex(part.people)
            if covariates is not None and covariates.shape[1]
            else None,
        )
        if (
            hints.profile
            and hints.profile.zero_is_missing
            and not self.options.measure_of(self.name)
        ):
            part.values[part.values == 0] = np.nan
            is_linear = np.fmax.reduce(part.values, axis=None) > MAX_LOG_VALUE
            part.kind = ViewKind.INTENSITY if is_linear else ViewKind.LOG
        if transposed:
            quantity, family = self.family
            part.spellings = self._spellings(part.people)
            if family:
                ledger.note(
                    f"Of the columns of view '{self.name}', those of '{quantity}' were read."
                )
                sample = {column: name for name, column in family.items()}
                part.spellings = [part.people, *part.spellings]
                part.respell([sample[column] for column in part.people])
        return part

    def _are_listed(self, names: Collection[str]) -> bool:
        return sum(map(self.is_listed, names)) > len(names) / 2

    def _spellings(self, columns: list[str]) -> list[list[str]]:
        """Other ids of these columns: without a shared start or end, or from a stacked header."""
        spellings = [families.without_affixes(columns)]
        if (stack := self.table.stack) is not None:
            rows = stack[columns].to_numpy().tolist()
            spellings += [
                [cell or name for cell, name in zip(row, columns, strict=True)] for row in rows
            ]
        return [ids for ids in spellings if ids != columns and len(set(ids)) == len(ids)]
