from graphflow._src.conformance.running import check as check
from graphflow._src.conformance.running import families as families
from graphflow._src.conformance.running import run as run
from graphflow._src.conformance.suite import cases as cases
from graphflow_backends.conformance.runner import Result as Result
