"""The record of TensorFlow 1.15's run of the written conformance cases is of today's."""

import written

RENEW = "Renew the record: python tests/oracle/written.py TF1_PYTHON"


def test_tensorflow_has_run_what_is_written_now():
    grouped = written.cases_by_op()
    assert not written.outdated(grouped), RENEW
    assert written.recorded().keys() == grouped.keys(), RENEW


def test_every_other_op_has_a_form():
    record = written.recorded()
    assert {
        op for op, (_, counts) in record.items() if written.NO_FORM in counts
    } == written.WITH_NO_FORM
