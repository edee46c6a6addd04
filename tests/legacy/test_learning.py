"""The scikit-learn package takes old parameters and leaves the models that it is given alone."""

import pytest

import vt_publish as vt
from legacy.building import Flow, Raw, one_project

ESTIMATORS = {
    "classifiers|LDA": {},
    "classifiers|RidgeClassifier": {"normalize": "False", "n_jobs": "2"},
    "classifiers|LinearSVC": {"loss": "l1", "C": "0.5", "fit_intercept": "True"},
    "classifiers|RandomForestClassifier": {"max_features": "auto", "max_depth": "None"},
    "classifiers|SGDClassifier": {"loss": "log", "n_iter": "500", "random_state": "0"},
    "classifiers|SVC": {"gamma": "0.0", "class_weight": "auto"},
    "classifiers|KNeighborsClassifier": {"n_neighbors": "3", "weights": "distance"},
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    yield from one_project(tmp_path_factory)


def iris(flow):
    box = flow.add("sklearn:datasets|Iris")
    training = {"training_data": box["data"], "training_target": box["target"]}
    return training, {"data": box["data"], "target": box["target"]}


def test_estimators_take_their_old_names_and_values(project):
    flow = Flow()
    training, labelled = iris(flow)
    models = [flow.add(f"sklearn:{name}", **training, **own) for name, own in ESTIMATORS.items()]
    scores = [flow.add("sklearn:Score", model=m["model"], metric="f1", **labelled) for m in models]
    path = flow.save(project, "scores.xml")

    assert min(vt.run(path, output=score.at("score")).value for score in scores) > 0.5


def test_a_grid_search_tunes_a_pipelines_step_and_fits_only_copies(project):
    flow = Flow()
    _, labelled = iris(flow)
    scaler, svc = flow.add("sklearn:preprocessing|StandardScaler"), flow.add("sklearn:SVC")
    pipeline = flow.add("sklearn:Pipeline", model1=scaler["model"], model2=svc["model"])
    grid = Raw("Dictionary", "{'svc__C': [1e-6, 10]}")
    search = flow.add("sklearn:GridSearchCV", model=pipeline["model"], parameters=grid, **labelled)
    guess = flow.add("sklearn:Predict", model=search["model"], data=labelled["data"])
    flow.script(
        "print best['svc__C'], len(guess), hasattr(svc, 'support_')",
        ins={"best": "Dictionary", "guess": "List", "svc": "Variant"},
        best=search["best_parameters"],
        guess=guess["prediction"],
        svc=svc["model"],
    )

    assert vt.run(flow.save(project, "grid.xml")).stdout == "10 150 False\n"


def test_a_dropped_parameter_is_refused_where_it_would_have_changed_the_result(project):
    flow = Flow()
    flow.add("sklearn:regressors|Ridge", normalize="True")

    with pytest.raises(vt.VtError, match="no longer offers normalize=True"):
        vt.run(flow.save(project, "dropped.xml"))


def test_a_parameter_that_an_estimator_lacks_is_refused_before_anything_runs(project):
    flow = Flow()
    flow.add("sklearn:clustering|KMeans", n_cluster="3")

    with pytest.raises(vt.VtError, match='no input "n_cluster"') as raised:
        vt.run(flow.save(project, "bad.xml"))
    assert "n_clusters" in raised.value.remedy
