import errno
import itertools
import os
import runpy
import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import graphflow as tf
from graphflow_format.tensorflow.checkpoints import table, v1

FROM_TENSORFLOW = Path(__file__).parents[1] / "data" / "tensorflow_checkpoints"
WRITTEN = runpy.run_path(str(FROM_TENSORFLOW / "write.py"))
VALUES = WRITTEN["VALUES"]
FILES = ["checkpoint", "model.data-00000-of-00001", "model.index", "model.meta"]


def started(**values):
    variables = {name: tf.Variable(value, name=name) for name, value in values.items()}
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    return sess, variables


def names_in(folder):
    return sorted(os.listdir(folder))


@pytest.mark.parametrize("name", ["plain", "sharded", "v1"])
def test_restores_what_tensorflow_wrote(name, backend):
    expected = VALUES if name == "plain" else VALUES | {"partitioned": WRITTEN["PARTITIONED"]}
    variables = {key: tf.Variable(value, name=key) for key, value in expected.items()}
    with tf.Session() as sess:
        tf.train.Saver().restore(sess, FROM_TENSORFLOW / name)
        np.testing.assert_equal(sess.run(variables), expected)


def test_writes_the_data_and_entries_that_tensorflow_writes(tmp_path, backend):
    tf.train.Saver(started(**VALUES)[1]).save(started()[0], tmp_path / "plain")
    data = "plain.data-00000-of-00001"
    assert (tmp_path / data).read_bytes() == (FROM_TENSORFLOW / data).read_bytes()
    with (
        open(tmp_path / "plain.index", "rb") as a,
        open(FROM_TENSORFLOW / "plain.index", "rb") as b,
    ):
        assert list(table.read(a)) == list(table.read(b))


@pytest.mark.parametrize("version", [tf.train.SaverDef.V1, tf.train.SaverDef.V2])
def test_reader(tmp_path, version):
    values = VALUES | {"large": np.arange(300_000, dtype=np.float32)}
    sess, _ = started(**values)
    tf.train.Saver(write_version=3 - version).save(sess, tmp_path / "model")
    values["step"] = np.array(7)
    tf.global_variables()[2].load(7, sess)
    tf.train.Saver(write_version=version).save(sess, tmp_path / "model")
    reader = tf.train.load_checkpoint(tmp_path)
    np.testing.assert_equal({name: reader.get_tensor(name) for name in values}, values)
    assert reader.get_tensor("large").flags.writeable
    assert reader.get_variable_to_dtype_map()["words"] is tf.string
    assert reader.has_tensor("step") and not reader.has_tensor("absent")
    assert reader.debug_string().startswith(b"dense/bias (DT_DOUBLE) [2]\n")
    assert tf.train.load_variable(tmp_path, "step:0") == 7


def test_table_of_many_blocks_and_snappy(tmp_path):
    rows = [(b"%06d" % index, b"v" * 1000) for index in range(600)]
    with open(tmp_path / "table", "w+b") as file:
        table.write(file, rows)
        assert list(table.read(file)) == rows
    # Two literal bytes, then copies of 7 and of 3 bytes that overlap their own output.
    assert table._unsnappy(b"\x0c\x04ab\x0d\x02\x0a\x01\x00") == b"ababababaaaa"
    with pytest.raises(ValueError, match="cannot be decompressed"):
        table._unsnappy(b"\x0c\x04ab\x0d\x09")


@pytest.mark.parametrize("relative", [False, True])
def test_moved_folder(tmp_path, relative):
    sess, _ = started(w=3.0)
    folder = tmp_path / 'é "a"\\b'
    tf.train.Saver(save_relative_paths=relative).save(sess, folder / "model", 1)
    assert ('"model-1"' in (folder / "checkpoint").read_text()) == relative
    assert tf.train.latest_checkpoint(folder) == str(folder / "model-1")
    moved = folder.rename(tmp_path / "moved")
    assert tf.train.latest_checkpoint(moved) == str(moved / "model-1")


def test_state_file_with_octal_escapes_comments_or_damage(tmp_path):
    state = tmp_path / "checkpoint"
    state.write_text('# note\r\nmodel_checkpoint_path: "\\303\\251#1"\r\n')
    assert tf.train.get_checkpoint_state(tmp_path).model_checkpoint_path == str(tmp_path / "é#1")
    assert tf.train.latest_checkpoint(tmp_path) is None
    state.write_text('model_checkpoint_path: "mod')
    with pytest.raises(tf.errors.DataLossError, match="checkpoint is damaged"):
        tf.train.latest_checkpoint(tmp_path)


