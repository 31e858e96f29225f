"""One version of a model, loaded and warm."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from graphflow._src.interop.tensorflow.importing.locations import main_file
from graphflow._src.models.model import load
from graphflow._src.saving.signatures import DEFAULT_KEY
from graphflow_backends.runtime.steady import warming_up
from graphflow_format.errors import OpError
from graphtool.server import samples
from graphtool.server.batching import Batcher
from graphtool.server.faults import invalid
from graphtool.server.functions import Feeds, Function
from graphtool.server.metadata import signature_defs
from graphtool.server.settings import Settings
from graphtool.server.warming import warm

_MODEL_SUFFIXES = {".gf", ".pb", ".h5", ".keras"}


def _model_in(path: Path) -> Path:
    """A version's folder is a SavedModel or a checkpoint's, or it holds one model file."""
    if path.is_file() or main_file(str(path)):
        return path
    files = [x for x in path.iterdir() if x.suffix in _MODEL_SUFFIXES]
    return files[0] if len(files) == 1 and files[0].name != "fingerprint.pb" else path


class Version:
    """Making one takes seconds, and raises unless some signature can be served."""

    def __init__(
        self, path: Path, settings: Settings, make_batcher: Callable[[Function], Batcher]
    ) -> None:
        self._model = load(_model_in(path), settings.backend, settings.device, tags=settings.tags)
        self.signature_defs = signature_defs(path, self._model, settings.tags)
        self._batchers: dict[str, Batcher] = {}
        self._refusals: dict[str, OpError] = {}
        # How each signature runs, or why it does not.
        self.remarks: dict[str, str] = {}
        # How many requests are using it.
        self.users = 0
        recorded: dict[str, list[Feeds]] = defaultdict(list)
        for key, feeds in samples.recorded(path):
            recorded[key or DEFAULT_KEY].append(feeds)
        with warming_up(self._model.session.runtime):
            self._prepare(recorded, settings, make_batcher)
        for key in recorded if self._batchers else [*self._refusals]:
            self.batcher(key)

    def _prepare(
        self,
        recorded: dict[str, list[Feeds]],
        settings: Settings,
        make_batcher: Callable[[Function], Batcher],
    ) -> None:
        signatures = self._model.signatures
        # An Estimator exports its default signature under a second name too.
        alike: dict[object, list[str]] = defaultdict(list)
        for key, signature in signatures.items():
            ends = (x.items() for x in (signature.inputs, signature.outputs))
            alike[tuple(tuple((name, y.name) for name, y in x) for x in ends)].append(key)
        for keys in alike.values():
            try:
                function = Function(self._model, signatures[keys[0]])
            except OpError as error:
                refusal = type(error).because(error.message)
                self._refusals |= dict.fromkeys(keys, refusal)
                self.remarks |= dict.fromkeys(keys, f"is not served: {error}")
                continue
            function.require_initialized()
            requests = [feeds for key in keys for feeds in recorded.get(key, ())]
            self.remarks |= dict.fromkeys(keys, warm(function, requests, settings))
            self._batchers |= dict.fromkeys(keys, make_batcher(function))

    def batcher(self, signature: str) -> Batcher:
        key = signature or DEFAULT_KEY
        if batcher := self._batchers.get(key):
            return batcher
        if refusal := self._refusals.get(key):
            raise type(refusal).because(f'The signature "{key}" is not served: {refusal}')
        raise invalid(
            f"Serving signature name: {key[:100]!r} not found in signature def."
            f" It has: {', '.join(self.remarks)}"
        )

    def close(self) -> None:
        self._model.close()
