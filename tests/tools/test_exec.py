import json
import signal
import sys
import textwrap
from pathlib import Path

import pytest

from graphtool.app import status_of
from graphtool.launch.check import check


@pytest.fixture
def write(tmp_path):
    def write(name, source):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source))

    return write


def seen(done):
    return done.returncode, done.stdout, done.stderr


SURROUNDINGS = """
    import atexit, pickle, sys
    class Own: pass
    atexit.register(lambda: print(type(pickle.loads(pickle.dumps(Own())))))
    print(sys.argv, sys.path, __name__, __file__, __package__, sorted(globals()), sys.stdin.read())
    sys.exit(3)
"""


@pytest.mark.parametrize(
    "words", ["app/main.py --help -- -m --backend", "-m app.main -m x", "app y", "link.py"]
)
def test_a_program_sees_what_it_sees_under_python(words, write, python, graphtool, tmp_path):
    write("app/main.py", SURROUNDINGS)
    write("app/__main__.py", SURROUNDINGS)
    (tmp_path / "link.py").symlink_to("app/main.py")
    expected = seen(python(*words.split(), input="typed"))
    assert expected[0] == 3
    assert seen(graphtool("exec", *words.split(), input="typed")) == expected


@pytest.mark.parametrize(
    "source",
    [
        "def f(): open('absent')\ntry: f()\nexcept OSError as e: raise ValueError(1) from e",
        "def f(:",
        "raise SystemExit('words')",
        "import sys; sys.excepthook = lambda *e: print(e[2].tb_frame.f_code.co_filename); 1 / 0",
        "import os, signal, time; os.kill(os.getpid(), signal.SIGINT); time.sleep(60)",
    ],
)
def test_a_program_ends_as_under_python(source, write, python, graphtool):
    write("main.py", source)
    default_interrupts = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    expected = seen(python("main.py", **default_interrupts))
    assert expected[0] != 0
    assert seen(graphtool("exec", "main.py", **default_interrupts)) == expected


def test_tensorflow_is_graphflow(write, graphtool):
    write("tensorflow/__init__.py", "WHO = 'installed'")
    write(
        "main.py",
        """
        import sys
        assert not {"numpy", "typer", "scipy"} & set(sys.modules)
        import graphflow, tensorflow, tensorflow.compat.v1 as tf
        import tensorflow.compat.v1.train as train, tensorflow.python.framework.ops as ops
        from tensorflow.python.framework.ops import Graph
        assert tf is tensorflow is graphflow and tf.__spec__.name == "graphflow"
        assert train is graphflow.train and Graph is ops.Graph is tf.Graph
        assert tf.Session().runtime.backend == "numpy"
        from tensorboard.compat import tf as tensorboards
        assert tensorboards.__version__ == "stub"
        """,
    )
    done = graphtool("exec", "--backend", "numpy", "--device=cpu", "--", "main.py")
    assert seen(done) == (0, "", "")


def test_subprocesses_have_graphflow_and_their_own_sitecustomize(write, graphtool):
    write("own/sitecustomize.py", "print('own', end=' ')")
    write(
        "child.py", "import sys, tensorflow as tf; print(tf.__name__, 'startup' in str(sys.path))"
    )
    write(
        "main.py",
        """
        import os, subprocess, sys
        os.system(f'"{sys.executable}" child.py')
        path = os.pathsep.join(["own", *sys.path])
        subprocess.run([sys.executable, "child.py"], env={**os.environ, "PYTHONPATH": path})
        """,
    )
    assert seen(graphtool("exec", "main.py")) == (0, "graphflow False\nown graphflow False\n", "")


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_of_multiprocessing_have_graphflow(method, write, graphtool):
    write("tensorflow.py", "raise SystemExit('the installed one')")
    write("early.py", "import tensorflow as tf")
    write(
        "main.py",
        """
        import early, multiprocessing, sys
        import tensorflow as tf
        def name(_): assert tf.__name__ == "graphflow" and sys.modules["early"].tf is tf
        if __name__ == "__main__":
            multiprocessing.set_forkserver_preload(["__main__", "early"])
            worker = multiprocessing.get_context(sys.argv[1]).Process(target=name, args=[0])
            worker.start()
            worker.join()
            print(worker.exitcode)
        """,
    )
    assert graphtool("exec", "main.py", method).stdout == "0\n"


@pytest.mark.skipif(sys.platform != "linux", reason="it counts Linux's page faults")
def test_calls_map_no_memory_at_any_depth(write, graphtool):
    source = """
        import resource
        def descend(depth):
            for _ in range(1000):
                (lambda: None)()
            return depth and descend(depth - 1)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        descend(800)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < 500)
    """
    write("deep.py", source)
    assert graphtool("exec", "deep.py").stdout == "True\n"


