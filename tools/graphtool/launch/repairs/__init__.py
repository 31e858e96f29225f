"""What libraries have dropped or changed since TensorFlow 1, put back as each is imported.

A target is "module:attribute", and a module that starts with a dot is in this package.
"""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Mapping
from types import ModuleType

from graphtool.launch.repairs.protos import OldProtos
from graphtool.launch.repairs.tools import fall_back
from graphtool.launch.watcher import Action, Aliases

# For each module, the function that repairs it.
_REPAIRS = {
    "PIL.ImageDraw": ".plotting:text_sizes",
    "PIL.ImageFont": ".plotting:font_sizes",
    "collections": ".standard:abstract_classes",
    "h5py": ".files:hdf5",
    "inspect": ".standard:argument_specs",
    "matplotlib": ".plotting:preambles",
    "matplotlib.pyplot": ".plotting:pyplot",
    "numpy": ".arrays:numpy",
    "numpy.random": ".arrays:random",
    "pandas": ".frames:pandas",
    "random": ".standard:samples_of_sets",
    "scipy": ".science:numpy_names",
    "scipy.sparse": ".science:sparse_matrices",
    "scipy.stats": ".science:mode",
    "sklearn.cluster": ".science:clusters",
    "sklearn.feature_extraction.text": ".science:feature_names",
    "sklearn.manifold": ".science:embeddings",
    "sklearn.metrics": ".science:metrics",
    "sklearn.model_selection": ".science:folds",
    "sklearn.preprocessing": ".science:preprocessing",
    "sklearn.utils.class_weight": ".science:class_weights",
    "threading": ".standard:is_alive",
    "xml.etree.ElementTree": ".standard:element_children",
    "yaml": ".files:yaml",
}

_WINDOWS = ("bartlett", "blackman", "boxcar", "gaussian", "hamming", "hann", "kaiser", "triang")

# For each module, the names that it has lost, with what each means.
_RENAMED = {
    "PIL": {"PILLOW_VERSION": "PIL:__version__"},
    "PIL.Image": {
        "ANTIALIAS": "PIL.Image:LANCZOS",
        "CUBIC": "PIL.Image:BICUBIC",
        "LINEAR": "PIL.Image:BILINEAR",
    },
    "base64": {"decodestring": "base64:decodebytes", "encodestring": "base64:encodebytes"},
    "fractions": {"gcd": "math:gcd"},
    "matplotlib.cm": {"get_cmap": "matplotlib.pyplot:get_cmap"},
    "numpy.lib": {"pad": "numpy:pad"},
    "scipy": {"misc": ".scipy_misc:"},
    "scipy.integrate": {
        "cumtrapz": "scipy.integrate:cumulative_trapezoid",
        "simps": "scipy.integrate:simpson",
        "trapz": "scipy.integrate:trapezoid",
    },
    "scipy.linalg": {"pinv2": "scipy.linalg:pinv", "tril": "numpy:tril", "triu": "numpy:triu"},
    "scipy.ndimage": {"imread": ".scipy_misc:imread"},
    "scipy.signal": {name: f"scipy.signal.windows:{name}" for name in _WINDOWS},
    "sklearn.preprocessing": {"Imputer": ".scikit_learn:Imputer"},
    "time": {"clock": "time:process_time"},
}

# For each module, the old ones whose names it has.
_SUCCESSORS = {
    ".scikit_learn": "sklearn.cross_validation sklearn.utils.linear_assignment_",
    ".scipy_misc": "scipy.misc",
    "joblib": "sklearn.externals.joblib",
    "numpy": "numpy.lib.arraypad numpy.lib.function_base numpy.lib.shape_base",
    "scipy.sparse.linalg": "scipy.sparse.linalg.eigen scipy.sparse.linalg.eigen.arpack",
    "six": "sklearn.externals.six",
    "six.moves": "sklearn.externals.six.moves",
    "sklearn.datasets": "sklearn.datasets.base sklearn.datasets.samples_generator",
    "sklearn.linear_model": "sklearn.linear_model.logistic",
    "sklearn.manifold": "sklearn.manifold.t_sne",
    "sklearn.metrics": "sklearn.metrics.classification sklearn.metrics.ranking",
    "sklearn.model_selection": "sklearn.grid_search sklearn.learning_curve",
    "sklearn.preprocessing": "sklearn.preprocessing.data sklearn.preprocessing.label",
}


def _module(name: str) -> ModuleType:
    return importlib.import_module(name, __name__)


def _resolved(target: str) -> object:
    module, _, name = target.partition(":")
    return getattr(_module(module), name) if name else _module(module)


def _renamed(targets: Mapping[str, str], name: str) -> object:
    if name not in targets:
        raise AttributeError(name)
    return _resolved(targets[name])


def _repair(module: ModuleType) -> None:
    if targets := _RENAMED.get(module.__name__):
        fall_back(module, functools.partial(_renamed, targets))
    if target := _REPAIRS.get(module.__name__):
        owner, _, name = target.partition(":")
        getattr(_module(owner), name)(module)


ACTIONS: dict[str, Action] = dict.fromkeys([*_REPAIRS, *_RENAMED], _repair)


def serve_old_modules() -> None:
    """Let `import` find the modules that have moved, and those that an old protoc wrote."""
    moved = {
        old: functools.partial(_module, new)
        for new, modules in _SUCCESSORS.items()
        for old in modules.split()
    }
    sys.meta_path[:0] = [Aliases(moved), OldProtos()]
