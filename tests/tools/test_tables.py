"""graphtool reads every example of a table, or says what is in doubt and how to settle it."""

import csv
import random
import re

import pytest

import graphflow as tf
from graphflow_format.ir.shapes import TensorType
from graphtool.inputs import read_inputs
from graphtool.terminal import UsageError

PAIRS = [[1, 2], [3, 4]]
FILMS = [b"good film", b"bad"]


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Reads `value`, such as a.csv:1-2, with the rank and dtype of the rows that are expected."""
    monkeypatch.chdir(tmp_path)

    def rows(value, text, like=PAIRS, settings=()):
        (tmp_path / value.partition(":")[0]).write_bytes(text.encode())
        is_matrix = isinstance(like[0], list)
        dtype = tf.string if isinstance(like[0][0] if is_matrix else like[0], bytes) else tf.float64
        wanted = TensorType(dtype, (None, None) if is_matrix else (None,))
        return read_inputs([f"x={value}"], {"x": wanted}, settings)["x"].tolist()

    return rows


@pytest.mark.parametrize(
    ("value", "text", "expected"),
    [
        ("a.txt:2-3", "the 1 2\n1990 3 4\n", PAIRS),
        ("a.txt:2-3", "a.jpg 1 2\nb.jpg\t3   4\n", PAIRS),
        ("a.txt:2-3", "# 1 2\n, 3 4\n", PAIRS),
        ("a.txt:a,b", "# b a\n2 1\n4 3\n", PAIRS),
        ("a.txt", "My results\n\n1 2\n3 4\n", PAIRS),
        ("a.csv:2-3", "# legs: 0,2,4,,,\n0,1,2,1,1,1\n0,3,4,1,1,1\n", PAIRS),
        ("a.csv:2-3", "# 1 hit,1,2\nother,3,4\n", PAIRS),
        ("a.csv:a,b", "a,b,genres\n1,2,Drama\n3,4,Comedy|Romance\n", PAIRS),
        ("a.csv:1-2", "1,2,wet; redo\n3,4,dry; done\n", PAIRS),
        ("a.csv:1-2", "1;2;Ann, Bo, Cy\n3;4;Di, Ed, Flo\n", PAIRS),
        ("a.csv:1-2", '1,2,"two\nlines"\n3,4,5" nail\n', PAIRS),
        ("a.csv:a,b", "Rows,2\n\n,size,\nname, A ,B\noak,1,2\nelm,3,4\n", PAIRS),
        ("a.csv:2019,2020", "region,2019,2020\nnorth,1,2\nsouth,3,4\n", PAIRS),
        ("a.csv:2-3", "Trees,,\n,,\nname,a,b\roak,1,2\relm,3,4\r,,\r", PAIRS),
        ("a.csv", "RI,Na,Mg\n1,5,2\n", [[1, 5, 2]]),
        ("a.csv", "1,2,3\n4,5,6\n", [[1, 2, 3], [4, 5, 6]]),
        ("a.csv", "1,2\n2,4\n3,6\n", [[1, 2], [2, 4], [3, 6]]),
        ("a.csv", "0\n1\n2\n3\n", [0, 1, 2, 3]),
        ("a.csv", "1\n-1\n1\n1\n", [1, -1, 1, 1]),
        ("a.csv", "Heights; March\n\nheight\n1\n3\n", [1, 3]),
        ("a.tsv:1", "good film\t1\nbad\t0\n", FILMS),
        ("a.tsv:text", "text\tlabel\ngood film\t1\nbad\t0\n", FILMS),
        ("a.tsv", "good, or not\nbad, or so\n", [b"good, or not", b"bad, or so"]),
        ("a.csv:1", "good film;1,5\nbad;0\n", FILMS),
        ("a.csv:text", "sep=;\nReviews\n\nlabel;Text\n1;good film\n0;bad\n", FILMS),
        ("a.csv", 'a; b\n""\n c \n', [b"a; b", b"", b" c "]),
        ("a.txt", '"Well," I said\nyes, no\n', [b'"Well," I said', b"yes, no"]),
        ("a.txt:1", "a.jpg 1\nb.jpg 0\n", [b"a.jpg", b"b.jpg"]),
        ("a.tsv:text", "text;n\ngood film;1\n  \nbad;0\n", FILMS),
        ("a.csv", "1,2\n  \n3,4\n", PAIRS),
        ("a.txt:2", "1|good film\n0|bad\n", FILMS),
    ],
)
def test_every_example_is_read(read, value, text, expected):
    assert read(value, text, expected) == expected


@pytest.mark.parametrize(
    ("value", "text", "cause", "outcomes"),
    [
        ("a.csv", "0,1\n1,2\n3,4\n", "column numbers",
         {"first-line=2": PAIRS, "first-line=1": [[0, 1], *PAIRS]}),
        ("a.csv:1-2", "0,1,label\n1,2,oak\n3,4,elm\n", "column numbers", {"first-line=2": PAIRS}),
        ("a.csv", "0\n1.5\n2.0\n", "column numbers", {"first-line=2": [1.5, 2]}),
        ("a.csv:2-3", "Sales\n\nregion,2015,2020\nnorth,1,2\nsouth,3,4\n", "years",
         {"first-line=4": PAIRS}),
        ("a.csv", "400,410,420\n1,5,2\n", "step evenly", {"first-line=2": [[1, 5, 2]]}),
        ("a.csv:2-3", "id,5,20\n7,1,2\n8,3,4\n", "word above", {"first-line=2": PAIRS}),
        ("a.csv:1", "text,label\ngood film,1\nbad,0\n", "word above", {"first-line=2": FILMS}),
        ("a.csv:1", "Films,\ntext,label\ngood film,1\nbad,0\n", "word above",
         {"first-line=3": FILMS}),
        ("a.csv:text", "text,n\n,-\ngood film,1\nbad,0\n", "word above", {"first-line=3": FILMS}),
        ("a.csv:1", "good;1\nbad;0\nso; so;1\n", "cells is 3",
         {"ragged=yes": [b"good", b"bad", b"so"]}),
        ("a.csv:a,b", "a,b\ncm,kg\n1,2\n3,4\n", "'cm' is not", {"first-line=3": PAIRS}),
        ("a.csv", "a,b\nlost,lost\n1,2\n3,4\n", "'lost' is not", {"first-line=3": PAIRS}),
        ("a.csv:2-3", "ash,,\noak,1,2\nelm,3,4\n", "is empty", {"first-line=2": PAIRS}),
        ("a.csv:2-3", "n,a,b\nash,,\noak,1,2\nelm,3,4\n", "is empty", {"first-line=3": PAIRS}),
        ("a.csv:2-3", "n,a,b\n# 1,5,\nx,1,2\ny,3,4\n", "is empty", {}),
        ("a.csv:2-3", "7,8\n\nn,a,b\nx,1,2\ny,3,4\n", "above the header", {"first-line=4": PAIRS}),
        ("a.csv:a", "a,b\nx,1\na,b\n", "is repeated", {"first-line=2": [b"x", b"a"]}),
        ("a.txt", "good film,1\nbad,0\n", r"shape \[2, 2\]",
         {"separator=none": [b"good film,1", b"bad,0"]}),
        ("a.csv", "12kg\n1\n3\n", "'12kg' is not", {"first-line=2": [1, 3]}),
        ("a.csv:a,b", "5,6\na,b\n1,2\n3,4\n", "above the header", {"first-line=3": PAIRS}),
        ("a.txt:2-3", "2 2\nthe 1 2\nof 3 4\n", "cells is 2", {"first-line=2": PAIRS}),
        ("a.csv:2-3", "a,b\nr,1,2\ns,3,4\n", "2 names are above 3", {"first-line=2": PAIRS}),
        ("a.csv:a,b", "n,a,b\noak,1,2\nSubtotal,1,2\nelm,3,4\nTotal,4,6\n", "row of totals",
         {"totals=skip": PAIRS, "totals=keep": [[1, 2], [1, 2], [3, 4], [4, 6]]}),
        ("a.csv:n", "n,a\ngood film,1\nbad,3\nTOTAL,4\n", "row of totals", {"totals=skip": FILMS}),
        ("a.csv:2-3", "oak,1,2\nelm,3,4\nmean,2,3\n", "labelled 'mean'",
         {"last-line=2": PAIRS, "last-line=3": [*PAIRS, [2, 3]]}),
        ("a.csv", "1.1\n2.2\n4\n7.3\n", "the sum of", {"last-line=3": [1.1, 2.2, 4]}),
        ("a.csv", "1,2\n3,4\n\nSource: us\n", "'Source: us' is not", {"last-line=2": PAIRS}),
        ("a.csv:a,b", "n,a,b,note\nx,1,2,\n5,000,3,4,\ny,1,2,\n", "cells is 5", {}),
        ("a.csv:1-2", "1,2,ok\n3,4\n1,2,so\n", "cells is 2", {"ragged=yes": [*PAIRS, [1, 2]]}),
        ("a.csv", "1\n2\n3,5\n", "beside", {}),
        ("a.csv", "1,5\n2,5\n", r"shape \[2, 2\].*separator=", {"separator=none": [1.5, 2.5]}),
        ("a.csv", 'a\n"1,234"\n', "ambiguous", {"decimal=point": [1234], "decimal=comma": [1.234]}),
        ("a.csv:1", "1.200;a\n7;b\n", "ambiguous",
         {"decimal=point": [1.2, 7], "decimal=comma": [1200, 7]}),
        ("a.csv:1", "1.234,5;a\n1 000;b\n", "ambiguous", {"decimal=comma": [1234.5, 1000]}),
        ("a.csv:1", "1.234,5;a\n2.000,5;b\n", "ambiguous", {"decimal=comma": [1234.5, 2000.5]}),
        ("a.csv:1", "a, b;c\nd, e;f\n", "two separators",
         {"separator=comma": [b"a", b"d"], "separator=semicolon": [b"a, b", b"d, e"]}),
        ("a.tsv:2", '"up\t1\ndown"\t3\nx\t5\n', "quotes join",
         {"quotes=no": [1, 3, 5], "quotes=yes": [3, 5]}),
        ("a.tsv:1", 'a\t1\nb\t1\n"c" d\t0\n', "does not close",
         {"quotes=no": [b"a", b"b", b'"c" d']}),
        ("a.csv", '1\n""\n3\n', "is empty", {}),
        ("a.csv", "1\n1e999\n", "too large", {}),
    ],
)  # fmt: skip
def test_a_doubt_names_the_options_that_settle_it(read, value, text, cause, outcomes):
    with pytest.raises(UsageError, match=cause) as refusal:
        read(value, text, next(iter(outcomes.values()), PAIRS))
    for setting, expected in outcomes.items():
        assert f"--table {setting}".replace("=none", "=NAME") in str(refusal.value)
        assert read(value, text, expected, [setting]) == expected


@pytest.mark.parametrize(("text", "line"), [("1\n\n3\n\n", 2), ("1,2\n\n,\n3,4\n", 3)])
def test_a_row_that_may_have_lost_its_values_is_mentioned(read, capsys, text, line):
    assert len(read("a.csv", text)) == 2
    assert capsys.readouterr().err == f"a.csv: empty rows are skipped, the first on line {line}\n"


def test_a_setting_belongs_to_one_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.csv", "b c.csv"):
        (tmp_path / name).write_text("0,1\n3,4\n")
    types = dict.fromkeys("xy", TensorType(tf.int32, (None, 2)))

    def both(*settings):
        values = read_inputs(["x=a.csv", "y=b c.csv"], types, settings)
        return [len(x) for x in values.values()]

    assert both("./a.csv:first-line=2", "b c.csv:first-line=1") == [1, 2]
    for settings, message in [
        (["a.csv:first-line=2"], 'add --table "b c.csv:first-line=2"'),
        (["first-line=2"], "several tables"),
        (["c.csv:first-line=2"], "no --input reads"),
        (["a.csv:first-line=0"], "from 1"),
        (["a.csv:header=1"], "no setting 'header'"),
        (["a.csv:decimal=dot"], "one of point, comma"),
        (["a.csv:quotes=no", "a.csv:quotes=yes"], "twice"),
    ]:
        with pytest.raises(UsageError, match=re.escape(message)):
            both(*settings)


@pytest.mark.parametrize("seed", range(40))
def test_what_the_csv_module_writes_is_read_back(read, monkeypatch, tmp_path, seed):
    """Blocks are small, so that some end within a quoted cell."""
    draw = random.Random(seed)
    monkeypatch.setattr("graphtool.tables.reading._BLOCK_CHARACTERS", draw.choice([1, 30, 1000]))
    words = ["oak", "a,b", "x; y", "p|q", 'say "hi"', "two\nlines", "5\n\n6", "# 1", "", "é\tü"]
    rows = [
        [draw.choice(words), draw.randint(-99, 99), draw.random(), draw.choice(words)]
        for _ in range(40)
    ]
    with open(tmp_path / "a.csv", "w", newline="", encoding="utf-8") as file:
        quoting = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
        writer = csv.writer(file, delimiter=draw.choice(",;\t|"), quoting=quoting)
        writer.writerows([["name", "a", "b", "note"], *rows])
    text = (tmp_path / "a.csv").read_bytes().decode()
    assert read("a.csv:a,b", text) == read("a.csv:2-3", text) == [row[1:3] for row in rows]
    assert read("a.csv:note", text, FILMS) == [row[3].encode() for row in rows]
