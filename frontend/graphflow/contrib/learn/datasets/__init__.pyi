from graphflow.examples.tutorials.mnist import input_data as _input_data

from . import base as base

mnist = _input_data
