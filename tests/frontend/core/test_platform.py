"""tf.app, tf.flags, tf.logging and tf.gfile."""

import logging

import pytest

import graphflow as tf

FLAGS = """
import graphflow as tf
flags, FLAGS = tf.app.flags, tf.flags.FLAGS
flags.DEFINE_integer("steps", 5, "How many steps.")
flags.DEFINE_string(flag_name="log_dir", default_value="here", docstring="Where.")
flags.DEFINE_boolean("verbosity", False, "Say more.")
"""


def test_flags_parse_on_first_use_and_pass_over_unknown_ones(python):
    code = "print(FLAGS.steps, FLAGS.log_dir, FLAGS.verbosity, FLAGS.__flags['steps'].value)"
    done = python("-c", FLAGS + code, "--steps", "7", "--unknown=1", "--verbosity")
    assert done.stdout == "7 here True 7\n"


def test_flags_as_early_programs_use_them(python):
    code = """
flags.DEFINE_integer("size", float("inf"), "Not an integer.")
print(FLAGS._parse_flags())
FLAGS.steps += 1
FLAGS.extra = [1]
print(sorted(FLAGS.__flags.items()), FLAGS.__dict__["__flags"] == FLAGS.flag_values_dict())
"""
    assert python("-c", FLAGS + code, "--steps=1", "rest").stdout.splitlines() == [
        "['rest']",
        "[('extra', [1]), ('log_dir', 'here'), ('size', inf), ('steps', 2),"
        " ('verbosity', False)] True",
    ]


def test_app_run(python):
    code = FLAGS + "def main(argv): print(FLAGS.steps, argv[1:]); return 3\ntf.app.run()"
    done = python("-c", code, "file", "--steps=2", "--other")
    assert (done.stdout, done.returncode) == ("2 ['file', '--other']\n", 3)
    done = python("-c", code, "--steps=many")
    assert (done.stdout, done.returncode) == ("", 1)
    assert "--steps=many" in done.stderr
    done = python("-c", code, "--help")
    assert done.returncode == 0
    assert "--steps: How many steps." in done.stdout


def test_logging_goes_to_stderr_from_its_level_up(python):
    code = """
import graphflow as tf
tf.logging.info("hidden")
tf.logging.set_verbosity(tf.logging.INFO)
tf.logging.info("%d%%", 5)
tf.logging.fatal("goes on")
"""
    assert python("-c", code).stderr == "INFO:tensorflow:5%\nCRITICAL:tensorflow:goes on\n"


def test_logging_counts_calls_by_line(caplog):
    for count in range(5):
        tf.logging.log_every_n(logging.ERROR, "every %d", 3, count)
        tf.logging.log_first_n(logging.ERROR, "first %d", 2, count)
        tf.logging.log_if(logging.ERROR, "if %d", count == 4, count)
    tf.logging.error("plain")
    assert caplog.messages == ["every 0", "first 0", "first 1", "every 3", "if 4", "plain"]
    assert tf.get_logger() is logging.getLogger("tensorflow")
    assert {record.pathname for record in caplog.records} == {__file__}


def test_gfile_reads_and_writes_text_and_bytes(tmp_path):
    path = tmp_path / "notes"
    with tf.gfile.GFile(path, "w") as file:
        file.write("é\r\n")
        file.write(b"two")
        assert file.size() == 7
        with pytest.raises(tf.errors.PermissionDeniedError):
            file.read()
    assert tf.gfile.FastGFile(path, "rb").read() == "é\r\ntwo".encode()
    with tf.gfile.Open(path) as file:
        assert (file.read(1), file.tell()) == ("é", 2)
        file.seek(0)
        assert list(file) == ["é\n", "two"]
    with pytest.raises(tf.errors.NotFoundError, match="absent"):
        tf.gfile.GFile(tmp_path / "absent").read()


def test_gfile_manages_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gfile = tf.gfile
    gfile.MakeDirs("a/b")
    gfile.MkDir(dirname="a")
    (tmp_path / "a" / "one").write_text("1")
    gfile.Copy("a/one", "a/two")
    with pytest.raises(tf.errors.AlreadyExistsError):
        gfile.Rename("a/one", "a/two")
    gfile.Rename(oldname="a/two", newname="a/b/two")
    assert gfile.ListDirectory("a") == ["b", "one"]
    assert gfile.Glob(["a/*/t*", b"a/o*"]) == ["a/b/two", "a/one"]
    assert list(gfile.Walk("a", in_order=False)) == [("a/b", [], ["two"]), ("a", ["b"], ["one"])]
    assert (gfile.Stat("a/one").length, gfile.IsDirectory("a/one")) == (1, False)
    gfile.Remove("a/one")
    gfile.DeleteRecursively("a")
    assert not gfile.Exists("a")
    with pytest.raises(tf.errors.NotFoundError):
        gfile.DeleteRecursively("a")
    with pytest.raises(tf.errors.UnimplementedError, match="only local files"):
        gfile.MakeDirs("gs://bucket")
