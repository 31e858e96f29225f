from graphflow._src.contrib.opt.external_optimizer import (
    ExternalOptimizerInterface as ExternalOptimizerInterface,
)
from graphflow._src.contrib.opt.external_optimizer import (
    ScipyOptimizerInterface as ScipyOptimizerInterface,
)
from graphflow._src.contrib.opt.variants import AdamWOptimizer as AdamWOptimizer
from graphflow._src.contrib.opt.variants import (
    DecoupledWeightDecayExtension as DecoupledWeightDecayExtension,
)
from graphflow._src.contrib.opt.variants import LazyAdamOptimizer as LazyAdamOptimizer
from graphflow._src.contrib.opt.variants import MomentumWOptimizer as MomentumWOptimizer
from graphflow._src.contrib.opt.variants import NadamOptimizer as NadamOptimizer
from graphflow._src.contrib.opt.variants import (
    extend_with_decoupled_weight_decay as extend_with_decoupled_weight_decay,
)
