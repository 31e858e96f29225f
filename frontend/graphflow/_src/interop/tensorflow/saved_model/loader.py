"""Loading a SavedModel."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TypedDict, Unpack

from graphflow._src.core.session import Session
from graphflow._src.core.typing import TensorLike
from graphflow_format.system.atomic import StrPath
from graphflow_format.tensorflow import messages


class _Options(TypedDict, total=False):
    input_map: Mapping[str, TensorLike] | None
    clear_devices: bool
    allow_files: bool


def contains_saved_model(export_dir: StrPath | bytes) -> bool:
    """Whether a folder has a saved_model.pb or saved_model.pbtxt. The file is not read."""
    from graphflow._src.interop.tensorflow.importing.locations import main_file

    return main_file(os.fsdecode(export_dir)) is not None


maybe_saved_model_directory = contains_saved_model


def load(
    sess: Session,
    tags: Iterable[str],
    export_dir: StrPath | bytes,
    import_scope: str | None = None,
    **saver_kwargs: Unpack[_Options],
) -> messages.MetaGraphDef:
    """Add the graph with these tags to the session's, restore it, and run its init op.

    Gives the MetaGraphDef. `saver_kwargs` are input_map, clear_devices and allow_files.
    """
    from graphflow._src.interop.tensorflow.importing.saved_models import (
        add_to,
        read_meta_graphs,
        start,
        tagged,
    )

    folder = os.fsdecode(export_dir)
    meta = tagged(read_meta_graphs(folder), tags, folder)
    start(sess, add_to(sess.graph, meta, folder, import_scope, **saver_kwargs), meta, folder)
    return meta
