"""tf.save, tf.load and the `.gf` format."""

import errno
import os
import struct
import zlib

import msgpack
import numpy as np
import pytest

import graphflow as tf
from graphflow_format.codec import validation

BACKENDS = ("numpy", "torch", "jax")
RANDOM = np.random.default_rng(0)
BATCH = {"x": RANDOM.normal(size=(8, 3)).astype(np.float32), "y": RANDOM.integers(0, 2, 8)}


def save_classifier(path):
    with tf.Graph().as_default(), tf.Session() as sess:
        tf.set_random_seed(3)
        x, y = tf.placeholder(tf.float32, [None, 3], "x"), tf.placeholder(tf.int64, [None], "y")
        keep = tf.placeholder_with_default(1.0, [])
        logits = tf.nn.dropout(x, keep) @ tf.get_variable("dense/kernel", [3, 2])
        loss = tf.reduce_mean(
            tf.nn.sparse_softmax_cross_entropy_with_logits(labels=y, logits=logits)
        )
        train = tf.train.AdamOptimizer(0.1).minimize(loss, tf.train.get_or_create_global_step())
        tf.add_to_collection("notes", "a classifier")
        sess.run(tf.global_variables_initializer())
        inputs = {"x": x, "y": y, "keep": keep}
        tf.save(path, sess, inputs, {"logits": logits, "loss": loss}, {"train": train})
    return path


@pytest.fixture
def path(tmp_path):
    return save_classifier(tmp_path / "model.gf")


def train(model, steps):
    return [model.run(["train", "loss"], keep=0.8, **BATCH)[1] for _ in range(steps)]


def test_training_resumes_exactly(path, backend):
    whole, first = tf.load(path), tf.load(path)
    expected = train(whole, 12)
    train(first, 6)
    first.save(path)
    resumed = tf.load(path)
    assert train(resumed, 6) == expected[6:]
    assert resumed.run("global_step") == 12


def test_a_file_trains_alike_on_every_plugin(path):
    losses = [train(tf.load(path, backend=name), 5) for name in BACKENDS]
    np.testing.assert_allclose(losses[1:], losses[:1] * 2, rtol=1e-5)


def test_gradients_by_name(path, backend):
    model = tf.load(path)
    kernel, logits = model.run(["dense/kernel", "logits"], x=BATCH["x"])
    errors = (np.exp(logits) / np.exp(logits).sum(1, keepdims=True) - np.eye(2)[BATCH["y"]]) / 8
    of_x, of_kernel = model.gradients("loss", ["x", "dense/kernel"], **BATCH)
    np.testing.assert_allclose(of_x, errors @ kernel.T, atol=1e-6)
    np.testing.assert_allclose(of_kernel, BATCH["x"].T @ errors, atol=1e-6)


def test_a_loaded_graph_can_be_extended(path):
    model = tf.load(path)
    kernel = model.run("dense/kernel")
    with model.graph.as_default():
        assert tf.get_collection("notes") == ["a classifier"]
        step = tf.train.MomentumOptimizer(0.5, 0.9).minimize(
            tf.nn.l2_loss(*tf.trainable_variables())
        )
        model.session.run(tf.global_variables_initializer())
    model.session.run(step)
    np.testing.assert_allclose(model.run("dense/kernel"), kernel / 2)


def test_control_flow_is_saved_and_differentiated_after_loading(tmp_path, backend):
    x, w = tf.placeholder(tf.float32, [None]), tf.Variable(2.0, name="w")
    y = tf.foldl(
        lambda total, item: tf.cond(item > 0, lambda: total * w + item, lambda: total), x, 0.0
    )
    with tf.Session() as sess:
        sess.run(w.initializer)
        tf.save(tmp_path / "loop.gf", sess, {"x": x}, {"y": y})
    model = tf.load(tmp_path / "loop.gf")
    assert model.gradients("y", "w", x=[1, -1, 3, 5]) == 2 * 2 + 3
    model.save(tmp_path / "loop.gf")
    again = tf.load(tmp_path / "loop.gf")
    assert again.run("y", x=[1, -1, 3, 5]) == 4 + 6 + 5
    assert again.gradients("y", "x", x=[1, -1, 3, 5]).tolist() == [4, 0, 2, 1]


def test_a_gradient_in_python_is_not_silently_replaced(tmp_path):
    x = tf.placeholder(tf.float32, [])
    y = tf.custom_gradient(lambda a: (a * a, lambda g: -g))(x)
    tf.save(tmp_path / "custom.gf", tf.Session(), {"x": x}, {"y": y})
    with pytest.raises(LookupError, match="written in Python is not saved"):
        tf.load(tmp_path / "custom.gf").gradients("y", "x", x=1)


