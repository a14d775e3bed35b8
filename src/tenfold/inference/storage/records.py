"""Records to JSON values and arrays, and back again with every value checked against its type.

A field that a file lacks takes its default. A record's `check` runs once it is rebuilt. A class
that is laid out for speed has `packed`, which returns a record whose `unpacked` returns it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from importlib import import_module
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
from scipy import sparse

from tenfold.base.matrices import canonical
from tenfold.columns.kind import Column
from tenfold.columns.kinds import KINDS
from tenfold.inference.form import Form, Unbounded, require, require_positions, require_shape
from tenfold.runtime.arrays import Bools, Floats, Ints, Matrix

# Each form's name in a file, which never changes. A file can cause no other import.
FORMS = {
    "supervised": "predictors.Supervised",
    "clusters": "unsupervised.Clusters",
    "components": "unsupervised.Components",
    "coordinates": "unsupervised.Coordinates",
    "ensemble": "ensemble.Ensemble",
    "calibration": "ensemble.Calibration",
    "target_scale": "ensemble.TargetScale",
    "encoder": "encoder.table.Encoder",
    "words": "encoder.words.Words",
    "embeddings": "encoder.embeddings.Embeddings",
    "familiarity": "familiarity.Familiarity",
    "subset": "linear.Subset",
    "projection": "linear.Projection",
    "polynomials": "polynomials.Polynomials",
    "linear": "linear.Linear",
    "bayes": "bayes.BayesTables",
    "neighbors": "neighbors.nearest.NearestRows",
    "machines": "svm.machines.Machines",
    "trees": "trees.sums.TreeSum",
    "sloped_trees": "trees.sloped.SlopedTrees",
}
_NAMES = {f"tenfold.inference.{home}": name for name, home in FORMS.items()}
# A column's kind is stored under the name of its class, which therefore never changes either.
_COLUMNS = {kind.__name__.lower(): kind for kind in KINDS}
# The kinds of number that each type of array may be stored in, and the type that it comes back as.
_ARRAYS: dict[Any, tuple[str, type]] = {
    Floats: ("f", np.float64),
    Unbounded: ("f", np.float64),
    Ints: ("iu", np.int64),
    Bools: ("b", np.bool_),
}


@dataclass(frozen=True)
class _SparseRows:
    width: int
    values: Floats
    columns: Ints
    starts: Ints

    def unpacked(self) -> Matrix:
        require_shape((len(self.values),), values=self.values, columns=self.columns)
        require_positions(min(self.width, 2**31), columns=self.columns)
        is_whole = self.starts[0] == 0 and self.starts[-1] == len(self.values)
        require(is_whole and np.all(np.diff(self.starts) >= 0), "rows are out of order")
        shape = len(self.starts) - 1, self.width
        return canonical(sparse.csr_array((self.values, self.columns, self.starts), shape=shape))


def describe(value: Any) -> Any:
    if value is None or type(value) in (str, float, int, bool):
        return value
    if sparse.issparse(value):
        rows = sparse.csr_array(value, dtype=np.float64)
        value = _SparseRows(int(rows.shape[1]), rows.data, rows.indices, rows.indptr)
    value = value.packed() if hasattr(value, "packed") else value
    if is_dataclass(value) or hasattr(value, "_fields"):
        values = {name: describe(getattr(value, name)) for name in _fields(type(value))}
        if isinstance(value, Form):
            values["form"] = _NAMES[f"{type(value).__module__}.{type(value).__name__}"]
        if isinstance(value, Column):
            values["kind"] = type(value).__name__.lower()
        return values
    if isinstance(value, Mapping):
        return {name: describe(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "iu" and value.min(initial=0) >= 0:
            return value.astype(np.min_scalar_type(int(value.max(initial=0))))
        return np.ascontiguousarray(value)
    return value.item() if isinstance(value, np.generic) else value


def restore(kind: Any, value: Any, name: str = "the model") -> Any:
    """Return `value` as the type `kind`, or raise `ModelFileError`."""
    origin = get_origin(kind)
    arguments = get_args(kind)
    wrong = f"{name} has the wrong type"
    if origin in (Union, UnionType):
        return _restore_one_of(arguments, value, name)
    if kind is Matrix:
        matrix = restore(Floats if isinstance(value, np.ndarray) else _SparseRows, value, name)
        return matrix.unpacked() if isinstance(matrix, _SparseRows) else matrix
    if kind in _ARRAYS:
        return _restore_array(kind, value, name)
    if origin is Literal:
        require(isinstance(value, str) and value in arguments, f"{name} has an unknown value")
        return value
    if origin is tuple:
        require(isinstance(value, list), wrong)
        kinds = [arguments[0]] * len(value) if arguments[-1] is ... else list(arguments)
        return tuple(restore(own, item, name) for own, item in zip(kinds, value, strict=True))
    if kind in (bool, int, float, str):
        require(type(value) in ((int, float) if kind is float else (kind,)), wrong)
        require(kind is str or abs(value) < (2**63 if kind is int else math.inf), wrong)
        return kind(value)
    require(isinstance(value, dict), wrong)
    return _restore_record(kind, value, name)


def _restore_one_of(kinds: tuple[Any, ...], value: Any, name: str) -> Any:
    if value is None and NoneType in kinds:
        return None
    kinds = tuple(own for own in kinds if own is not NoneType)
    if len(kinds) == 1:
        return restore(kinds[0], value, name)
    restored = restore(Form, value, name) if isinstance(value, dict) else value
    require(isinstance(restored, kinds), f"{name} has the wrong type")
    return restored


def _restore_array(kind: Any, value: Any, name: str) -> Any:
    stored_as, dtype = _ARRAYS[kind]
    is_array = isinstance(value, np.ndarray) and value.dtype.kind in stored_as
    require(is_array, f"{name} has the wrong type")
    require(kind != Floats or np.isfinite(value).all(), f"{name} is not finite")
    return np.ascontiguousarray(value.view(np.uint8) if kind == Bools else value, dtype=dtype)


def _restore_record(kind: Any, values: dict[str, Any], name: str) -> Any:
    if hasattr(kind, "packed"):
        packed = get_type_hints(kind.packed)["return"]
        return _restore_record(packed, values, name).unpacked()
    if issubclass(kind, Form):
        require(values.get("form") in FORMS, f"{name} is of an unknown kind")
        module, _, title = f"tenfold.inference.{FORMS[values['form']]}".rpartition(".")
        wanted, kind = kind, getattr(import_module(module), title)
        require(issubclass(kind, wanted), f"{name} is of the wrong kind")
    if issubclass(kind, Column):
        require(values.get("kind") in _COLUMNS, f"{name} is of an unknown kind")
        kind = _COLUMNS[values["kind"]]
    types = {field: own for field, own in _fields(kind).items() if field in values}
    record = kind(**{field: restore(own, values[field], field) for field, own in types.items()})
    if hasattr(record, "check"):
        record.check()
    return record


def _fields(kind: Any) -> dict[str, Any]:
    return (
        {own.name: own.type for own in fields(kind)} if is_dataclass(kind) else kind.__annotations__
    )
