"""The cases. Each module is a family, and declares its samples."""

from graphflow_format.system.families import import_all

import_all(__name__)
