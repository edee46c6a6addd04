"""The module for an estimator: its constructor's arguments as ports, and fitting it."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
from typing import Any

from ..calls import Call, ModuleError
from ..kinds import Kind, Port
from . import removed

DATA = Port("List")
MODEL = Port("Estimator")
NAMESPACES = ("classifiers", "regressors", "clustering", "decomposition", "preprocessing")
_TRAINING = {
    "training_data": ("training_data", "train_data"),
    "training_target": ("training_target", "train_target", "train_classes"),
}
_WORDS = {"True": True, "False": False, "None": None}
_OLD_OUTPUTS = ("classifier", "transformer")
_BY_HAND = ("GridSearchCV", "Pipeline")


def sklearn(module: str) -> Any:
    return importlib.import_module(f"sklearn.{module}")


def rows(data: Any) -> Any:
    """An array. A flat list is one column."""
    import numpy

    if hasattr(data, "toarray"):
        return data
    array = numpy.asarray(data)
    return array.reshape(-1, 1) if array.ndim == 1 else array


def kind(name: str) -> Kind | None:
    estimator = _estimators().get(name.rpartition("|")[2])
    if estimator is None:
        return None
    parameters = inspect.signature(estimator).parameters
    others = {old: Port("String") for old, new in removed.PARAMETERS.items() if new in parameters}
    others.update(dict.fromkeys((*removed.IDLE, *removed.FIXED), Port("String")))
    others.update((old, DATA) for spellings in _TRAINING.values() for old in spellings)
    embeds = _namespace(estimator) == "manifold"
    return Kind(
        _name(estimator),
        functools.partial(_embed if embeds else _fit, estimator),
        {**dict.fromkeys(_TRAINING, DATA), **dict.fromkeys(parameters, Port("String"))},
        {"transformed_data": DATA} if embeds else {"model": MODEL},
        other_inputs=others.get,
        other_outputs=None if embeds else dict.fromkeys(_OLD_OUTPUTS, MODEL).get,
        product="transformed_data" if embeds else "model",
        doc=inspect.cleandoc(estimator.__doc__ or "").partition("\n\n")[0],
    )


def names() -> list[str]:
    return list(map(_name, _estimators().values()))


def fitted(model: Any, call: Call) -> Any:
    """A fitted copy if the module has training data, else the model itself."""
    data, target = (_training(call, spellings) for spellings in _TRAINING.values())
    return model if data is None else sklearn("base").clone(model).fit(rows(data), target)


def upgraded(model: Any, parameter: str, value: Any) -> tuple[str, Any]:
    """A parameter and its value as they are written today."""
    if parameter not in model.get_params():
        parameter = removed.PARAMETERS.get(parameter, parameter)
    if parameter == "gamma" and value == 0 and type(model).__name__ in removed.DEFAULTS:
        return parameter, "auto"
    if (parameter, value) == ("max_features", "auto"):
        return parameter, "sqrt" if sklearn("base").is_classifier(model) else 1.0
    if isinstance(value, str):
        rules = getattr(model, "_parameter_constraints", {}).get(parameter, ())
        allowed = {option for rule in rules for option in getattr(rule, "options", ())}
        choices = (value, *removed.VALUES.get((parameter, value), ()))
        value = next((choice for choice in choices if choice in allowed), value)
    return parameter, value


def _training(call: Call, spellings: tuple[str, ...]) -> Any:
    return next(map(call.get, filter(call.has, spellings)), None)


@functools.cache
def _estimators() -> dict[str, Any]:
    return {name: item for name, item in sklearn("utils").all_estimators() if name not in _BY_HAND}


def _namespace(estimator: Any) -> str:
    roles = ("ClassifierMixin", "RegressorMixin", "ClusterMixin")
    for role, namespace in zip(roles, NAMESPACES):
        if issubclass(estimator, getattr(sklearn("base"), role)):
            return namespace
    return str(estimator.__module__.split(".")[1])


def _name(estimator: Any) -> str:
    return f"{_namespace(estimator)}|{estimator.__name__}"


def _fit(estimator: Any, call: Call) -> None:
    model = fitted(_made(estimator, call), call)
    for port in {"model", *call.wanted}:
        call.set(port, model)


def _embed(estimator: Any, call: Call) -> None:
    data = rows(call.get("training_data"))
    call.set("transformed_data", _made(estimator, call).fit_transform(data))


def _made(estimator: Any, call: Call) -> Any:
    training = {port for spellings in _TRAINING.values() for port in spellings}
    given = {port: _literal(call.get(port)) for port in call.ports if port not in training}
    parameters = inspect.signature(estimator).parameters.values()
    required = {item.name: call.get(item.name) for item in parameters if item.default is item.empty}
    model = estimator(**required, **removed.DEFAULTS.get(estimator.__name__, {}))
    settings = dict(upgraded(model, port, value) for port, value in given.items() if _is_set(value))
    for name in sorted(settings.keys() - model.get_params().keys()):
        value = settings.pop(name)
        if name not in removed.IDLE and value not in removed.FIXED.get(name, ()):
            fact = f"scikit-learn no longer offers {name}={value}"
            raise ModuleError(call, fact, "bad-workflow", "Make a version without that parameter.")
    return model.set_params(**settings)


def _is_set(value: Any) -> bool:
    return not isinstance(value, str) or bool(value)


def _literal(value: Any) -> Any:
    """Ports hold text, whatever the parameter's type."""
    if not isinstance(value, str):
        return value
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(value)
    return _WORDS.get(value.strip(), value.strip())
