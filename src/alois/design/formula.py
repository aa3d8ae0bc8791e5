"""A user's model formula. It can name columns and listed transforms, and run no code."""

import ast
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from alois.core.errors import InputError, a_few

SCORE, TIME, BASELINE = "score", "time", "baseline"
TRANSFORMS = (
    "log",
    "log2",
    "log10",
    "sqrt",
    "center",
    "scale",
    "poly",
    "bs",
    "cr",
    "C",
    "I",
    BASELINE,
)
_MAX_LENGTH, _MAX_COLUMNS = 500, 200
_MAX_DEGREE = 12  # of a power, a polynomial or a spline
_SYNTAX = (
    ast.Expression,
    ast.Load,
    ast.BinOp,
    ast.UnaryOp,
    ast.Name,
    ast.Add,
    ast.Sub,
    ast.Mult,
    ast.Div,
    ast.Pow,
    ast.USub,
    ast.Call,
    ast.keyword,
    ast.Constant,
)
_NAME = re.compile(r"`([^`]+)`|(?<![\w.])([^\W\d][\w.]*)(?![\w.]|\s*[(=])")


class Terms(NamedTuple):
    """A formula's columns, from the intercept on, with NaN in the rows that lack a variable."""

    response: pd.Series
    design: np.ndarray
    names: list[str]
    grouped_by: list[str]  # for each column, the categorical variable whose levels it names


