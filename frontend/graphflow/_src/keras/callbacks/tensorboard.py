"""The callback that writes for TensorBoard."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.keras import backend as K
from graphflow._src.keras.callbacks.base import Callback, Logs
from graphflow._src.keras.engine.network import Network
from graphflow._src.keras.settings import settings
from graphflow._src.summary import ops as summaries
from graphflow._src.summary.writer import FileWriter
from graphflow_format.tensorflow import messages


class TensorBoard(Callback):
    """Writes the logs and the graph, and every `histogram_freq` epochs the weights' histograms.

    If the validation data is arrays, its first `batch_size` examples also give histograms of the
    outputs and, with `write_grads`, of the gradients. `profile_batch` is a hint with no effect.
    """

    def __init__(
        self, log_dir: str = "./logs", histogram_freq: int = 0, batch_size: int = 32,
        write_graph: bool = True, write_grads: bool = False, write_images: bool = False,
        embeddings_freq: int = 0, embeddings_layer_names: object = None,
        embeddings_metadata: object = None, embeddings_data: object = None,
        update_freq: str | int = "epoch", profile_batch: int = 2,
    ) -> None:  # fmt: skip
        if embeddings_freq:
            raise ValueError("This callback writes no embeddings. Use a Saver and the projector")
        self.log_dir, self.histogram_freq, self.batch_size = log_dir, histogram_freq, batch_size
        self.write_graph, self.write_grads, self.write_images = (
            write_graph,
            write_grads,
            write_images,
        )
        self.update_freq = 1 if update_freq == "batch" else update_freq
        self._batches = self._examples = 0
        self._summarize: K.Function | None = None

    def set_model(self, model: Network) -> None:
        self.model, self.sess, self._summarize = model, K.get_session(model.inputs), None
        self.writer = FileWriter(self.log_dir, self.sess.graph if self.write_graph else None)

    def _write(self, logs: Logs, step: int, prefix: str) -> None:
        summary = messages.Summary()
        for name, value in logs.items():
            if name not in ("batch", "size") and np.size(value) == 1:
                tag = name if settings.standalone else prefix + name
                summary.value.add(tag=tag, simple_value=np.asarray(value).item())
        self.writer.add_summary(summary, step)
        self.writer.flush()

    def on_batch_end(self, batch: int, logs: Logs | None = None) -> None:
        logs = {} if logs is None else logs
        self._examples += logs.get("size", 1)
        if isinstance(self.update_freq, int) and self._examples >= self.update_freq:
            self._examples = 0
            self._write(logs, self._batches, "batch_")
        self._batches += 1

    def _summaries(self, with_data: bool) -> Iterator[Tensor]:
        model = self.model
        for weight in model.weights:
            name = weight.name.replace(":", "_")
            yield summaries.histogram(name, weight, [])
            if self.write_images:
                columns = int(weight.shape[-1]) if weight.shape.rank else 1
                yield summaries.image(name, K.reshape(weight, [1, -1, columns, 1]), 1, [])
        if with_data and self.write_grads:
            weights = model.trainable_weights
            for weight, g in zip(weights, K.gradients(model.total_loss, weights), strict=True):
                if g is not None:
                    yield summaries.histogram(f"{weight.op.name}_0_grad", convert_to_tensor(g), [])
        for node in model._nodes if with_data else ():
            if isinstance(node.output_tensors, Tensor) and node.sources():
                yield summaries.histogram(
                    f"{node.outbound_layer.name}_out", node.output_tensors, []
                )

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        if self.histogram_freq and epoch % self.histogram_freq == 0:
            data = [x if x is None else x[: self.batch_size] for x in self.validation_data or ()]
            if self._summarize is None:
                with self.sess.graph.as_default(), name_scope(""):
                    made = list(self._summaries(bool(data)))
                self._summarize = K.function(self.model._fed("test") if data else [], made)
            for summary in self._summarize(data):
                self.writer.add_summary(summary, epoch)
        self._write(logs or {}, epoch, "epoch_")

    def on_train_end(self, logs: Logs | None = None) -> None:
        self.writer.close()
