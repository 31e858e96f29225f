from graphflow._src.mnist.mnist import IMAGE_PIXELS as IMAGE_PIXELS
from graphflow._src.mnist.mnist import IMAGE_SIZE as IMAGE_SIZE
from graphflow._src.mnist.mnist import NUM_CLASSES as NUM_CLASSES
from graphflow._src.mnist.mnist import evaluation as evaluation
from graphflow._src.mnist.mnist import inference as inference
from graphflow._src.mnist.mnist import loss as loss
from graphflow._src.mnist.mnist import training as training
