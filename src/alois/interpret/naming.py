"""Each module's name: its cell type or gene set with the direction, or else its leading members."""

import re

import numpy as np
import pandas as pd

from alois.interpret.enrichment import CELL_TYPE

_NAMING_Q = 0.01  # a set that barely passes must not name a module
_MIN_OVERLAP, _MIN_FOLD = 5, 1.5
_COLLECTION = re.compile(
    r"^(HALLMARK|KEGG|REACTOME|GO(BP|CC|MF)?|WP|BIOCARTA|PID)_| \(GO:\d+\)$| R-HSA-\d+$"
)


def module_names(modules: pd.Series, members: pd.DataFrame, enrichment: pd.DataFrame) -> list[str]:
    """A different name for each module. Where two would share one, their view or hubs are added."""
    hits = enrichment[
        (enrichment[["q", "q_weighted"]].max(axis=1) < _NAMING_Q)
        & (enrichment["overlap"] >= _MIN_OVERLAP)
        & (enrichment["fold"] >= _MIN_FOLD)
    ]
    ranked = members.iloc[np.argsort(-members["loading"].abs().to_numpy(), kind="stable")]
    genes = ranked.get("gene", ranked["feature"]).fillna("")
    ranked = ranked.assign(label=genes.where(genes != "", ranked["feature"]))
    choices = []
    for module in modules:
        own = ranked[ranked["module"] == module]
        hubs = ", ".join(own["label"].drop_duplicates()[:3])
        if name := _of_sets(hits[hits["module"] == module]):
            choices.append([name, f"{name} in {own['view'].iloc[0]}", f"{name} ({hubs})"])
        else:
            choices.append([hubs, f"{hubs} in {own['view'].iloc[0]}" if hubs else ""])
        choices[-1].append(f"{choices[-1][-1]} ({module})" if hubs else module)
    names = pd.Series([options.pop(0) for options in choices], dtype=object)
    while (clashes := (names.duplicated(keep=False) | (names == ""))).any():
        for place in np.flatnonzero(clashes):
            names[place] = choices[place].pop(0) if choices[place] else modules.iloc[place]
    return list(names)


def _of_sets(hits: pd.DataFrame) -> str:
    """Of the sets with half the best log q: the cell types, or else the most enriched."""
    if hits.empty:
        return ""
    evidence = -np.log(hits[["q", "q_weighted"]].max(axis=1).clip(1e-300))
    supported = hits[evidence >= evidence.max() / 2]
    # A set that is enriched in both directions counts in its clearer one.
    sets = supported.sort_values("p", kind="stable").drop_duplicates(["source", "gene_set"])
    cells = sets[sets["source"] == CELL_TYPE]
    chosen = cells.head(2) if len(cells) else sets.nlargest(1, "fold")
    return ", ".join(
        f"{pathway_text(row.gene_set)} {row.direction}".strip() for row in chosen.itertuples()
    )


def pathway_text(name: str) -> str:
    """`HALLMARK_INFLAMMATORY_RESPONSE` reads `Inflammatory response`. Symbols keep their case."""
    plain = _COLLECTION.sub("", name) or name
    if plain.isupper() and plain != name:
        plain = " ".join(word if _is_symbol(word) else word.lower() for word in plain.split("_"))
    return plain[:1].upper() + plain[1:] if plain.partition(" ")[0].islower() else plain


def _is_symbol(word: str) -> bool:
    short = len(word) <= 3 and word not in ("AND", "BY", "IN", "OF", "THE", "TO", "UP", "VIA")
    return short or not word.isalpha() or not re.search("[AEIOUY]", word[:-1])