def test_deletes_only_its_own_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sess, _ = started(w=1.0)
    others = ["m[0-9]*-1", "m[0-9]*-1.notes", "m[0-9]*-10.index", "m1-1.data-00000-of-00001"]
    for name in others:
        Path(name).touch()
    saver = tf.train.Saver(max_to_keep=1)
    for prefix, step in (("m[0-9]*", 1), ("m[0-9]*", 2), ("./m[0-9]*", 2)):
        saver.save(sess, prefix, step)
    kept = [f"m[0-9]*-2.{suffix}" for suffix in ("data-00000-of-00001", "index", "meta")]
    assert names_in(".") == sorted(["checkpoint", *others, *kept])


def test_keeps_a_checkpoint_every_n_hours(tmp_path, monkeypatch):
    sess, _ = started(w=1.0)
    monkeypatch.setattr("time.time", lambda: 0)
    saver = tf.train.Saver(max_to_keep=1, keep_checkpoint_every_n_hours=2)
    for hour in range(1, 8):
        monkeypatch.setattr("time.time", lambda hour=hour: hour * 3600)
        saver.save(sess, tmp_path / "m", hour)
    assert sorted(path.stem for path in tmp_path.glob("*.index")) == ["m-3", "m-5", "m-7"]


def test_failed_restore_names_every_cause_and_changes_nothing(tmp_path):
    sess, _ = started(**{"a": 1.0, "net/kernel": [1.0], "weights": [1.0, 2.0], "z": 1})
    path = tf.train.Saver().save(sess, tmp_path / "model")
    tf.reset_default_graph()
    sess, v = started(a=5.0, kernel=[0.0], weight=[0.0], z=0.0)
    with pytest.raises(tf.errors.NotFoundError, match=r"kernel .*has net/kernel.*\n.*has weights"):
        tf.train.Saver().restore(sess, path)
    saver = tf.train.Saver({"a": v["a"], "weights": v["weight"], "z": v["z"]})
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"weight is .*\[2\]\n  z is .*int32"):
        saver.restore(sess, path)
    for wrong, hint in ((f"{path}.index", "Pass its prefix"), (tmp_path, "latest checkpoint")):
        with pytest.raises(ValueError, match=hint):
            saver.restore(sess, wrong)
    assert sess.run(v["a"]) == 5


@pytest.mark.parametrize("name", FILES[1:3])
def test_damage_is_named_or_harmless(tmp_path, name):
    sess, v = started(a=1.0, b=[b"xy", b""], c=[2, 3])
    saver = tf.train.Saver()
    path = saver.save(sess, tmp_path / "model")
    whole = (tmp_path / name).read_bytes()
    cuts = [whole[:end] for end in range(len(whole))]
    flips = [whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :] for at in range(len(whole))]
    for damaged in cuts + flips:
        (tmp_path / name).write_bytes(damaged)
        v["a"].load(9, sess)
        try:
            saver.restore(sess, path)
        except tf.errors.DataLossError as error:
            assert name in error.message and sess.run(v["a"]) == 9
        else:  # in a part of the index that nothing reads
            assert name == "model.index" and len(damaged) == len(whole)
            np.testing.assert_equal(sess.run(v), {"a": 1, "b": [b"xy", b""], "c": [2, 3]})


