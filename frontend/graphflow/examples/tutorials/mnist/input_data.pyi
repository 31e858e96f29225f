from graphflow._src.mnist.files import DEFAULT_SOURCE_URL as DEFAULT_SOURCE_URL
from graphflow._src.mnist.input_data import DataSet as DataSet
from graphflow._src.mnist.input_data import Datasets as Datasets
from graphflow._src.mnist.input_data import dense_to_one_hot as dense_to_one_hot
from graphflow._src.mnist.input_data import extract_images as extract_images
from graphflow._src.mnist.input_data import extract_labels as extract_labels
from graphflow._src.mnist.input_data import read_data_sets as read_data_sets
