"""Cross-validation and grid search, with the folds and means that old results were made with."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..calls import Call
from . import removed
from .estimators import rows, sklearn, upgraded


class GridScore(NamedTuple):
    parameters: dict[str, Any]
    mean_validation_score: float
    cv_validation_scores: Any


@dataclass(frozen=True)
class FoldsByClass:
    """Cuts each class into folds on its own. Today's stratified folds even out their sizes."""

    count: int

    def get_n_splits(self, *_: Any, **__: Any) -> int:
        return self.count

    def split(self, data: Any, target: Any, groups: Any = None) -> Iterator[tuple[Any, Any]]:
        import numpy

        target = numpy.asarray(target)
        fold_of = numpy.zeros(len(target), int)
        for label in numpy.unique(target):
            members = numpy.flatnonzero(target == label)
            for fold, part in enumerate(numpy.array_split(members, self.count)):
                fold_of[part] = fold
        for fold in range(self.count):
            yield numpy.flatnonzero(fold_of != fold), numpy.flatnonzero(fold_of == fold)


def metric(call: Call) -> str:
    name = str(call.get("metric"))
    if name in removed.AVERAGED and len(set(call.get("target", ()))) > 2:
        return f"{name}_weighted"
    return f"neg_{name}" if name in removed.LOSSES else name


def cross_validate(call: Call) -> None:
    """A model's score on each fold."""
    scores = sklearn("model_selection").cross_val_score(
        call.get("model"),
        rows(call.get("data")),
        call.get("target"),
        scoring=metric(call),
        cv=_folds(call),
        error_score="raise",
    )
    call.set("scores", scores)


def search_grid(call: Call) -> None:
    """Finds the best parameters by cross-validation, if it is given data."""
    model, folds = call.get("model"), _folds(call)
    grid = {}
    for name, values in call.get("parameters").items():
        grid[upgraded(model, name, None)[0]] = [upgraded(model, name, item)[1] for item in values]
    search = sklearn("model_selection").GridSearchCV(
        model, grid, scoring=metric(call), cv=folds, error_score="raise"
    )
    if call.has("data"):
        data, target = rows(call.get("data")), call.get("target")
        sizes = [len(test) for _, test in folds.split(data, target)]
        search.set_params(refit=functools.partial(_best, sizes)).fit(data, target)
        search.grid_scores_ = _scores(sizes, search.cv_results_)
        search.best_score_ = search.grid_scores_[search.best_index_].mean_validation_score
        call.set("scores", search.grid_scores_)
        call.set("best_score", search.best_score_)
        call.set("best_parameters", search.best_params_)
    call.set("model", search)


def _folds(call: Call) -> Any:
    if sklearn("base").is_classifier(call.get("model")):
        return FoldsByClass(call.get("folds"))
    return sklearn("model_selection").KFold(call.get("folds"))


def _scores(sizes: list[int], results: dict[str, Any]) -> list[GridScore]:
    """Each fold counts by its size."""
    import numpy

    by_point = numpy.transpose([results[f"split{fold}_test_score"] for fold in range(len(sizes))])
    return [
        GridScore(parameters, float(numpy.average(scores, weights=sizes)), scores)
        for parameters, scores in zip(results["params"], by_point)
    ]


def _best(sizes: list[int], results: dict[str, Any]) -> int:
    means = [score.mean_validation_score for score in _scores(sizes, results)]
    return means.index(max(means))
