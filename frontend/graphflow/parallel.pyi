from graphflow import parallel as _parallel
from graphflow._src.parallel.collectives import Average as Average
from graphflow._src.parallel.collectives import Compression as Compression
from graphflow._src.parallel.collectives import Max as Max
from graphflow._src.parallel.collectives import Min as Min
from graphflow._src.parallel.collectives import Product as Product
from graphflow._src.parallel.collectives import Sum as Sum
from graphflow._src.parallel.collectives import allgather as allgather
from graphflow._src.parallel.collectives import allreduce as allreduce
from graphflow._src.parallel.collectives import broadcast as broadcast
from graphflow._src.parallel.collectives import (
    broadcast_global_variables as broadcast_global_variables,
)
from graphflow._src.parallel.collectives import broadcast_variables as broadcast_variables
from graphflow._src.parallel.collectives import grouped_allreduce as grouped_allreduce
from graphflow._src.parallel.membership import init as init
from graphflow._src.parallel.membership import is_initialized as is_initialized
from graphflow._src.parallel.membership import local_rank as local_rank
from graphflow._src.parallel.membership import local_size as local_size
from graphflow._src.parallel.membership import rank as rank
from graphflow._src.parallel.membership import rank_op as rank_op
from graphflow._src.parallel.membership import shutdown as shutdown
from graphflow._src.parallel.membership import size as size
from graphflow._src.parallel.membership import size_op as size_op
from graphflow._src.parallel.training import (
    BroadcastGlobalVariablesHook as BroadcastGlobalVariablesHook,
)
from graphflow._src.parallel.training import DistributedOptimizer as DistributedOptimizer

tensorflow = _parallel
