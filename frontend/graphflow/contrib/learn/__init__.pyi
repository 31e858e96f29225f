from graphflow._src.contrib.learn.modes import ModeKeys as ModeKeys

from . import datasets as datasets
from . import preprocessing as preprocessing
