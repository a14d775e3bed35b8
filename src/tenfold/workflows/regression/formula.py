"""A formula such as "log(y) ~ bs(age, 4) + a * b", as an outcome and products of factors.

formulaic expands the operators and runs the calls. Those are Python that the user wrote. Columns
reach formulaic only as values and under stand-in names, so nothing in a file is ever run.
"""

import ast
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tenfold.columns.amount import Amount
from tenfold.columns.number import Number
from tenfold.results.effects import EffectTerm
from tenfold.runtime.arrays import Array, Floats
from tenfold.runtime.errors import InputError
from tenfold.runtime.extras import import_extra
from tenfold.runtime.options import option
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.tables.names import name_key
from tenfold.workflows.data.roles import Roles
from tenfold.workflows.input_table import InputTable
from tenfold.workflows.regression.factors import (
    Factor,
    Part,
    column_factor,
    level_parts,
    number_part,
)
from tenfold.workflows.regression.response import FOR_CENSORED
from tenfold.workflows.regression.sample import CompleteRows
from tenfold.workflows.regression.terms import Product

_EXAMPLE = "y ~ log(x) + bs(age, 4) + a * b"
# A name in backticks or in Q("..."), or else a string, in which a backtick means nothing.
_QUOTED = re.compile(r"""`([^`]*)`|\bQ\((?:"([^"]*)"|'([^']*)')\)|"[^"]*"|'[^']*'""")
_STAND_IN = re.compile(r"_column_(\d+)_")
_NOT_COLUMNS = ("np", "contr", "float", "int", "str", "bool")
# What R's users may write, and what to do here.
_INSTEAD = {
    "Surv": FOR_CENSORED,
    "cbind": "Put the successes on the left, and give all the trials to {trials}.",
    "offset": "Give the amount itself, and not its logarithm, to {exposure}.",
    "factor": "Write C(x).",
    "ns": "Write cr(x, df=4).",
}


class _Levels(NamedTuple):
    """What C(x) and C(x, Treatment("a")) give."""

    values: object
    reference: object


@dataclass(frozen=True)
class _Piece:
    """A factor as the user wrote it: one column, or `code` that reads several by stand-ins."""

    name: str
    columns: Mapping[str, str]
    code: str | None = None


