"""Writes SavedModels that TensorFlow loads."""

from __future__ import annotations

import filecmp
import itertools
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence

from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.scopes import GraphKeys
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.interop.tensorflow.saved_model import constants
from graphflow._src.interop.tensorflow.saved_model.signature_constants import (
    DEFAULT_SERVING_SIGNATURE_DEF_KEY,
)
from graphflow._src.interop.tensorflow.saved_model.signature_def_utils import (
    Tensors,
    predict_signature_def,
)
from graphflow._src.interop.tensorflow.saved_model.tag_constants import SERVING
from graphflow._src.interop.tensorflow.saved_model.utils import build_tensor_info, tensor_names
from graphflow._src.io.filesystem import makedirs
from graphflow._src.saving.meta import SaverDef
from graphflow._src.train.saver import Saver
from graphflow_backends.host.table import Untrusted
from graphflow_format.errors import PermissionDeniedError
from graphflow_format.ir.dtypes import string
from graphflow_format.system.atomic import StrPath, replacing
from graphflow_format.system.os_errors import translated_errors
from graphflow_format.tensorflow import messages


def _asset_path(x: object) -> str:
    if not (isinstance(x, Tensor) and x.op.type == "Const" and x.dtype is string and x.shape == ()):
        raise TypeError(f"An asset must be a constant that holds one path, not {x!r}")
    if isinstance(x.op.node.attrs, Untrusted):
        raise PermissionDeniedError.because(
            f"The SavedModel needs a copy of the file that '{x.name}' of a loaded graph names. If"
            " you trust the graph, load it with allow_files=True, or give graphtool --allow-files."
        )
    return os.fsdecode(x.op.node.attrs["value"].item())


