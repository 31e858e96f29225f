"""The cases. Each module is a family, and declares its samples."""

from graphflow_format.families import import_all

import_all(__name__)