def test_a_program_on_standard_input(graphtool):
    source = "import sys, tensorflow as tf; print(sys.argv, tf.__version__)"
    assert graphtool("exec", "-", "x", input=source).stdout == "['-', 'x'] 1.15.5\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [("absent.py", "No such file"), ("", "needs a script"), ("--speed x.py", "--speed")],
)
def test_wrong_usage(words, message, graphtool):
    done = graphtool("exec", *words.split())
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.parametrize("source", ["print 'old'", "import two", "xrange(2)"])
def test_python_2_is_named_with_the_command_that_converts_it(source, write, graphtool, tmp_path):
    write("app/two.py", "try: pass\nexcept OSError, error: pass")
    write("app/main.py", source)
    assert "Python 2. Convert it with: pip" in graphtool("exec", "app/main.py").stderr
    (gap,) = check(tmp_path / "app/main.py").unread
    assert "python -m fissix -w" in gap.message


def notebook(*sources):
    cells = [{"cell_type": "code", "source": x.splitlines(keepends=True)} for x in sources]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": ["Text"]}, *cells]})


def test_a_notebook_runs_in_its_folder_until_a_cell_fails(write, graphtool):
    write("notes/own.py", "import tensorflow as tf\nANSWER = tf.constant(42)")
    cells = (
        "%tensorflow_version 1.x\nfrom own import *\n!echo shell",
        "%%capture\nprint('hidden')\nopen('own.py').close()",
        "tf.Session().run(ANSWER)",
        "tf.nn.rellu",
        "print('not reached')",
    )
    write("notes/a.ipynb", notebook(*cells))
    done = graphtool("exec", "notes/a.ipynb")
    assert (done.returncode, done.stdout) == (1, "shell\nOut[3]: 42\n")
    assert "no tf.nn.rellu" in done.stderr and "cell 4 of the notebook" in done.stderr


def test_check_reads_the_cells_of_a_notebook(write, tmp_path):
    cells = "%matplotlib inline\nimport tensorflow as flow", "%%time\n\nflow.absent", "print 1"
    write("a.ipynb", notebook(*cells))
    old = {"cell_type": "code", "input": ["import tensorflow as tf\n", "%time tf.absent"]}
    write("b.ipynb", json.dumps({"worksheets": [{"cells": [old]}]}))
    report = check(tmp_path)
    assert [(x.name, x.cell, x.line) for x in report.missing] == [
        ("tf.absent", 2, 3),
        ("tf.absent", 1, 2),
    ]
    assert [(x.cell, "jupytext" in x.message) for x in report.unread] == [(3, True)]


def test_the_kernel_has_graphflow_and_draws_graphs(tmp_path, monkeypatch):
    from jupyter_client.manager import run_kernel

    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "share/jupyter"))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    assert status_of(["kernel", "--prefix", str(tmp_path), "--backend", "numpy"]) == 0
    code = """%tensorflow_version 1.x
import tensorflow as tf
tf.nn.relu(tf.placeholder(tf.float32, name="pixels"))
assert tf.Session().runtime.backend == "numpy"
tf.get_default_graph()"""
    shown = {}
    with run_kernel(kernel_name="graphflow") as client:
        client.execute_interactive(
            code, output_hook=lambda x: shown.update(x["content"].get("data", {})), timeout=600
        )
    assert "pixels" in shown["image/svg+xml"]


def test_check_follows_a_script_into_the_modules_that_it_imports(write, tmp_path):
    write("main.py", "import sys, os\nsys.path.append(os.path.join(HERE, 'lib'))\nimport net.model")
    write("lib/net/__init__.py", "from .base import nn")
    write("lib/net/base.py", "import tensorflow as tf\nnn = tf.nn\ntf.GraphKeys.OWN = 1")
    write("lib/net/model.py", "from net import nn\nfrom . import more\nnn.absent, tf.GraphKeys.OWN")
    write("lib/net/more.py", "from tensorflow.contrib.gan import Model, unused\nModel()")
    write("unused.py", "import tensorflow as tf\ntf.absent")
    report = check(tmp_path / "main.py")
    assert [(Path(x.file).name, x.name) for x in report.missing] == [
        ("model.py", "tf.nn.absent"),
        ("more.py", "tf.contrib.gan.Model"),
    ]


