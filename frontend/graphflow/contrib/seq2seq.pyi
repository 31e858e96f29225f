from graphflow._src.contrib.seq2seq.attention import (
    AttentionMechanism as AttentionMechanism,
)
from graphflow._src.contrib.seq2seq.attention import BahdanauAttention as BahdanauAttention
from graphflow._src.contrib.seq2seq.attention import LuongAttention as LuongAttention
from graphflow._src.contrib.seq2seq.attention import hardmax as hardmax
from graphflow._src.contrib.seq2seq.attention_wrapper import AttentionWrapper as AttentionWrapper
from graphflow._src.contrib.seq2seq.attention_wrapper import (
    AttentionWrapperState as AttentionWrapperState,
)
from graphflow._src.contrib.seq2seq.beam_search_decoder import (
    BeamSearchDecoder as BeamSearchDecoder,
)
from graphflow._src.contrib.seq2seq.beam_search_decoder import (
    BeamSearchDecoderOutput as BeamSearchDecoderOutput,
)
from graphflow._src.contrib.seq2seq.beam_search_decoder import (
    BeamSearchDecoderState as BeamSearchDecoderState,
)
from graphflow._src.contrib.seq2seq.beam_search_decoder import (
    FinalBeamSearchDecoderOutput as FinalBeamSearchDecoderOutput,
)
from graphflow._src.contrib.seq2seq.beam_search_decoder import gather_tree as gather_tree
from graphflow._src.contrib.seq2seq.beam_search_decoder import tile_batch as tile_batch
from graphflow._src.contrib.seq2seq.decoder import BasicDecoder as BasicDecoder
from graphflow._src.contrib.seq2seq.decoder import BasicDecoderOutput as BasicDecoderOutput
from graphflow._src.contrib.seq2seq.decoder import Decoder as Decoder
from graphflow._src.contrib.seq2seq.decoder import dynamic_decode as dynamic_decode
from graphflow._src.contrib.seq2seq.helper import CustomHelper as CustomHelper
from graphflow._src.contrib.seq2seq.helper import GreedyEmbeddingHelper as GreedyEmbeddingHelper
from graphflow._src.contrib.seq2seq.helper import Helper as Helper
from graphflow._src.contrib.seq2seq.helper import InferenceHelper as InferenceHelper
from graphflow._src.contrib.seq2seq.helper import SampleEmbeddingHelper as SampleEmbeddingHelper
from graphflow._src.contrib.seq2seq.helper import (
    ScheduledEmbeddingTrainingHelper as ScheduledEmbeddingTrainingHelper,
)
from graphflow._src.contrib.seq2seq.helper import (
    ScheduledOutputTrainingHelper as ScheduledOutputTrainingHelper,
)
from graphflow._src.contrib.seq2seq.helper import TrainingHelper as TrainingHelper
from graphflow._src.contrib.seq2seq.loss import sequence_loss as sequence_loss
from graphflow._src.contrib.seq2seq.monotonic import (
    BahdanauMonotonicAttention as BahdanauMonotonicAttention,
)
from graphflow._src.contrib.seq2seq.monotonic import (
    LuongMonotonicAttention as LuongMonotonicAttention,
)
from graphflow._src.contrib.seq2seq.monotonic import monotonic_attention as monotonic_attention
from graphflow._src.contrib.seq2seq.monotonic import safe_cumprod as safe_cumprod