class Formula:
    """`inputs` and `outcome` name the columns on each side, as they were typed."""

    def __init__(self, text: str) -> None:
        import_extra("formulaic", option("formula"))
        self._names: list[str] = []
        self._text = _QUOTED.sub(self._unquote, str(text))
        # The dot stands for columns that are not known until the file is read.
        dot = "_other_columns_"
        self._left, products = self._parse([dot])
        mentioned = [name for pieces in products for own in pieces for name in own.columns.values()]
        self.has_dot = dot in mentioned
        self.inputs = [name for name in dict.fromkeys(mentioned) if name != dot]
        on_right = set(map(name_key, self.inputs))
        self.outcome = [n for n in self._left.columns.values() if name_key(n) not in on_right]
        if not (mentioned and self.outcome):
            raise InputError(
                "The formula needs an outcome on its left and other columns on its right, as in "
                f"{option('formula', _EXAMPLE)}."
            )

    def with_inputs(self, roles: Roles) -> Roles:
        dropped = set(map(name_key, roles.drop))
        if both := [name for name in self.inputs if name_key(name) in dropped]:
            raise InputError(f"To leave out {quoted(both[0])}, take it out of the formula.")
        if self.has_dot:
            return replace(roles, include=tuple(self.inputs))
        return replace(roles, only=tuple(self.inputs))

    def leave_out_others(self, source: InputTable) -> None:
        """Set aside the columns that the formula does not use."""
        pieces = [piece for own in self._expanded(source) for piece in own]
        used = {source.table.find(name) for piece in pieces for name in piece.columns.values()}
        for use in source.columns:
            is_unused = use.name in source.used or use.note.endswith(option("only"))
            if is_unused and use.name not in used:
                source.set_aside(use.name, "not in the formula", used=False)

    def outcome_values(self, source: InputTable, rows: CompleteRows) -> pl.Series:
        if self._left.code is None:
            return rows.frame[source.table.find(self._left.name)]
        code = _Code(self._left, source, rows)
        result = code.run()
        if isinstance(result, _Levels):
            result = result.values
        values, *others = code.checked(result)
        if others:
            raise InputError(f"The outcome {quoted(self._left.name)} must be one column.")
        return pl.Series(self._left.name, values)

    def products(
        self,
        source: InputTable,
        rows: CompleteRows,
        inputs: Mapping[str, Factor],
        references: Mapping[str, object],
    ) -> list[Product]:
        factors: dict[tuple[str, str | None], Factor] = {}

        def factor_of(piece: _Piece) -> Factor:
            if piece.code is None:
                return inputs[source.table.find(piece.name)]
            key = piece.name, piece.code
            if key not in factors:
                factors[key] = _Code(piece, source, rows).factor(references)
            return factors[key]

        return list(dict.fromkeys(tuple(map(factor_of, own)) for own in self._expanded(source)))

    def _stand_in(self, name: str) -> str:
        if name not in self._names:
            self._names.append(name)
        return f"_column_{self._names.index(name)}_"

    def _unquote(self, match: re.Match[str]) -> str:
        return self._stand_in(match[match.lastindex]) if match.lastindex else match[0]

    def _spelled(self, text: str) -> str:
        return _STAND_IN.sub(lambda match: self._names[int(match[1])], text)

    def _expanded(self, source: InputTable) -> list[list[_Piece]]:
        """Return the products, with the inputs for a dot. `. - x` needs x as it was typed."""
        tokens = _parser().get_tokens(self._text)
        typed = [token.token for token in tokens if token.kind.value == "name"]
        spellings = {source.table.find(self._spelled(name)): name for name in typed}
        return self._parse([spellings.get(n) or self._stand_in(n) for n in source.used])[1]

    def _parse(self, available: Sequence[str]) -> tuple[_Piece, list[list[_Piece]]]:
        import formulaic

        context = {"__formulaic_variables_available__": available}
        example = f"Write it as in {option('formula', _EXAMPLE)}"
        try:
            parsed: Any = formulaic.Formula(self._text, _parser=_parser(), _context=context)
        except (formulaic.errors.FormulaicError, SyntaxError) as error:
            problem = self._spelled(str(error).splitlines()[0])
            raise InputError(
                f"The formula cannot be read: {problem} {example}, with `backticks` around a name "
                f"that has spaces. In place of (1 | x), use {option('group')}."
            ) from None
        if not hasattr(parsed, "lhs") or [len(term.factors) for term in parsed.lhs] != [1]:
            raise InputError(f"The formula needs one outcome, and then a ~. {example}.")
        if "1" not in list(map(str, parsed.rhs)):
            raise InputError("The model always has an intercept. Take 0 or -1 out of the formula.")
        products = [list(map(self._piece, term.factors)) for term in parsed.rhs if term.degree]
        return self._piece(parsed.lhs[0].factors[0]), products

    def _piece(self, factor: Any) -> _Piece:
        name = self._spelled(factor.expr)
        if factor.eval_method.value == "lookup":
            return _Piece(name, {factor.expr: name})
        if factor.eval_method.value == "literal":
            raise InputError(
                f"The formula has a bare {name}. Put arithmetic in I(), as in I(2 * x)."
            )
        columns: dict[str, str] = {}
        tree = self._with_stand_ins(ast.parse(factor.expr, mode="eval").body, columns)
        if not columns:
            raise InputError(f"{quoted(name)} in the formula reads no column. Leave it out.")
        return _Piece(name, columns, ast.unparse(tree))

    def _with_stand_ins(self, tree: ast.expr, columns: dict[str, str]) -> ast.expr:
        """Replace each column in the code by its stand-in, and note the pair in `columns`."""

        def stand_in(name: str) -> str:
            name = self._spelled(name)
            columns[self._stand_in(name)] = name
            return self._stand_in(name)

        class Replacer(ast.NodeTransformer):
            def visit_Call(self, node: ast.Call) -> ast.AST:
                _check_function(ast.unparse(node.func))
                if isinstance(node.func, ast.Attribute):
                    node.func.value = self.visit(node.func.value)
                # The further arguments of C say how to code the levels.
                n_read = 1 if ast.unparse(node.func) == "C" else len(node.args)
                node.args[:n_read] = map(self.visit, node.args[:n_read])
                node.keywords = list(map(self.visit, node.keywords))
                return node

            def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.AST:
                name = ast.unparse(node)
                if not all(part.isidentifier() for part in name.split(".")):
                    return self.generic_visit(node)
                return node if name.split(".")[0] in _NOT_COLUMNS else ast.Name(stand_in(name))

            # Sepal.Length is a column too.
            def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
                return self.visit_Name(node)

        return Replacer().visit(tree)


def _check_function(name: str) -> None:
    if name in _INSTEAD:
        remedy = _INSTEAD[name].format(trials=option("trials"), exposure=option("exposure"))
        raise InputError(f"A formula has no {name}(). {remedy}")


@cache
def _parser() -> Any:
    from formulaic.parser import DefaultFormulaParser

    return DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.TWOSIDED)


def _as_levels(values: object, contrasts: object = None, **others: object) -> _Levels:
    from formulaic.transforms.contrasts import TreatmentContrasts

    if contrasts in (None, TreatmentContrasts) and not others:
        return _Levels(values, None)
    if others or not isinstance(contrasts, TreatmentContrasts):
        raise ValueError("levels are compared with a reference, as in C(x, Treatment('a'))")
    is_given = isinstance(contrasts.base, str | int | float)
    return _Levels(values, contrasts.base if is_given else None)


def _labels(values: Iterable[object]) -> list[str]:
    return [f"{value:.15g}" if isinstance(value, float) else str(value) for value in values]


