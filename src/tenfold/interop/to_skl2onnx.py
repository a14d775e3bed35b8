"""skl2onnx converts each of our estimators as the scikit-learn twin that predicts the same.

The graph, its outputs and its options are then just those of scikit-learn's estimator.
"""

from collections.abc import Sequence
from copy import copy
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from skl2onnx import get_model_alias, update_registered_converter
from skl2onnx._parse import _parse_sklearn
from skl2onnx._supported_operators import sklearn_operator_name_map
from skl2onnx.common._registration import get_converter, get_shape_calculator
from sklearn._loss import HalfBinomialLoss, HalfMultinomialLoss
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from tenfold.base.matrices import dense
from tenfold.inference.trees.nodes import Trees


def register(classes: Sequence[type]) -> None:
    for own in classes:
        alias = get_model_alias(_namesakes()[own.__name__])
        options = get_converter(alias).get_allowed_options()
        name = f"Tenfold{own.__name__}"
        update_registered_converter(own, name, _shape, _convert, parser=_parse, options=options)


@cache
def _namesakes() -> dict[str, type]:
    theirs = (each for each in sklearn_operator_name_map if each is not None)
    return {each.__name__: each for each in theirs if each.__module__.startswith("sklearn.")}


def _parse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    """Declare the twin's outputs, and then take its operator back."""
    twin, given = _twin(model), scope.options or {}
    if options := given.get(type(model), {}) | given.get(id(model), {}):
        scope.add_options(id(twin), options)
    outputs = _parse_sklearn(scope, twin, inputs, custom_parsers)
    given.pop(id(twin), None)
    for operator in scope.operators.values():
        if operator.raw_operator is twin:
            operator.raw_operator, operator.type = model, get_model_alias(type(model))
    return outputs


def _of_twin(operator: Any) -> Any:
    """Return a copy of the operator, with the same inputs and outputs, that is the twin's."""
    other = copy(operator)
    other.raw_operator = _twin(operator.raw_operator)
    other.type = get_model_alias(type(other.raw_operator))
    return other


def _shape(operator: Any) -> None:
    other = _of_twin(operator)
    get_shape_calculator(other.type)(other)


def _convert(scope: Any, operator: Any, container: Any) -> None:
    model, other, n_before = operator.raw_operator, _of_twin(operator), len(container.nodes)
    # The converter of boosting gives the sum of the trees, which under these losses is a logarithm.
    if is_log := getattr(model, "loss", None) in ("poisson", "gamma"):
        vars(other)["outputs"] = [scope.declare_local_variable("log", operator.outputs[0].type)]
    container.add_options(id(other.raw_operator), container.get_options(model))
    get_converter(other.type)(scope, other, container)
    (container.options or {}).pop(id(other.raw_operator), None)
    for node in container.nodes[n_before:]:
        if node.op_type.startswith("TreeEnsemble"):
            _send_missing(node, model._trees)
    if is_log:
        container.add_node("Exp", other.output_full_names, operator.output_full_names)


def _send_missing(node: Any, trees: Trees) -> None:
    """skl2onnx sends every missing value right, where our splits each have their own way."""
    fields = {attribute.name: attribute.ints for attribute in node.attribute}
    if len(fields["nodes_nodeids"]) == len(trees.nodes):
        fields["nodes_missing_value_tracks_true"][:] = trees.nodes["missing_left"].tolist()


def _twin(model: Any) -> Any:
    check_is_fitted(model)
    if getattr(model, "_levels", None):
        raise NotImplementedError(
            "skl2onnx cannot convert splits on categories. Encode those columns first, and leave "
            "categorical_features as None."
        )
    twin = _namesakes()[type(model).__name__]()
    # The converters read `solver` to tell how probabilities are made, and ours never changes that.
    vars(twin).update({name: value for name, value in vars(model).items() if name != "solver"})
    if hasattr(model, "_machines"):
        twin._gamma, twin._sparse = model.fitted_form().kernel.gamma, False
        twin.support_vectors_, twin.dual_coef_ = map(
            dense, (twin.support_vectors_, twin.dual_coef_)
        )
        twin._probA, twin._probB = (getattr(model, name, ()) for name in ("probA_", "probB_"))
        twin._n_support, twin.probability = model.n_support_, bool(len(twin._probA))
    elif hasattr(model, "coef_"):
        twin.coef_ = dense(model.coef_)
    elif hasattr(model, "_baseline"):
        _add_rounds(twin, model._trees, model._baseline)
    elif hasattr(model, "estimators_"):
        twin.estimators_ = model.estimators_
    return twin


def _add_rounds(twin: Any, trees: Trees, baseline: Any) -> None:
    predictors = [_predictor(trees.part(t, t + 1)) for t in range(len(trees))]
    starts = range(0, len(trees), len(baseline))
    twin._predictors = [predictors[start : start + len(baseline)] for start in starts]
    twin._baseline_prediction = baseline
    if is_classifier(twin):
        twin._loss = HalfBinomialLoss() if len(baseline) == 1 else HalfMultinomialLoss()


def _predictor(tree: Trees) -> Any:
    # The graph holds float32 thresholds. Rounded down, they part float32 rows as ours do.
    exact = tree.nodes["threshold"]
    rounded = exact.astype(np.float32)
    fields = {
        "value": tree.values[tree.nodes["value"], 0],
        "is_leaf": tree.nodes["left"] == 0,
        "feature_idx": tree.nodes["feature"],
        "threshold": np.where(rounded > exact, np.nextafter(rounded, -np.inf), rounded),
        "left": tree.nodes["left"],
        "right": tree.nodes["left"] + 1,
        "missing_go_to_left": tree.nodes["missing_left"].astype(int),
    }
    record = [(name, column.dtype) for name, column in fields.items()]
    return SimpleNamespace(nodes=np.rec.fromarrays([*fields.values()], record))
