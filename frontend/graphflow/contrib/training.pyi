from graphflow._src.contrib.training import HParams as HParams