def test_every_dtype_survives(tmp_path):
    values = {
        name: np.array([[0, 1]], name) for name in ("bool", "uint64", "int8", "float16", "float64")
    }
    values |= {"text": np.array([b"a\0", b""], object), "empty": np.zeros((0, 2), np.float32)}
    outputs = {name: tf.Variable(value) for name, value in values.items()}
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        tf.save(tmp_path / "all.gf", sess, outputs=outputs)
    for name, got in tf.load(tmp_path / "all.gf").run().items():
        np.testing.assert_array_equal(got, values[name], strict=True)


def test_an_inner_tensor_can_be_an_input(tmp_path):
    hidden = tf.exp(tf.placeholder(tf.float32, [2]))
    tf.save(tmp_path / "head.gf", tf.Session(), {"hidden": hidden}, {"y": hidden * 2})
    assert tf.load(tmp_path / "head.gf").run("y", hidden=[1, 2]).tolist() == [2, 4]


def test_the_same_graph_gives_the_same_bytes(path, tmp_path):
    tf.load(path).save(tmp_path / "again.gf")
    assert save_classifier(tmp_path / "twin.gf").read_bytes() == path.read_bytes()
    assert (tmp_path / "again.gf").read_bytes() == path.read_bytes()


def test_mistakes_in_names_are_explained(path):
    model = tf.load(path)
    with pytest.raises(ValueError, match="Did you mean 'logits'"):
        model.run("logit", **BATCH)
    with pytest.raises(ValueError, match="no input named 'z'"):
        model.run("logits", z=1)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"y: int64\[\?\]"):
        model.run("loss", x=BATCH["x"])


def test_saving_refuses_what_could_not_run(tmp_path):
    x, v = tf.placeholder(tf.float32, name="forgotten"), tf.Variable(1.0, name="v")
    with pytest.raises(ValueError, match="forgotten"):
        tf.save(tmp_path / "bad.gf", tf.Session(), outputs={"y": x + 1})
    with pytest.raises(tf.errors.FailedPreconditionError, match="uninitialized variable v"):
        tf.save(tmp_path / "bad.gf", tf.Session(), outputs={"v": v})
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_failed_save_leaves_the_old_file_whole(path, monkeypatch, step):
    before, model = path.read_bytes(), tf.load(path)
    train(model, 1)

    def full_disk(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, step, full_disk)
    with pytest.raises(OSError, match=r"No space left.*model\.gf"):
        model.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_large_tensors_are_synced_and_checked_on_other_threads(tmp_path, monkeypatch):
    path, start = tmp_path / "large.gf", tf.range(2**21 + 3, dtype=tf.float32)
    outputs = {f"v{i}": tf.identity(tf.Variable(start + i)) for i in range(3)}
    sess, sync = tf.Session(), os.fsync
    sess.run(tf.global_variables_initializer())
    tf.save(path, sess, {}, outputs)
    whole = path.read_bytes()
    for got, want in zip(tf.load(path).run(list(outputs)), sess.run(outputs).values(), strict=True):
        np.testing.assert_array_equal(got, want)

    def fail_once(descriptor):
        monkeypatch.setattr(os, "fsync", sync)
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    monkeypatch.setattr(os, "fsync", fail_once)
    with pytest.raises(OSError, match=r"large\.gf"):
        tf.save(path, sess, {}, {"v0": outputs["v0"], "v1": outputs["v1"]})
    assert path.read_bytes() == whole
    for at in range(1000_000, len(whole), 2**23):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(tf.errors.DamagedFileError, match="fails its checksum"):
            tf.load(path)


def test_every_cut_is_reported_as_one(path):
    whole = path.read_bytes()
    for length in [*range(40), *range(40, len(whole), 97), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(tf.errors.TruncatedFileError, match=r"model\.gf is cut off"):
            tf.load(path)


def test_every_changed_byte_is_reported_as_damage(path):
    whole = path.read_bytes()
    for at in [*range(8, 30), *range(30, len(whole), 23), len(whole) - 1]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :])
        with pytest.raises(tf.errors.DamagedFileError, match=r"model\.gf is damaged"):
            tf.load(path)


