"""What type checkers, editors and `dir` see of the public API."""

from pathlib import Path

import jedi
import pytest

import graphflow as tf

FRONTEND = Path(tf.__file__).parents[1]
INTERNALS = ["attach", "autodiff", "interop", "names", "namespaces", "ops", "picture", "workflows"]


def completions(source):
    project = jedi.Project(FRONTEND)
    script = jedi.Script(source, project=project, environment=jedi.InterpreterEnvironment())
    return {x.name for x in script.complete() if not x.name.startswith("_")}


def test_jedi_completes_the_names_of_a_namespace():
    assert completions("import graphflow as tf\ntf.nn.") == set(tf.nn.__all__)
    assert "Session" in completions("import graphflow.compat.v1 as tf\ntf.")


@pytest.mark.parametrize("name", INTERNALS)
def test_internals_are_not_in_tf(name):
    assert not hasattr(tf, name)
    assert name not in dir(tf)


def test_mypy_knows_the_types_in_a_users_file(python, tmp_path):
    (tmp_path / "user.py").write_text(
        "import graphflow as tf\n"
        "import graphflow.compat.v1 as v1\n"
        "reveal_type(tf.Session())\n"
        "reveal_type(v1.Session())\n"
        "reveal_type(tf.nn.conv2d([[[[1.0]]]], [[[[1.0]]]], [1, 1, 1, 1], 'SAME'))\n"
        "reveal_type(tf.load('model.gf'))\n"
        "tf.nn.rellu\n"
    )
    # The libraries that graphflow can export to would take most of the time.
    (tmp_path / "mypy.ini").write_text("[mypy]\n[mypy-torch.*,jax.*,onnx.*]\nfollow_imports=skip\n")
    done = python("-m", "mypy", "--follow-imports=silent", "--no-error-summary", "user.py")
    *types, error = done.stdout.splitlines()
    assert [x.rpartition(".")[2] for x in types] == ['Session"', 'Session"', 'Tensor"', 'Model"']
    assert error.startswith('user.py:7: error: Module has no attribute "rellu"')
