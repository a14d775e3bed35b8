"""From each released format to the next, on a file's own values, before any is checked."""

from typing import Any, TypeAlias

import numpy as np

from tenfold.columns.kind import Column
from tenfold.inference.encoder.layout import Layout
from tenfold.inference.form import require
from tenfold.inference.storage.records import describe, restore

Values: TypeAlias = dict[str, Any]


def migrated(model: Values, version: int) -> Values:
    for step in [_from_format_1, _from_format_2][version - 1 :]:
        model = step(model)
    return model


def _from_format_2(model: Values) -> Values:
    """Format 2 had one record for all kinds of column, and at most one column of groups."""
    predictor = model["predictor"]
    if predictor["form"] == "supervised":
        groups = [predictor["group"]] if predictor.get("group") else []
        predictor = {**predictor, "target": _column(predictor["target"]), "groups": groups}
    return {**model, "columns": list(map(_column, model["columns"])), "predictor": predictor}


def _column(old: Values) -> Values:
    """A field that the new kind lacks is ignored."""
    # Format 1 read per cent and currencies in any column, and stored no unit.
    units = old.get("units") or ["", "%"]
    return {
        **old,
        "kind": old.get("form") or old["kind"],
        "style": old.get("decimal") or old.get("date_order"),
        "is_ordered": old.get("ordered", False),
        "units": units,
        "first_unit": "h" if units[-1] == "h" else "min",
        "in_utc": True,
    }


def _from_format_1(model: Values) -> Values:
    """Format 1 named estimators, and each encoder repeated the model's columns."""
    layout = Layout(restore(tuple[Column, ...], list(map(_column, model["columns"]))))
    old = model["predictor"]
    if old["kind"] == "supervised":
        predictor = _supervised(old, layout)
    else:
        space = {**old["space"], "encoder": _encoder(old["space"]["encoder"], layout)}
        predictor = {"form": old["kind"], "coordinates": {**space, "form": "coordinates"}}
        if old["kind"] == "clusters":
            predictor["centres"] = old["kmeans"]["centres"]
        else:
            predictor["projection"] = {"form": "projection", "axes": old["matrix"], **old}
    return {"columns": model["columns"], "predictor": predictor}


def _supervised(old: Values, layout: Layout) -> Values:
    members, bands = [], old["bands"]
    for member in old["members"]:
        learner = member["steps"][-1]
        labelled = learner["outputs"][0] if "outputs" in learner else learner
        classes = np.unique(learner["labels"]) if "labels" in learner else labelled.get("classes")
        finish = {**member["finish"], "form": "target_scale" if bands else "calibration"}
        steps = [_step(step, layout) for step in member["steps"]]
        members.append({**member, "steps": steps, "finish": finish, "classes": classes})
    # The bands were the 5th and 95th percentiles themselves.
    ends = {"shares": np.array([0.05, 0.95]), "quantiles": np.array([-1.0, 1.0])}
    return {
        **old,
        **old["objective"],
        "form": "supervised",
        "ensemble": {"form": "ensemble", "members": members},
        "intervals": bands and {**bands, **ends, "below": -bands["below"]},
    }


def _step(old: Values, layout: Layout) -> Values:
    match old["kind"]:
        case "table_encoder":
            return _encoder(old, layout)
        case "column_subset":
            return {**old, "form": "subset"}
        case "pca":
            return {**old, "form": "projection", "axes": old["components"]}
        case "orthogonal_polynomials":
            return {**old, "form": "polynomials", "n_rows": old["rows"]}
        case "trimmed":
            return _step(old["estimator"], layout)
        case "ridge" | "lasso":
            return {**old, "form": "linear"}
        case "logistic":
            return {**old, "form": "linear", "link": "softmax"}
        case "linear_svc":
            return {**old, "form": "linear", "coefficients": old["coefs"]}
        case "svc" | "svr":
            kernel = {**old, "name": old["kernel"]}
            return {**old, "form": "machines", "kernel": kernel, "support": np.empty(0, int)}
        case "knn_classifier" | "knn_regressor":
            return _neighbors(old)
        case "mixed_bayes":
            texts = [
                {"words": _words([own["column"]], own), "log_shares": own["log_probabilities"]}
                for own in old["words"]
            ]
            shares = old["level_log_probabilities"]
            return {**old, "form": "bayes", "log_shares": shares, "texts": texts}
    return _trees(old)


def _encoder(old: Values, layout: Layout) -> Values:
    place = {(own.column.name, own.part): i for i, own in enumerate(layout.measures)}
    named = zip(old["numbers"]["columns"], old["numbers"]["parts"], strict=True)
    codes, starts = old["categories"]["codes"].astype(np.int64), layout.slot_starts
    if old["categories"]["one_hot"] and len(codes):
        widths = np.maximum.reduceat(codes, starts[:-1]) + 1
        codes += np.repeat(np.cumsum(widths) - widths, np.diff(starts)) * (codes >= 0)
    return {
        "form": "encoder",
        "numbers": {**old["numbers"], "measures": np.array([place[key] for key in named], int)},
        "categories": {**old["categories"], "codes": codes, "columns": layout.nominal},
        "words": [
            {**_words(own["columns"], own), "ngram_range": [own["shortest"], own["longest"]]}
            for own in old["words"]
        ],
        "is_sparse": old["sparse"],
    }


def _words(columns: list[str], old: Values) -> Values:
    return {**old, "form": "words", "columns": columns, "vocabulary": {"terms": old["terms"]}}


def _neighbors(old: Values) -> Values:
    classes, positions = np.unique(old.get("labels", []), return_inverse=True)
    return {
        **old,
        "form": "neighbors",
        "targets": old.get("targets", positions.astype(np.float64)),
        "n_classes": len(classes),
        "k": old["n_neighbors"],
        "cosine": old["metric"] == "cosine",
        "column_weights": old["feature_weights"],
    }


def _trees(old: Values) -> Values:
    """The encoder gave codes from 0 without gaps, so the trees' own categories add nothing."""
    from tenfold.inference.trees import nodes, sums  # Numba is slow to import.

    trees, family = restore(nodes.Trees, old["trees"]), old["kind"].partition("_")[0]
    if family == "adaboost":
        return describe(sums.voting(trees, old["n_features"], old["votes"]))
    if family == "boosting":
        link = old.get("link", "softmax")
        return describe(sums.TreeSum(trees, old["n_features"], old["baseline"], link=link))
    require(family in ("tree", "forest"), "a step is of an unknown kind")
    nothing = np.zeros(trees.values.shape[1])
    return describe(sums.TreeSum(trees, old["n_features"], nothing, len(trees)))
