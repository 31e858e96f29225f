from graphflow._src.contrib.factorization import CLUSTERS_VAR_NAME as CLUSTERS_VAR_NAME
from graphflow._src.contrib.factorization import COSINE_DISTANCE as COSINE_DISTANCE
from graphflow._src.contrib.factorization import KMEANS_PLUS_PLUS_INIT as KMEANS_PLUS_PLUS_INIT
from graphflow._src.contrib.factorization import RANDOM_INIT as RANDOM_INIT
from graphflow._src.contrib.factorization import (
    SQUARED_EUCLIDEAN_DISTANCE as SQUARED_EUCLIDEAN_DISTANCE,
)
from graphflow._src.contrib.factorization import KMeans as KMeans