class _Code:
    """A piece's code on the rows in use. A spline keeps the knots of its first run."""

    def __init__(self, piece: _Piece, source: InputTable, rows: CompleteRows) -> None:
        self._piece = piece
        self._table = source.table
        self._rows = rows
        self._inputs = {key: source.table.find(name) for key, name in piece.columns.items()}
        self._values = {name: self._read(name) for name in self._inputs.values()}
        self._state: dict[str, object] = {}
        columns = [source.table.columns[name] for name in self._values]
        times = [own.name for own in columns if isinstance(own, Amount) and own.time_units]
        if len(times) > 1:
            raise InputError(
                f"{quoted(piece.name)} combines {listed(times)}, which each count time in their "
                "own way. Add the result to the table as a column."
            )

    def _read(self, name: str) -> Array:
        column, cells = self._table.columns[name].comparable(self._rows.frame[name])
        if isinstance(column, Amount):
            return column_factor(column, cells).parts[0].values()
        return cells.cast(pl.String).to_numpy()

    def run(self, changed: Mapping[str, Floats] | None = None) -> object:
        """`changed` values may cover the rows several times over. The others are then repeated."""
        import pandas as pd  # formulaic brings it.
        from formulaic.transforms import TRANSFORMS
        from formulaic.utils.stateful_transforms import stateful_eval

        values = {**self._values, **(changed or {})}
        length = max(map(len, values.values()))
        names = {**TRANSFORMS, "C": _as_levels, "sqrt": np.sqrt, "log1p": np.log1p}
        names |= {key: pd.Series(np.resize(values[n], length)) for key, n in self._inputs.items()}
        try:
            with np.errstate(all="ignore"):
                return stateful_eval(str(self._piece.code), names, None, self._state, None)
        except Exception as error:
            raise InputError(
                f"{quoted(self._piece.name)} in the formula failed: {error}. Formulas have log, "
                "sqrt, exp, bs, cr, poly, center, scale, C, I and np, and write a power as **."
            ) from error

    def checked(self, result: object) -> list[Array]:
        """Return the result's columns, if each has a value for every row."""
        import pandas as pd

        columns = _columns(result)
        name = quoted(self._piece.name)
        if not columns or any(len(values) != len(self._rows.positions) for values in columns):
            raise InputError(f"{name} in the formula must give a value for each row.")
        frame = pd.DataFrame(dict(enumerate(columns)))
        is_bad = (frame.isna() | frame.isin([np.inf, -np.inf])).any(axis=1).to_numpy()
        if is_bad.any():
            first = self._table.row_numbers[self._rows.positions[is_bad.argmax()]]
            raise InputError(
                f"{name} has no finite value in {counted(int(is_bad.sum()), 'row')}, first in row "
                f"{first}. Change it, as log(x + 1) does for zeros, or remove those rows."
            )
        return [values if values.dtype == float else values.astype(str) for values in columns]

    def factor(self, references: Mapping[str, object]) -> Factor:
        name = self._piece.name
        inputs = tuple(self._values)
        result = self.run()
        if isinstance(result, _Levels):
            return self._levels(self.checked(result.values)[0], result.reference, references)
        columns = self.checked(result)
        if columns[0].dtype != float:
            return self._levels(columns[0], None, references)
        if len(columns) > 1:
            parts = [_basis_part(name, number, own) for number, own in enumerate(columns, 1)]
            is_whole = bool(np.allclose(sum(columns), 1))
            return Factor(name, "curve", inputs, parts, is_whole, self._evaluate)
        part = number_part(name, columns[0])
        if part.term.reference:
            return Factor(name, "levels", inputs, [part])
        return Factor(name, "curve", inputs, [part], evaluate=self._evaluate)

    def _evaluate(self, changed: Mapping[str, Floats]) -> list[Floats]:
        return _columns(self.run(changed))

    def _levels(self, values: Array, reference: object, references: Mapping[str, object]) -> Factor:
        """C(x) is named x, as a column of that kind would be."""
        name = self._piece.name
        inputs = tuple(self._values)
        distinct, firsts, codes = np.unique(values, return_index=True, return_inverse=True)
        labels = _labels(distinct)
        if reference is not None:
            (reference,) = _labels([reference])
        if re.match(rf"C\({_STAND_IN.pattern}[,)]", str(self._piece.code)):
            name = inputs[0]
            column = self._table.columns[name]
            cells = self._rows.frame[name]
            reference = references.get(name, reference)
            if values.dtype != float:
                return column_factor(column, cells, reference)
            if not isinstance(column, Number):
                labels = list(map(column.spell, column.values(cells)[firsts]))
        parts = level_parts(name, codes, labels, reference)
        return Factor(name, "levels", inputs, parts, has_reference=True)


def _columns(result: object) -> list[Array]:
    """Return the columns of whatever a call gave, with numbers and truth values as floats."""
    if isinstance(result, dict):
        return [column for own in result.values() for column in _columns(own)]
    values = np.asarray(result)
    if values.dtype.kind in "biuf":
        values = values.astype(float)
    return list(np.atleast_2d(values.T))


def _basis_part(name: str, number: int, values: Floats) -> Part:
    return Part(EffectTerm(name, str(number), label=f"{name}[{number}]"), lambda: values)
