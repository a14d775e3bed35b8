"""Puts a model's forms together, from its raw columns to its predictions."""

import json
from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from onnx import helper

from tenfold.inference.bayes import BayesTables
from tenfold.inference.encoder.layout import Layout
from tenfold.inference.encoder.table import Encoder
from tenfold.inference.ensemble import CERTAIN, Calibration, Ensemble, Member, TargetScale
from tenfold.inference.foreign import Foreign
from tenfold.inference.form import Form
from tenfold.inference.linear import Linear, Projection, Subset
from tenfold.inference.neighbors.nearest import NearestRows
from tenfold.inference.neighbors.space import Space
from tenfold.inference.onnx import features, learners, trees
from tenfold.inference.onnx.columns import InputRows, read_inputs
from tenfold.inference.onnx.graph import OPSETS, Graph, Tensor, hstack
from tenfold.inference.polynomials import Polynomials
from tenfold.inference.predictors import Predictor, Supervised
from tenfold.inference.svm.machines import Machines
from tenfold.inference.trees.sloped import SlopedTrees
from tenfold.inference.trees.sums import TreeSum
from tenfold.inference.unsupervised import Clusters, Components, Coordinates
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.version import __version__
from tenfold.runtime.wording import listed, quoted

_OUTPUTS = ("prediction", "probabilities")


def to_onnx(layout: Layout, predictor: Predictor, *, with_rows: bool) -> bytes:
    graph = Graph([*layout.names, *_OUTPUTS])
    answers = express(predictor, read_inputs(graph, layout))
    # Only now, so that nobody is told to add an option and is then refused all the same.
    if predictor.holds_rows and not with_rows:
        raise InputError(
            "The model holds training rows, as nearest neighbours or support vectors, and anyone "
            f"with the exported file could read them. Add {option('with_rows', True)} to allow "
            f"that, or fit it again without knn and svm in {option('models')}."
        )
    _declare_outputs(graph, predictor, answers)
    opsets = [helper.make_opsetid(*pair) for pair in OPSETS.items()]
    model = helper.make_model(
        graph.finished(),
        opset_imports=opsets,
        ir_version=helper.find_min_ir_version_for(opsets),
        producer_name="tenfold",
        producer_version=__version__,
    )
    if clashes := [output.name for output in model.graph.output if output.name in layout.names]:
        raise InputError(
            f"The column {quoted(clashes[0])} has the name of an output of the ONNX graph. Rename "
            f"it and fit again, or fit with {option('drop', clashes)}."
        )
    if isinstance(predictor, Supervised) and predictor.n_classes:
        classes = json.dumps(predictor.target.labels().tolist(), ensure_ascii=False)
        helper.set_model_props(model, {"classes": classes})
    return model.SerializeToString()


def _declare_outputs(graph: Graph, predictor: Predictor, answers: Tensor) -> None:
    if isinstance(predictor, Components):
        width = len(predictor.projection.axes)
        graph.output("prediction", answers, float, width, meaning="the components")
    elif not isinstance(predictor, Supervised):
        graph.output("prediction", answers, np.int64, meaning="the cluster, from 1")
    elif not predictor.n_classes:
        graph.output("prediction", answers, float, meaning=predictor.target.name)
    else:
        target, labels = predictor.target, predictor.target.labels()
        chosen = _decide(predictor, answers).look_up(labels)
        graph.output("prediction", chosen, labels.dtype, meaning=target.name)
        graph.output("probabilities", answers, float, len(labels), meaning=listed(target.levels))


def _decide(form: Supervised, probabilities: Tensor) -> Tensor:
    if form.threshold is None or form.positive is None:
        return probabilities.op("ArgMax", axis=1, keepdims=0)
    is_positive = probabilities.columns(form.positive) >= float(form.threshold)
    return is_positive.where(form.positive, 1 - form.positive)


def express(form: Form, rows: Tensor | InputRows) -> Tensor:
    """Return what `form.apply` would."""
    return EXPRESSIONS[type(form)](form, rows)


def _ensemble(form: Ensemble, rows: InputRows) -> Tensor:
    if form.entity is not None:
        position, unseen = rows.layout.unseen_slot(form.entity)
        is_numbers = isinstance(form.members[0].finish, TargetScale)
        is_new = rows.slots.columns(position if is_numbers else [position]) >= unseen
        return is_new.where(*(_ensemble(form.only(for_new=own), rows) for own in (True, False)))
    parts = []
    for member in form.members:
        answers = _member(member, rows)
        answers = answers.clip(*map(float, form.limits)) if form.limits else answers
        parts.append(answers * float(member.weight))
    return reduce(add, parts)


def _member(member: Member, rows: InputRows) -> Tensor:
    scores: Any = rows
    for step in member.steps:
        scores = express(step, scores)
    if isinstance(finish := member.finish, Calibration) and member.classes is not None:
        # Counted from the end, these columns are the scores, or -s and s for a single one.
        positions = np.zeros(len(finish.biases), np.int64)
        positions[member.classes] = np.arange(-len(member.classes), 0)
        unseen = scores.for_each_row([0.0 if finish.are_probabilities else -CERTAIN])
        scores = hstack([unseen, -scores, scores]).columns(positions)
    return express(finish, scores)


def _calibration(form: Calibration, scores: Tensor) -> Tensor:
    first = second = scores
    if form.are_probabilities:
        # ONNX Runtime would take an Add of so small a number for one of zero, and remove it.
        first, second = (scores + 1e-3).op("Log"), scores.op("Sum", 1e-300).op("Log")
    return (first * form.slopes[0] + second.asinh() * form.slopes[1] + form.biases).op("Softmax")


def _target_scale(form: TargetScale, scores: Tensor) -> Tensor:
    y = scores.columns(0) * float(form.scale) + float(form.shift)
    return y if form.ceiling is None else y.op("Min", float(form.ceiling)).op("Exp")


def _sloped_trees(form: SlopedTrees, rows: Tensor) -> Tensor:
    return express(form.rest, rows) + express(form.plane, rows.op("IsNaN").where(0.0, rows))


def _clusters(form: Clusters, rows: InputRows) -> Tensor:
    space = Space(form.centres, 2.0, np.ones(form.centres.shape[1]))
    nearest = express(form.coordinates, rows).in_blocks(
        lambda block: learners.nearest_rows(space, block, 1)[1].doubles(), form.centres.size
    )
    return nearest.columns(0).integers() + 1


def _foreign(form: Foreign, rows: Tensor) -> Tensor:
    raise InputError(
        f"The model holds a {type(form.estimator).__name__}, whose code cannot be put into an ONNX "
        f"graph. Fit it again without that candidate in {option('models')}."
    )


EXPRESSIONS: dict[type[Form], Callable[[Any, Any], Tensor]] = {
    Supervised: lambda form, rows: express(form.ensemble, rows),
    Clusters: _clusters,
    Components: lambda form, rows: express(form.projection, express(form.coordinates, rows)),
    Coordinates: features.coordinates,
    Ensemble: _ensemble,
    Calibration: _calibration,
    TargetScale: _target_scale,
    Encoder: features.encoder,
    Subset: features.subset,
    Projection: features.projection,
    Polynomials: features.polynomials,
    Linear: learners.linear,
    BayesTables: learners.bayes,
    NearestRows: learners.neighbors,
    Machines: learners.machines,
    TreeSum: trees.tree_sum,
    SlopedTrees: _sloped_trees,
    Foreign: _foreign,
}
