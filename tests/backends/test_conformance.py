import numpy as np
import pytest

from graphflow import conformance
from graphflow._src.autodiff import RULES
from graphflow._src.conformance.suite import uncovered
from graphflow_backends import registry
from graphflow_backends.conformance import run_case
from graphflow_backends.plugin import CONTROL
from graphflow_backends.reference.kernels import KERNELS
from graphflow_format.ir.primitives import PRIMITIVES

CASES = list(conformance.cases())
# XLA's code generator takes a third of the time with these. Every eighth case goes without them.
QUICK_XLA = {"xla_cpu_use_fusion_emitters": False, "xla_backend_optimization_level": 0}


def _run_on_jax(case, number, monkeypatch):
    from graphflow_backends.plugins.jax import backend

    usual, more = backend._compiler_options, QUICK_XLA if number % 8 else {}
    with monkeypatch.context() as patch:
        patch.setattr(backend, "_compiler_options", lambda segment: usual(segment) | more)
        return run_case(case, "jax")


@pytest.mark.parametrize("family", sorted({case.family for case in CASES}))
def test_plugin_conforms(family, backend, monkeypatch):
    results = [
        _run_on_jax(case, number, monkeypatch) if backend == "jax" else run_case(case, backend)
        for number, case in enumerate(CASES)
        if case.family == family
    ]
    # torch has no arithmetic on uint64.
    excused = ("unsupported", True) if backend == "torch" else None
    others = [
        r for r in results if r.outcome != "pass" and (r.outcome, "uint64" in r.detail) != excused
    ]
    assert others == []


def test_every_op_and_gradient_rule_has_a_case():
    assert uncovered() == []


def test_plugin_has_every_required_kernel(backend):
    required = {name for name, primitive in PRIMITIVES.items() if not primitive.expansion}
    assert required <= registry.create(backend).kernels.keys() <= PRIMITIVES.keys() | CONTROL


def _outcomes(only):
    return {result.outcome for result in conformance.run("numpy", only=only)}


def test_a_wrong_kernel_fails(monkeypatch):
    monkeypatch.setitem(
        KERNELS, "argmax", lambda x, axis: x.shape[axis] - 1 - np.flip(x, axis).argmax(axis)
    )
    assert "fail" in _outcomes("ArgMax")


def test_a_wrong_gradient_rule_fails(monkeypatch):
    monkeypatch.setitem(RULES, "Sinh", RULES["Cosh"])
    assert _outcomes("Sinh/0/gradient") == {"fail"}


def test_a_rule_without_a_case_fails(monkeypatch):
    monkeypatch.setitem(RULES, "Unheard", RULES["Cosh"])
    assert _outcomes("Unheard") == {"fail"}
