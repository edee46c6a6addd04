"""The scikit-learn package: a module for each estimator, and those that use a model."""

from __future__ import annotations

from typing import Any

from ..calls import Call
from ..kinds import Library, Port
from . import estimators, removed, validation
from .estimators import DATA, MODEL, fitted, rows

library = Library(
    "sklearn",
    libraries={"sklearn": "scikit-learn"},
    resolve=estimators.kind,
    names=estimators.names,
)
for _old, _new in removed.CLASSES.items():
    for _namespace in ("", *(f"{space}|" for space in estimators.NAMESPACES)):
        library.rename(_namespace + _old, _namespace + _new)
library.rename("Predict", inputs={"classifier": "model"})
library.rename("Transform", inputs={"transformer": "model"})

_LABELLED = {"data": DATA, "target": DATA}
_METRIC = Port("String", default="accuracy")
_FOLDS = Port("Integer", default=3)
_PARTS = ("training_data", "test_data", "training_target", "test_target")
_STEPS = [f"model{number}" for number in range(1, 5)]


@library.define("datasets|Iris", outputs=_LABELLED)
def _iris(call: Call) -> None:
    """Measurements of three kinds of iris."""
    _offer(call, estimators.sklearn("datasets").load_iris())


@library.define("datasets|Digits", outputs=_LABELLED)
def _digits(call: Call) -> None:
    """Small pictures of handwritten digits."""
    _offer(call, estimators.sklearn("datasets").load_digits())


def _offer(call: Call, dataset: Any) -> None:
    call.set("data", dataset.data)
    call.set("target", dataset.target)


@library.define(
    "cross-validation|TrainTestSplit",
    {**_LABELLED, "test_size": Port("Float", default=0.25)},
    dict.fromkeys(_PARTS, DATA),
)
def _split(call: Call) -> None:
    """Splits data at random."""
    size = float(call.get("test_size"))
    parts = estimators.sklearn("model_selection").train_test_split(
        rows(call.get("data")), call.get("target"), test_size=size if size < 1 else int(size)
    )
    for port, part in zip(_PARTS, parts):
        call.set(port, part)


@library.define(
    "Predict", {"model": MODEL, "data": DATA}, {"prediction": DATA, "decision_function": DATA}
)
def _predict(call: Call) -> None:
    """What a fitted model predicts."""
    model, data = call.get("model"), rows(call.get("data"))
    call.set("prediction", model.predict(data))
    if hasattr(model, "decision_function") or "decision_function" in call.wanted:
        call.set("decision_function", model.decision_function(data))


@library.define("Transform", {"model": MODEL, "data": DATA}, {"transformed_data": DATA})
def _transform(call: Call) -> None:
    """Data as a fitted model transforms it."""
    call.set("transformed_data", call.get("model").transform(rows(call.get("data"))))


@library.define("Score", {"model": MODEL, **_LABELLED, "metric": _METRIC}, {"score": "Float"})
def _score(call: Call) -> None:
    """How well a fitted model does."""
    scorer = estimators.sklearn("metrics").get_scorer(validation.metric(call))
    call.set("score", float(scorer(call.get("model"), rows(call.get("data")), call.get("target"))))


@library.define("metrics|ROCCurve", {"model": MODEL, **_LABELLED}, {"fpr": DATA, "tpr": DATA})
def _roc_curve(call: Call) -> None:
    """The rates of false and true positives of a fitted classifier."""
    model, data = call.get("model"), rows(call.get("data"))
    if hasattr(model, "decision_function"):
        confidence = model.decision_function(data)
    else:
        confidence = model.predict_proba(data)[:, 1]
    false, true, _ = estimators.sklearn("metrics").roc_curve(call.get("target"), confidence)
    call.set("fpr", false)
    call.set("tpr", true)


@library.define(
    "Pipeline",
    {**dict.fromkeys(_STEPS, MODEL), "training_data": DATA, "training_target": DATA},
    {"model": MODEL},
    product="model",
)
def _pipeline(call: Call) -> None:
    """Chains models. Fitting it leaves them as they were."""
    steps = map(call.get, filter(call.has, _STEPS))
    pipeline = estimators.sklearn("pipeline").make_pipeline(*steps)
    call.set("model", fitted(pipeline, call))


library.define(
    "cross-validation|CrossValScore",
    {"model": MODEL, **_LABELLED, "metric": _METRIC, "folds": _FOLDS},
    {"scores": DATA},
)(validation.cross_validate)
library.define(
    "GridSearchCV",
    {"model": MODEL, "parameters": "Dictionary", **_LABELLED, "metric": _METRIC, "folds": _FOLDS},
    {"model": MODEL, "scores": DATA, "best_score": "Float", "best_parameters": "Dictionary"},
    product="model",
)(validation.search_grid)