def test_check_lists_missing_names_and_runs_nothing(write, graphtool, tmp_path):
    write(
        "project/a.py",
        """\
        open("ran", "w")
        def early(): return nn.absent_1
        import tensorflow.compat.v1 as tf
        from tensorflow.python.ops import array_ops as arrays, absent_2
        nn = tf.nn
        arrays.absent_3(tf.GraphKeys.ABSENT_4, nn.relu, tf.lite.Interpreter)
        def shadowed(nn): return nn.own, [tf.own for tf in nn]
        class Model:
            nn = None
            def method(self): return nn.absent_5
        try: tf.absent_6
        except AttributeError: pass
        tf.flags.FLAGS.rate, tf.float32.as_numpy_dtype
        tf.assigned = 1; tf.assigned.real
        """,
    )
    write("project/inner/b.py", "from a import *\ntf.absent_7")
    write("project/two.py", "\nprint 'Python 2'")
    write("project/env/pyvenv.cfg", "")
    write("project/env/c.py", "import tensorflow.absent")
    done = graphtool("exec", "--check", "project", "--json")
    report = json.loads(done.stdout)
    assert [(x["line"], x["name"], x["guarded"]) for x in report["missing"]] == [
        (2, "tf.nn.absent_1", False),
        (4, "tf.python.ops.absent_2", False),
        (6, "tf.GraphKeys.ABSENT_4", False),
        (6, "tf.lite.Interpreter", False),
        (6, "tf.python.ops.array_ops.absent_3", False),
        (10, "tf.nn.absent_5", False),
        (11, "tf.absent_6", True),
        (2, "tf.absent_7", False),
    ]
    assert [(x["file"], x["line"]) for x in report["unread"]] == [("project/two.py", 2)]
    assert (done.returncode, report["files"]) == (1, 3)
    assert not (tmp_path / "ran").exists()


def test_check_of_one_file(write, graphtool):
    write("good.py", "import horovod.tensorflow as hvd, tensorflow as tf\ntf.mul, hvd.init")
    write("bad.py", "import tensorflow as tf\ntf.enable_eager_execution")
    assert graphtool("exec", "--check", "good.py").returncode == 0
    done = graphtool("exec", "--check", "bad.py")
    assert done.returncode == 1
    assert done.stdout.startswith(
        "bad.py:2: graphflow has no tf.enable_eager_execution: eager mode"
    )
    assert "No such file" in graphtool("exec", "--check", "absent").stderr


@pytest.mark.parametrize(
    "source",
    [
        "import importlib\nflow = importlib.import_module('tensorflow.nn')\nflow.absent",
        "flow = __import__('tensorflow.nn')\nflow.nn.absent",
        "import tensorflow as tf\ngetattr(tf.nn, 'absent')",
        "from compat import tf\ntf.nn.absent",
        "from shared import layers\nlayers.absent",
        "from shared import *\nlayers.absent",
        "import shared\nshared.layers.absent",
        "tf = None\ndef use(): tf.nn.absent\ndef load():\n global tf\n import tensorflow as tf",
        "try: import fast as flow\nexcept ImportError: import tensorflow as flow\nflow.nn.absent",
        "if x: import tensorflow as flow\nelse: flow = None\nif flow: flow.nn.absent",
    ],
)
def test_check_follows_tensorflow_by_indirect_ways(source, write, tmp_path):
    write("shared.py", "import tensorflow as tf\nlayers = tf.nn")
    write("script", f"#!/usr/bin/env python\n{source}")
    report = check(tmp_path)
    assert ([x.name for x in report.missing], report.unread) == (["tf.nn.absent"], [])


@pytest.mark.parametrize(
    ("name", "source", "cause"),
    [
        ("a.ipynb", '{"cell": []}', "not a Jupyter notebook"),
        ("a.py", "print 'old'", "Python 2"),
        ("a.py", "from tensorflow.contrib.slim import *\nabsent()", "import *"),
        ("a.py", "import tensorflow as tf\ngetattr(tf.nn, name)", "tf.nn, which is passed on"),
        ("a.py", "import tensorflow as tf\nself.flow = tf", "tf, which is passed on"),
        ("a.py", "import tensorflow as tf\na, b = tf.nn, 1", "tf.nn, which is passed on"),
        ("a.py", "import tensorflow as tf\neval('tf.nn.' + name)", "that eval runs"),
        ("a.py", "flow = __import__(name)", "name is computed"),
        ("a.py", "tf = try_import()\ntf.nn.relu", "assigned to tf"),
        ("a.py", "from keras.layers import Dense", "what keras itself uses"),
    ],
)
def test_check_gives_no_count_for_what_it_did_not_understand(
    name, source, cause, write, tmp_path, capsys
):
    write(name, source)
    write("good.py", "import tensorflow as tf\nif hasattr(tf, 'x'): getattr(tf.nn, 'y', tf.add)")
    assert status_of(["exec", "--check", str(tmp_path)]) == 1
    gap, summary = capsys.readouterr().out.splitlines()
    assert cause in gap
    assert summary == "Files checked: 1 of 2. Whether names are missing is not known."


def test_check_of_a_file_without_tensorflow(write, tmp_path, capsys):
    write("a.py", "import torchvision.transforms as tf\ntf.Resize")
    assert status_of(["exec", "--check", str(tmp_path)]) == 2
    assert "No use of TensorFlow" in capsys.readouterr().err
