from graphflow._src.nn.candidates import all_candidate_sampler as all_candidate_sampler
from graphflow._src.nn.candidates import (
    fixed_unigram_candidate_sampler as fixed_unigram_candidate_sampler,
)
from graphflow._src.nn.candidates import (
    learned_unigram_candidate_sampler as learned_unigram_candidate_sampler,
)
from graphflow._src.nn.candidates import (
    log_uniform_candidate_sampler as log_uniform_candidate_sampler,
)
from graphflow._src.nn.candidates import uniform_candidate_sampler as uniform_candidate_sampler
from graphflow._src.ops import random as _random
from graphflow._src.ops.random import categorical as categorical
from graphflow._src.ops.random import get_seed as get_seed
from graphflow._src.ops.random import multinomial as multinomial
from graphflow._src.ops.random import normal as normal
from graphflow._src.ops.random import set_random_seed as set_random_seed
from graphflow._src.ops.random import shuffle as shuffle
from graphflow._src.ops.random import truncated_normal as truncated_normal
from graphflow._src.ops.random import uniform as uniform
from graphflow._src.ops.stateless import stateless_categorical as stateless_categorical
from graphflow._src.ops.stateless import stateless_multinomial as stateless_multinomial
from graphflow._src.ops.stateless import stateless_normal as stateless_normal
from graphflow._src.ops.stateless import stateless_truncated_normal as stateless_truncated_normal
from graphflow._src.ops.stateless import stateless_uniform as stateless_uniform

gamma = _random.random_gamma
poisson = _random.random_poisson
