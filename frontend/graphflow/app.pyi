from graphflow import flags as flags
from graphflow._src.platform.app import run as run
