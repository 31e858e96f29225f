from graphflow._src.contrib.learn.datasets.base import Dataset as Dataset
from graphflow._src.contrib.learn.datasets.base import maybe_download as maybe_download
from graphflow._src.mnist.input_data import Datasets as Datasets
