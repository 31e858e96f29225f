"""HParams, vocabularies, downloads and the projector."""

import http.server
import pickle
import threading

import numpy as np
import pytest

import graphflow as tf

VocabularyProcessor = tf.contrib.learn.preprocessing.VocabularyProcessor
DOCUMENTS = ["the cat's well-fed, the end", "HTTPServer and CamelCase and the dog end"]


@pytest.fixture
def hparams():
    return tf.contrib.training.HParams(rate=0.1, sizes=[1, 2], on=False, kind="a", steps=3)


def test_hparams_are_overridden_from_text_and_json(hparams):
    assert hparams.parse("rate=1e-3, sizes=[4, 5,6],on=true,kind=b/c") is hparams
    hparams.parse("sizes[1]=9,sizes[0]=8").parse_json('{"rate": 2}').set_hparam("steps", 7)
    assert hparams.to_json(sort_keys=True) == (
        '{"kind": "b/c", "on": true, "rate": 2.0, "sizes": [8, 9, 6], "steps": 7}'
    )


def test_hparams_come_and_go(hparams):
    hparams.add_hparam("activation", abs)
    hparams.del_hparam("rate")
    assert (hparams.get("rate", 5), hparams.get("steps", 5), hparams.activation) == (5, 3, abs)
    assert [*hparams.values()] == ["sizes", "on", "kind", "steps", "activation"]
    assert "activation" not in hparams.to_json()
    with pytest.raises(ValueError, match="taken"):
        hparams.add_hparam("steps", 1)
    for name, value in [("steps", 1.5), ("steps", True), ("on", 1), ("kind", 2), ("steps", [1])]:
        with pytest.raises(ValueError, match=name):
            hparams.set_hparam(name, value)


@pytest.mark.parametrize(
    "text", ["steps=1.5", "other=1", "on=yes", "sizes=1", "sizes[2]=1", "rate=2", "steps", "on=[1]"]
)
def test_bad_text_changes_no_hparam(hparams, text):
    before = hparams.values()
    with pytest.raises(ValueError, match=text[:2]):
        hparams.parse(f"rate=1,{text}")
    assert hparams.values() == before


def test_words_are_numbered_as_they_appear():
    processor = VocabularyProcessor(6)
    rows = list(processor.fit_transform(iter(DOCUMENTS)))
    np.testing.assert_array_equal(rows, [[1, 2, 3, 1, 4, 0], [5, 6, 7, 8, 9, 7]])
    assert [*processor.reverse(rows)] == [
        "the cat's well-fed the end <UNK>",
        "HTTP Server and Camel Case and",
    ]
    assert next(processor.transform(["a dog"])).tolist() == [0, 10, 0, 0, 0, 0]
    assert len(processor.vocabulary_) == 11


def test_frequent_words_are_numbered_by_count_and_survive_a_file(tmp_path):
    VocabularyProcessor(3, min_frequency=1).fit(DOCUMENTS).save(tmp_path / "vocab")
    restored = VocabularyProcessor.restore(tmp_path / "vocab")
    assert next(restored.transform(["end cat the"])).tolist() == [3, 0, 1]
    assert restored.vocabulary_._mapping == {"<UNK>": 0, "the": 1, "and": 2, "end": 3}


def test_a_restored_vocabulary_needs_its_tokenizer_again(tmp_path):
    def letters(documents):
        return map(list, documents)

    VocabularyProcessor(2, tokenizer_fn=letters).fit(["aé"]).save(tmp_path / "vocab")
    with pytest.raises(ValueError, match="tokenizer_fn"):
        next(VocabularyProcessor.restore(tmp_path / "vocab").transform(["éa"]))
    restored = VocabularyProcessor.restore(tmp_path / "vocab", letters)
    assert next(restored.transform(["éa"])).tolist() == [2, 1]


@pytest.mark.parametrize("content", [pickle.dumps({"a": 1}), b"[]", b'{"format": 2}', b""])
def test_other_files_are_not_vocabularies(tmp_path, content):
    (tmp_path / "vocab").write_bytes(content)
    with pytest.raises(ValueError, match="not a vocabulary"):
        VocabularyProcessor.restore(tmp_path / "vocab")


def test_a_file_is_downloaded_once_and_only_kept_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", "4")
            self.end_headers()
            self.wfile.write(b"data" if self.path == "/whole" else b"da")

    download, folder = tf.contrib.learn.datasets.base.maybe_download, tmp_path / "new"
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            paths = [download("a", folder, f"{url}/whole") for _ in range(2)]
            with pytest.raises(OSError, match="ended after 2 bytes"):
                download("b", folder, f"{url}/cut")
        finally:
            server.shutdown()
    assert requests == ["/whole", "/cut"]
    assert paths == [str(folder / "a")] * 2
    assert [(x.name, x.read_bytes()) for x in folder.iterdir()] == [("a", b"data")]


def test_the_projector_writes_beside_the_events(graphtool, tmp_path):
    (tmp_path / "script.py").write_text(
        "import tensorflow as tf\n"
        "from tensorflow.contrib.tensorboard.plugins import projector\n"
        "config = projector.ProjectorConfig()\n"
        "config.embeddings.add().tensor_name = 'words'\n"
        "projector.visualize_embeddings(tf.summary.FileWriter('logs'), config)\n"
    )
    done = graphtool("exec", "script.py")
    assert done.returncode == 0, done.stderr
    assert 'tensor_name: "words"' in (tmp_path / "logs" / "projector_config.pbtxt").read_text()