@dataclass(frozen=True)
class Formula:
    """A checked formula, in which each variable goes by an alias that is safe to evaluate."""

    text: str
    aliased: str
    variables: Mapping[str, str]  # by alias

    @classmethod
    def parse(cls, text: str, columns: Collection[str]) -> Self:
        """Check a formula against the columns that it may name."""
        from formulaic import Formula as Parsed
        from formulaic.errors import FormulaicError

        def refusal(cause: str) -> InputError:
            return InputError(f"--model '{text[:_MAX_LENGTH]}' {cause}")

        if "|" in re.sub("`[^`]*`", "", text):
            raise refusal("needs no random effects: they follow from --subject and --time.")
        aliases: dict[str, str] = {}

        def alias(match: re.Match[str]) -> str:
            if (name := match[1] or match[2]) not in columns:
                raise refusal(
                    f"names '{name}', but the variables are {a_few(columns, 30)}. Put `backticks` "
                    "round a name with spaces or signs."
                )
            return aliases.setdefault(name, f"v{len(aliases)}_")

        aliased = _NAME.sub(alias, text)
        powers = re.findall(r"(?:\*\*|\^)\s*(\S*)", aliased)
        if (
            len(text) > _MAX_LENGTH
            or aliased.count("~") != 1
            or re.search(r"[^\w\s~+\-*/:^().,=]", aliased)
            or len(powers) > 3
            or aliased.count("*") > 8
            or not all(re.match(r"[1-4](?![\d.e*^])|0?\.\d", power) for power in powers)
        ):
            raise refusal("is not a short formula of the form `MMSE ~ score * time + age`.")
        try:
            parsed: Any = Parsed(aliased)
        except (FormulaicError, SyntaxError) as error:
            raise refusal("cannot be read. Write it as in `MMSE ~ score * time + age`.") from error
        if len(parsed.lhs) != 1 or not len(parsed.rhs) or str(parsed.rhs[0]) != "1":
            raise refusal("needs one response, and an intercept.")
        for factor in (
            factor for side in (parsed.lhs, parsed.rhs) for term in side for factor in term.factors
        ):
            if not _is_allowed(factor.expr, aliases.values()):
                raise refusal(
                    f"may only use columns, arithmetic inside I(), and {', '.join(TRANSFORMS)}."
                )
        return cls(text, aliased, {alias: name for name, alias in aliases.items()})

    @property
    def response_names(self) -> list[str]:
        """The variables on the left."""
        return self._names_on(0)

    @property
    def predictor_names(self) -> list[str]:
        """The variables on the right."""
        return self._names_on(1)

    def _names_on(self, side: int) -> list[str]:
        return [self.variables[one] for one in re.findall(r"v\d+_", self.aliased.split("~")[side])]

    @property
    def response(self) -> str:
        """The left side, as the user wrote it."""
        return self._spelled(self.aliased.split("~")[0].strip())

    def needs_each(self, name: str) -> bool:
        """Whether the formula uses a variable otherwise than at baseline."""
        return (
            re.search(rf"(?<!{BASELINE}\()\b{re.escape(name)}\b", self._spelled(self.aliased))
            is not None
        )

    def terms(self, table: pd.DataFrame, first: np.ndarray) -> Terms:
        """Evaluate the formula. `first` holds the row of each row's first visit."""
        from formulaic import model_matrix
        from formulaic.errors import FormulaicError

        data = pd.DataFrame({alias: table[name].array for alias, name in self.variables.items()})
        aliased = self.aliased
        for alias in set(re.findall(rf"{BASELINE}\((v\d+_)\)", aliased)):
            data[f"b{alias}"] = data[alias].array[first]
            aliased = aliased.replace(f"{BASELINE}({alias})", f"b{alias}")
        known = data[sorted(set(re.findall(r"b?v\d+_", aliased)))].dropna()
        grouped = [name for name in known if isinstance(known[name].dtype, pd.CategoricalDtype)]
        known = known.assign(
            **{name: known[name].cat.remove_unused_categories() for name in grouped}
        )
        left, right = aliased.split("~")
        context = {"sqrt": np.sqrt, "log": np.log, "log2": np.log2, "log10": np.log10}
        try:
            with np.errstate(all="ignore"):
                matrix = model_matrix(right, known, context=context, na_action="ignore")
                response = (
                    known[left.strip()]
                    if left.strip() in known
                    else model_matrix(
                        f"0 + {left}", known, context=context, na_action="ignore"
                    ).iloc[:, 0]
                )
        except (FormulaicError, ValueError, TypeError, IndexError) as error:
            cause = self._spelled(str(error).splitlines()[0])
            raise InputError(
                f"--model '{self.text}' cannot be evaluated on {len(known):,} complete rows: "
                f"{cause}"
            ) from error
        values = matrix.to_numpy(float)
        if matrix.shape[1] > _MAX_COLUMNS:
            raise InputError(f"--model '{self.text}' has over {_MAX_COLUMNS} coefficients.")
        if not np.isfinite(values).all() or (
            response.dtype.kind == "f" and not np.isfinite(response).all()
        ):
            raise InputError(
                f"--model '{self.text}' gives values that are not finite, as the log of zero would."
            )
        design = np.full((len(data), values.shape[1]), np.nan)
        design[known.index] = values
        levelled = [re.findall(r"(v\d+_)\)?\[T?\.?[^\]]", name) for name in matrix.columns]
        return Terms(
            response.reindex(data.index),
            design,
            [self._spelled(name).replace("[T.", "[") for name in matrix.columns],
            [
                next(
                    (
                        self.variables[a]
                        for a in aliases
                        if a in grouped or f"b{a}" in grouped or f"C({a})" in right
                    ),
                    "",
                )
                for aliases in levelled
            ],
        )

    def _spelled(self, text: str) -> str:
        text = re.sub(r"\bb(v\d+_)", rf"{BASELINE}(\1)", text)
        return re.sub(r"\bv\d+_", lambda match: self.variables.get(match[0], match[0]), text)


def _is_allowed(expression: str, aliases: Collection[str]) -> bool:
    try:
        nodes = list(ast.walk(ast.parse(expression, mode="eval")))
    except SyntaxError:
        return False
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    functions = [call.func for call in calls]
    settings = [
        one for call in calls for one in (*call.args[1:], *(k.value for k in call.keywords))
    ]
    return (
        all(isinstance(node, _SYNTAX) for node in nodes)
        and all(isinstance(one, ast.Name) and one.id in TRANSFORMS for one in functions)
        and all(n in functions or n.id in aliases for n in nodes if isinstance(n, ast.Name))
        and all(isinstance(n.value, int | float) for n in nodes if isinstance(n, ast.Constant))
        and all(
            isinstance(one, ast.Constant) and one.value in range(_MAX_DEGREE + 1)
            for one in settings
        )
        and all(k.arg in ("df", "degree") for call in calls for k in call.keywords)
    )