@pytest.mark.parametrize("step", [None, 2])
@pytest.mark.parametrize("links", [True, False])
def test_a_save_that_stops_at_any_step_leaves_a_whole_checkpoint(
    tmp_path, monkeypatch, step, links
):
    """A copy of the folder stands for a kill, and the error that follows for a full disk."""
    sess, v = started(a=0, b=0)
    if not links:
        monkeypatch.setattr(os, "link", lambda *_: os.stat(tmp_path / "no links"))
    outcomes = set()
    for moment in itertools.count():
        live, killed = tmp_path / f"live{moment}", tmp_path / f"killed{moment}"
        saver = tf.train.Saver(max_to_keep=1, save_relative_paths=True)
        sess.run([x.initializer for x in v.values()])
        saver.save(sess, live / "model")
        for x in v.values():
            x.load(1, sess)
        calls = itertools.count()

        def failing(function, moment=moment, live=live, killed=killed, calls=calls):
            def call(*arguments):
                if next(calls) == moment:
                    shutil.copytree(live, killed)
                    raise OSError(errno.ENOSPC, "No space left on device")
                return function(*arguments)

            return call

        with monkeypatch.context() as patch:
            for name in ("fsync", "replace", "link", "unlink"):
                patch.setattr(os, name, failing(getattr(os, name)))
            try:
                saver.save(sess, live / "model", step)
            except tf.errors.ResourceExhaustedError as error:
                assert str(live) in error.message
        if not killed.exists():
            break
        for folder in (live, killed):
            path = tf.train.latest_checkpoint(folder)
            saver.restore(sess, path)
            outcomes.add(tuple(sess.run(v).values()))
            with tf.Graph().as_default():
                assert tf.train.import_meta_graph(f"{path}.meta")
            if step is None:
                tf.train.Saver().save(sess, folder / "model")
                assert names_in(folder) == FILES
            else:
                tf.train.Saver().save(sess, folder / "other")
                assert not list(folder.glob(".*"))
    assert outcomes == {(0, 0), (1, 1)}


def test_saves_from_several_threads_take_turns(tmp_path):
    sess, _ = started(w=1.0)
    saver = tf.train.Saver()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: saver.save(sess, tmp_path / "model"), range(12)))
    assert names_in(tmp_path) == FILES and tf.train.load_variable(tmp_path, "w") == 1


def test_memory_is_that_of_one_tensor(tmp_path):
    size = 1 << 20
    sess, _ = started(**{f"v{index}": tf.zeros([size], tf.int16) for index in range(8)})
    saver = tf.train.Saver()
    saver.save(sess, tmp_path / "model")
    tracemalloc.start()
    try:
        path = saver.save(sess, tmp_path / "model")
        assert tracemalloc.get_traced_memory()[1] < 3 * size
        saver.restore(sess, path)
        held, peak = tracemalloc.get_traced_memory()
        assert peak - held < 3 * size
    finally:
        tracemalloc.stop()


def test_misuse(tmp_path):
    tf.Variable(1.0, name="first"), tf.Variable(1.0, name="second")
    with pytest.raises(tf.errors.FailedPreconditionError, match="first, second"):
        tf.train.Saver().save(tf.Session(), tmp_path / "model")
    assert not names_in(tmp_path)
    with pytest.raises(ValueError, match="collides"):
        tf.train.Saver().save(started()[0], tmp_path / "checkpoint")
    with pytest.raises(TypeError, match="is not one"):
        tf.train.Saver([tf.constant(1)])


def test_large_variables_are_restored_all_or_none(tmp_path):
    sess, v = started(**{name: np.full(1 << 20, at, np.float32) for at, name in enumerate("abcd")})
    saver = tf.train.Saver()
    path = saver.save(sess, tmp_path / "model")
    firsts, spoil = [x[0] for x in v.values()], [x.assign_add(tf.ones_like(x)) for x in v.values()]
    sess.run(spoil)
    saver.restore(sess, path)
    assert sess.run(firsts) == [0, 1, 2, 3]

    sess.run(spoil)
    data = tmp_path / "model.data-00000-of-00001"
    data.write_bytes(data.read_bytes()[:-1] + b"?")
    with pytest.raises(tf.errors.DataLossError, match="checksum"):
        saver.restore(sess, path)
    assert sess.run(firsts) == [1, 2, 3, 4]


def test_the_older_format_refuses_a_tensor_that_could_not_be_read_back(tmp_path):
    huge = np.broadcast_to(np.float32(1), [1 << 29])
    with pytest.raises(tf.errors.UnimplementedError, match="w is too large"):
        v1.write(str(tmp_path / "model"), [("w", huge)])
    assert not list(tmp_path.iterdir())


def test_a_v1_row_that_is_too_large_for_protobuf_is_read_in_pieces(tmp_path, monkeypatch):
    tensors = {
        "floats": np.arange(60.0).reshape(3, 20),
        "integers": np.arange(-300, 300, 7),
        "strings": np.array([b"", b"x" * 50, b"yz"], object),
    }
    v1.write(str(tmp_path / "model"), tensors.items())
    monkeypatch.setattr(v1, "_MESSAGE_BYTES", 32)
    for name, value in tensors.items():
        np.testing.assert_array_equal(tf.train.load_variable(tmp_path / "model", name), value)
