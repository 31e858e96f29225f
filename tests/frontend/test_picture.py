"""The picture of a graph, in graphtool view and in a notebook."""

import json
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import graphflow as tf
from graphflow._src.models.reading import read_bundle
from graphflow._src.picture import as_html, as_svg, nested, vertices_of
from graphflow._src.picture.scene import Scene, leaves_of
from graphflow_format import codec
from graphflow_format.ir.program import Signature

SVG = "{http://www.w3.org/2000/svg}"


def texts(svg):
    return [x.text for x in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def stack(count, scoped=True):
    """The input and the loss of a network with a training step."""
    hidden = x = tf.placeholder(tf.float32, [None, 4], "x")
    for _ in range(count):
        if scoped:
            hidden = tf.layers.dense(hidden, 4, tf.nn.relu)
        else:
            hidden = tf.tanh(hidden @ tf.Variable(tf.random_normal([4, 4])))
    loss = tf.reduce_mean(hidden)
    return x, loss, tf.train.AdamOptimizer().minimize(loss)


@pytest.fixture
def outermost(tmp_path):
    def save(x, loss, train, name="loss"):
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            tf.save(tmp_path / "m.gf", sess, {"x": x}, {name: loss}, {"train": train})
        bundle = codec.read(tmp_path / "m.gf")
        return nested(vertices_of(bundle.nodes, bundle.signature), "m.gf")

    return save


def arrows(box, depth):
    scene = Scene(box, depth, leaves_of(box.ancestry()[0]))
    return {f"{a.label} > {b.label}" for a, b in scene.arrows}


def test_scopes_and_training_are_folded(outermost):
    root = outermost(*stack(2))
    assert arrows(root, 1) == {
        "x > dense",
        "dense > dense_1",
        "dense_1 > Mean",
        "Mean > loss",
        "dense_1 > training",
    }
    assert arrows(root.children[1], 1) == {
        "x > MatMul",
        "kernel > MatMul",
        "MatMul > BiasAdd",
        "bias > BiasAdd",
        "BiasAdd > Relu",
        "Relu > dense_1",
    }
    assert {"dense", "3 ops, 20 parameters", "float32[?, 4]"} < {*texts(as_svg(root, 1))}
    assert "kernel" not in texts(as_svg(root, 1))
    assert texts(as_svg(root, 2)).count("kernel") == 2


@pytest.mark.parametrize("scoped", [True, False])
def test_each_op_of_a_large_model_is_a_few_clicks_away_in_a_small_picture(outermost, scoped):
    root = outermost(*stack(70, scoped))
    assert len(tf.get_default_graph().nodes) > 2000
    page = as_html(root)
    pictures = dict(re.findall(r'<section id="(\w+)">.*?(<svg.*?</svg>)', page, re.S))
    assert {*re.findall(r'href="#(\w+)"', page)} == {*pictures}
    assert max(svg.count("<title>") for svg in pictures.values()) <= 48 + 16
    assert pictures["s0"].count("<title>") <= 30
    assert all(f"<title>{x.name}: {x.op} " in page for x in root.vertices)
    assert ("dense \N{MULTIPLICATION SIGN} 70" in pictures["s0"]) == scoped


def test_no_two_boxes_overlap(outermost):
    drawn = ElementTree.fromstring(as_svg(outermost(*stack(3)), 2)).iter(f"{SVG}rect")
    cards = [
        [float(x.get(key)) for key in ("x", "y", "width", "height")]
        for x in drawn
        if x.get("stroke") and not x.get("fill-opacity")
    ]
    assert len(cards) == 3 * 5 + 4
    for index, (x, y, width, height) in enumerate(cards):
        for x2, y2, width2, height2 in cards[:index]:
            assert x + width < x2 or x2 + width2 < x or y + height < y2 or y2 + height2 < y


def test_names_stay_text(outermost):
    root = outermost(*stack(1), name='<script>&"\x1b\\N')
    assert '<script>&"\\x1b\\N' in texts(as_svg(root))
    assert "<script" not in as_html(root)


def test_a_graph_shows_its_loops_once_and_no_initializers():
    x, w = tf.placeholder(tf.float32, [], "x"), tf.Variable(tf.random_normal([]), name="w")
    tf.while_loop(lambda h: h < 9, lambda h: tf.exp(h * w), [x])
    tf.global_variables_initializer()
    shown = texts(tf.get_default_graph()._repr_svg_())
    assert [shown.count(name) for name in ("x", "w", "Exp", "init")] == [1, 1, 1, 0]
    assert not any("random" in text for text in shown)


def test_a_model_shows_the_picture_of_its_file(outermost, tmp_path):
    root = outermost(*stack(2))
    assert tf.load(tmp_path / "m.gf")._repr_svg_() == as_svg(root)


def test_an_empty_graph_has_an_empty_picture():
    assert texts(tf.Graph()._repr_svg_()) == []


def test_without_graphviz_a_notebook_shows_the_repr(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    assert tf.Graph()._repr_svg_() is None


def test_view(graphtool, outermost, tmp_path):
    root = outermost(*stack(1))
    assert graphtool("view", "m.gf").stdout == as_svg(root)
    done = graphtool("view", "m.gf", "--scope", "dense", "--out", "m.html", "--json")
    assert (tmp_path / "m.html").read_text() == as_html(root.children[1])
    assert json.loads(done.stdout)["holds"][1] == {
        "name": "dense/MatMul",
        "kind": "op",
        "op": "MatMul",
        "type": "float32[?, 4]",
        "from": ["x", "dense/kernel"],
    }


def test_scopes_and_stacks_make_no_cycle():
    x = y = tf.placeholder(tf.float32, [2])
    for number in range(8):
        for name, function in (("up", tf.exp), ("down", tf.log)):
            with tf.name_scope(f"{name}_{number}"):
                y = function(y + 1)
    for name in ("first/", "second/", "first/"):
        with tf.name_scope(name):
            y = -abs(y)
    signature = Signature({"x": x.address}, {"y": y.address})
    root = nested(vertices_of(x.graph.nodes, signature), "m")
    labels = [box.label for box in root.children]
    assert labels[:3] == ["x", "up_0", "down_0"]
    assert labels[-4:] == ["first", "second", "first (2)", "y"]


def test_function_calls_are_opened():
    bundle = read_bundle(Path(__file__).parents[1] / "data/tensorflow_graphs/tuned", skim=True)
    vertices = vertices_of(bundle.nodes, bundle.signature)
    assert not [x.path for x in vertices if "Call" in x.path or "/_/" in x.path]
    (rate,) = [x for x in vertices if x.name == "rate"]
    assert rate.path.startswith("while/") and {x.op for x in rate.users} == {"Mul"}