def split(content):
    """A reader of the layout as docs/format.md gives it."""
    magic, length, checksum = struct.unpack_from("<8sQI", content)
    assert (magic, checksum) == (b"\x89GFLOW\r\n", zlib.crc32(content[24 : 24 + length]))
    return msgpack.unpackb(content[24 : 24 + length]), content[-(-(24 + length) // 64) * 64 :]


def join(packed, data):
    lead = struct.pack("<8sQI", b"\x89GFLOW\r\n", len(packed), zlib.crc32(packed))
    front = lead + struct.pack("<I", zlib.crc32(lead)) + packed
    return front + bytes(-len(front) % 64) + data


def test_the_documented_layout_finds_the_weights(path):
    header, data = split(path.read_bytes())
    dtype, shape, offset, length, checksum = header["tensors"][header["values"]["dense/kernel"]]
    payload = data[offset : offset + length]
    assert zlib.crc32(payload) == checksum
    np.testing.assert_array_equal(
        np.frombuffer(payload, dtype).reshape(shape), tf.load(path).run("dense/kernel")
    )


@pytest.mark.parametrize("version", ["format", "opset"])
def test_a_newer_file_says_so(path, version):
    header, data = split(path.read_bytes())
    path.write_bytes(join(msgpack.packb(header | {version: 99, "novelty": 1}), data))
    with pytest.raises(tf.errors.NewerFileError, match=f"{version} version is 99"):
        tf.load(path)


def test_a_duplicate_key_is_refused(path):
    header, data = split(path.read_bytes())
    path.write_bytes(join(msgpack.Packer().pack_map_pairs([*header.items(), ("seed", 1)]), data))
    with pytest.raises(tf.errors.DamagedFileError, match="key twice"):
        tf.load(path)


def test_any_header_with_a_valid_checksum_loads_or_is_refused(path):
    whole, random = path.read_bytes(), np.random.default_rng(0)
    junk = [
        None,
        -1,
        0,
        1,
        3,
        2**62,
        0.5,
        "",
        "Add",
        "int32",
        True,
        b"x",
        [],
        [0, 0],
        [[1]],
        {},
        {"a": 1},
    ]
    refused = 0
    for _ in range(400):
        header, data = split(whole)
        parent, key = header, str(random.choice([*header, *["nodes"] * 12]))
        while isinstance(parent[key], (list, dict)) and parent[key] and random.random() < 0.9:
            parent = parent[key]
            keys = list(parent) if isinstance(parent, dict) else range(len(parent))
            key = keys[random.integers(len(keys))]
        parent[key] = junk[random.integers(len(junk))]
        path.write_bytes(join(msgpack.packb(header), data))
        try:
            tf.load(path)
        except tf.errors.FileError:
            refused += 1
    assert refused > 300


def test_a_large_tensor_has_one_user(tmp_path):
    outputs = {name: tf.constant(np.arange(100.0)) for name in "ab"}
    tf.save(path := tmp_path / "twice.gf", tf.Session(), outputs=outputs)
    header, data = split(path.read_bytes())
    header["nodes"][1][4]["value"] = 0
    path.write_bytes(join(msgpack.packb(header), data))
    with pytest.raises(tf.errors.DamagedFileError, match="tensor 0 is used twice"):
        tf.load(path)


def test_equal_small_variables_stay_apart(tmp_path, backend):
    a, b = tf.Variable([1.0]), tf.Variable([1.0])
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        outputs = {"b": b, "one": tf.constant([1.0])}
        tf.save(tmp_path / "twins.gf", sess, outputs=outputs, targets={"add": a.assign_add(b)})
    model = tf.load(tmp_path / "twins.gf")
    for _ in range(6):
        model.run("add")
    assert model.run([a.op.name, "b", "one"]) == [7, 1, 1]


def test_a_graph_past_a_limit_is_neither_written_nor_read(path, monkeypatch):
    def nested(depth):
        return tf.cond(x > 0, lambda: nested(depth - 1), lambda: -x) if depth else x + 1

    x = tf.placeholder(tf.float32, [])
    tf.save(path, tf.Session(), {"x": x}, {"y": nested(validation.MAX_NESTING)})
    with pytest.raises(ValueError, match="nested more than 32 deep"):
        tf.save(path, tf.Session(), {"x": x}, {"y": nested(validation.MAX_NESTING + 1)})
    assert tf.load(path).run("y", x=1) == 2
    monkeypatch.setattr(validation, "MAX_NODES", 100)
    with pytest.raises(tf.errors.DamagedFileError, match="more than 100 nodes"):
        tf.load(path)


def test_another_kind_of_file_is_told_apart(tmp_path):
    (tmp_path / "notes.gf").write_text("These are notes.")
    with pytest.raises(tf.errors.FileError, match="not a graphflow file"):
        tf.load(tmp_path / "notes.gf")