class SavedModelBuilder:
    """Writes one or more graphs, which share the values of their variables and their assets."""

    def __init__(self, export_dir: StrPath) -> None:
        self._folder = os.fsdecode(export_dir)
        if os.path.isdir(self._folder) and os.listdir(self._folder):
            raise AssertionError(f"Export directory already exists, and isn't empty: {export_dir}")
        makedirs(self._folder)
        self._meta_graphs: list[messages.MetaGraphDef] = []
        self._assets: dict[str, str] = {}  # the source of each file, by its name in the model

    def add_meta_graph_and_variables(
        self,
        sess: Session,
        tags: Iterable[str],
        signature_def_map: Mapping[str, messages.SignatureDef] | None = None,
        assets_collection: Sequence[Tensor] | None = None,
        legacy_init_op: Operation | None = None,
        clear_devices: bool = False,
        main_op: Operation | None = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        """Add the session's graph, and save its variables. This must come first, and once."""
        if self._meta_graphs:
            raise AssertionError("The variables have been saved already. Use add_meta_graph.")
        init_op = legacy_init_op if main_op is None else main_op
        meta_graph, saver = self._describe(
            sess.graph, tags, signature_def_map, assets_collection, init_op, clear_devices, saver
        )
        folder = os.path.join(self._folder, constants.VARIABLES_DIRECTORY)
        prefix = os.path.join(folder, constants.VARIABLES_FILENAME)
        saver.save(sess, prefix, write_meta_graph=False, write_state=False)
        self._add(meta_graph, strip_default_attrs)

    def add_meta_graph(
        self,
        tags: Iterable[str],
        signature_def_map: Mapping[str, messages.SignatureDef] | None = None,
        assets_collection: Sequence[Tensor] | None = None,
        legacy_init_op: Operation | None = None,
        clear_devices: bool = False,
        main_op: Operation | None = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        """Add the default graph, which shares the variables that have been saved."""
        if not self._meta_graphs:
            raise AssertionError("No variables are saved. Use add_meta_graph_and_variables first.")
        graph, init_op = get_default_graph(), legacy_init_op if main_op is None else main_op
        meta_graph, _ = self._describe(
            graph, tags, signature_def_map, assets_collection, init_op, clear_devices, saver
        )
        self._add(meta_graph, strip_default_attrs)

    def _add(self, meta_graph: messages.MetaGraphDef, strip_default_attrs: bool) -> None:
        from graphflow._src.interop.tensorflow.writing.meta_graphs import strip_defaults

        if strip_default_attrs:
            strip_defaults(meta_graph.graph_def)
            meta_graph.meta_info_def.stripped_default_attrs = True
        self._meta_graphs.append(meta_graph)

    def _describe(
        self,
        graph: Graph,
        tags: Iterable[str],
        signatures: Mapping[str, messages.SignatureDef] | None,
        assets: Sequence[Tensor] | None,
        init_op: Operation | None,
        clear_devices: bool,
        saver: Saver | None,
    ) -> tuple[messages.MetaGraphDef, Saver]:
        from graphflow._src.interop.tensorflow.writing.meta_graphs import to_meta_graph

        if isinstance(tags, str):
            raise TypeError(f"tags must be a list of strings, not {tags!r}")
        if not isinstance(init_op, Operation | None):
            raise TypeError(f"main_op must be an Operation, not {init_op!r}")
        keys = (constants.MAIN_OP_KEY, constants.LEGACY_INIT_OP_KEY) if init_op else ()
        if any(x is not init_op for key in keys for x in graph.get_collection(key)):
            raise ValueError("The graph's collections have another main op already")
        infos = (x for s in (signatures or {}).values() for x in (s.inputs, s.outputs))
        needed = [name for side in infos for x in side.values() for name in tensor_names(x)]
        for name in needed:
            graph.as_graph_element(name)
        if needed and init_op is not None:
            needed.append(init_op.name)
        with graph.as_default():
            saver = saver or Saver(allow_empty=True)
        described = saver.as_saver_def()
        if described.version != SaverDef.V2:
            raise ValueError("A SavedModel needs a Saver whose write_version is SaverDef.V2")
        meta_graph = to_meta_graph(graph, described.variables, needed, clear_devices)
        meta_graph.meta_info_def.tags.extend(tags)
        for key, signature in (signatures or {}).items():
            meta_graph.signature_def[key].CopyFrom(signature)
        if init_op is not None:
            meta_graph.collection_def[constants.MAIN_OP_KEY].node_list.value[:] = [init_op.name]
        for x in assets or ():
            name = self._asset_name(_asset_path(x))
            asset = meta_graph.asset_file_def.add(filename=name, tensor_info=build_tensor_info(x))
            # Older loaders look for assets in a collection.
            meta_graph.collection_def[constants.ASSETS_KEY].any_list.value.add(
                type_url="type.googleapis.com/tensorflow.AssetFileDef",
                value=asset.SerializeToString(),
            )
        return meta_graph, saver

    def _asset_name(self, source: str) -> str:
        """The file's own name, with a number after it if a different file has that."""
        base = os.path.basename(source)
        names = itertools.chain([base], (f"{base}_{number}" for number in itertools.count(1)))
        with translated_errors(source):
            name = next(x for x in names if filecmp.cmp(self._assets.get(x, source), source, False))
        self._assets[name] = source
        return name

    def save(self, as_text: bool = False) -> bytes:
        """Gives the path of the file that makes the folder a SavedModel, which is written last."""
        model = messages.SavedModel(
            saved_model_schema_version=constants.SAVED_MODEL_SCHEMA_VERSION,
            meta_graphs=self._meta_graphs,
        )
        if as_text:
            name, content = constants.SAVED_MODEL_FILENAME_PBTXT, messages.to_text(model).encode()
        else:
            name, content = constants.SAVED_MODEL_FILENAME_PB, model.SerializeToString()
        assets = os.path.join(self._folder, constants.ASSETS_DIRECTORY)
        path = os.path.join(self._folder, name)
        with translated_errors():
            for asset, source in self._assets.items():
                os.makedirs(assets, exist_ok=True)
                shutil.copyfile(source, os.path.join(assets, asset))
            with replacing(path) as file:
                file.write(content)
        return os.fsencode(path)


Builder = SavedModelBuilder


def simple_save(
    session: Session,
    export_dir: StrPath,
    inputs: Tensors,
    outputs: Tensors,
    legacy_init_op: Operation | None = None,
) -> None:
    """Write a SavedModel with one graph, tagged "serve", and one signature."""
    signatures = {DEFAULT_SERVING_SIGNATURE_DEF_KEY: predict_signature_def(inputs, outputs)}
    assets = session.graph.get_collection(GraphKeys.ASSET_FILEPATHS)
    builder = SavedModelBuilder(export_dir)
    builder.add_meta_graph_and_variables(
        session, [SERVING], signatures, assets, legacy_init_op, clear_devices=True
    )
    builder.save()
