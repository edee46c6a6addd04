"""Tables of what scikit-learn has changed since its release 0.16."""

from __future__ import annotations

from typing import Any

CLASSES = {
    "GaussianProcess": "GaussianProcessRegressor",
    "Imputer": "SimpleImputer",
    "LDA": "LinearDiscriminantAnalysis",
    "ProjectedGradientNMF": "NMF",
    "QDA": "QuadraticDiscriminantAnalysis",
    "RandomizedPCA": "PCA",
    "Scaler": "StandardScaler",
    "Ward": "AgglomerativeClustering",
    "WardAgglomeration": "FeatureAgglomeration",
}

MODULES = {
    "cross_validation": "model_selection",
    "grid_search": "model_selection",
    "learning_curve": "model_selection",
}

# Each applies to the estimators that lack the old parameter and have the new one.
PARAMETERS = {
    "affinity": "metric",
    "alpha": "alpha_W",
    "base_estimator": "estimator",
    "n_iter": "max_iter",
    "n_topics": "n_components",
}

# Parameters that some estimators have lost. These never changed a result.
IDLE = (
    *("compute_importances", "copy", "copy_X", "min_density", "n_jobs", "precompute_distances"),
    *("presort", "random_state", "verbose"),
)
# These did, so only their old defaults, which are what happens today, can be accepted.
FIXED: dict[str, tuple[Any, ...]] = {
    "min_impurity_split": (None, 1e-7),
    "normalize": (False,),
    "non_negative": (False,),
    "outlier_label": (None,),
    "positive": (False,),
    "sparseness": (None,),
    "store_covariances": (False,),
    "store_cv_values": (False,),
}

# Each applies where the estimator no longer accepts the old value.
VALUES: dict[tuple[str, Any], tuple[Any, ...]] = {
    ("class_weight", "auto"): ("balanced",),
    ("class_weight", "subsample"): ("balanced_subsample",),
    ("criterion", "mae"): ("absolute_error",),
    ("criterion", "mse"): ("squared_error",),
    ("loss", "deviance"): ("log_loss",),
    ("loss", "l1"): ("hinge", "epsilon_insensitive"),
    ("loss", "l2"): ("squared_hinge", "squared_epsilon_insensitive"),
    ("loss", "lad"): ("absolute_error",),
    ("loss", "log"): ("log_loss",),
    ("loss", "ls"): ("squared_error",),
    ("loss", "squared_loss"): ("squared_error",),
}

# The defaults that published results were made with.
DEFAULTS: dict[str, dict[str, Any]] = {
    **{name: {"gamma": "auto"} for name in ("SVC", "SVR", "NuSVC", "NuSVR", "OneClassSVM")},
    **{
        trees + task: {"n_estimators": 10}
        for trees in ("RandomForest", "ExtraTrees")
        for task in ("Classifier", "Regressor")
    },
    "KMeans": {"n_init": 10},
    "LinearSVC": {"dual": True},
}

LOSSES = ("log_loss", "mean_absolute_error", "mean_squared_error", "median_absolute_error")
AVERAGED = ("f1", "precision", "recall")  # Once weighted by class, if there were more than two.
