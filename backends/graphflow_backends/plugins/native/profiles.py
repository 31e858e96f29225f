"""What is known of each kind of CPU: its registers, and the numbers that code is tuned with.

The numbers were measured on AMD's Zen 3 (AVX2) and Zen 5 (AVX-512). SSE and NEON take the defaults.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from graphflow_backends.fused.kernels import Expr
from graphflow_backends.fused.tuning import LoopTuning
from graphflow_format.ir.terms import Sizes

_EXPRESSION_COSTS = {
    **dict.fromkeys(["div", "sqrt"], 3),
    **dict.fromkeys(["exp", "expm1", "tanh", "sinh", "cosh", "floor_div", "floor_mod"], 8),
    **dict.fromkeys(["log", "log1p", "erf", "sin", "cos", "tan", "asin", "acos", "atan"], 12),
    **dict.fromkeys(["asinh", "acosh", "atanh", "atan2", "erfc"], 20),
    **dict.fromkeys(["pow", "lgamma", "polygamma"], 40),
}
CACHE_LINE = 64


@dataclass(frozen=True, eq=False)
class Profile:
    vector_bytes: int
    registers: int
    loops: LoopTuning = field(default_factory=LoopTuning)

    # Costs on one core, in nanoseconds: of a simple expression for one vector, of the others as
    # multiples of that, of one block of random bits, of a scan's step, and of sorting one element.
    expression_time: float = 0.6
    expression_costs: Mapping[str, int] = field(default_factory=_EXPRESSION_COSTS.copy)
    philox_block_time: float = 2
    scan_step_time: float = 1
    sorted_element_time: float = 10
    flops_per_nanosecond: float = 150

    # Threads. Less work than the shortest task is not worth telling another core about. More than
    # the longest is cut up further, so that a core that falls behind holds nobody up.
    shortest_task_time: int = 1_000
    longest_task_time: int = 200_000
    most_tasks_per_thread: int = 4
    # A run of kernels that touches more elements lets other Python threads run meanwhile.
    most_elements_under_gil: int = 1 << 16

    # Loops. In a light one, each vector costs no more simple expressions than this.
    light_loop_cost: int = 8
    # From this many elements on, a light reduction keeps several sums under way.
    several_sums_from: int = 1 << 14
    sums_per_reduction: int = 4
    # The share of a row's lanes that may be idle.
    idle_share: float = 1 / 8
    has_fast_masked_stores: bool = False
    # Threads do not share fewer elements of a row than this each.
    shortest_shared_row: int = 512
    fetched_ahead_from_rows: int = 64
    # A reduction of this many elements is made in two stages. A part is walked once for each vector
    # of the result, so it is to fit the L1 cache, and it has enough terms for a short second stage.
    two_stage_reduction_from: int = 1 << 19
    reduction_part_elements: int = 1 << 13
    reduction_part_terms: int = 32
    # Threads have enough to share in this many rows of results, and so few columns need no parts.
    one_stage_from_rows: int = 16
    one_stage_up_to_columns: int = 64
    # This many rows are taken several at a time, if they leave too many lanes idle.
    joined_rows_from: int = 256

    # Products. With fewer sums than this under way, the multipliers wait for each other's results.
    sums_in_flight: int = 8
    # A tile's most vectors across, and its most rows.
    widest_tile: int = 4
    tallest_tile: int = 14
    # A generic tile's most rows, from one vector across on. LLVM spills the sums of taller ones.
    generic_tile_heights: Sizes = (8, 8, 7, 6)
    # What loading a vector of the right factor adds to a tile's step, where a multiplication is 1.
    column_cost: float = 0.4
    # A larger left factor is prefetched.
    l2_bytes: int = 1 << 19
    # The depth is taken in blocks whose part of a panel of the right factor stays in the L2 cache.
    panel_bytes: int = 1 << 17
    # Rows this many bytes apart crowd into few cache sets, so a panel is packed if it serves this
    # many tiles.
    packed_from_stride: int = 1024
    packed_from_tiles: int = 4
    # A left factor that is walked down its columns is transposed first if it is this deep and wide,
    # and serves this many columns.
    transposed_from_size: int = 64
    transposed_from_columns: int = 128
    # A product this deep, with a small result, is summed in parts, of about the second depth.
    parted_from_depth: int = 512
    part_depth: int = 1 << 12
    # Storing an element of a patch and adding it into an image takes as long as this many products.
    products_per_addition: int = 40

    # A product this shallow, whose right factor stays in the L1 cache, gets code of its own. That
    # has an epilogue in line if it costs no more than so many simple expressions.
    shallow_depth: int = 256
    l1_bytes: int = 1 << 15
    inlined_epilogue_cost: int = 12

    # Generic products. Below these, code that is written for the product's own shape is faster.
    generic_from_rows: int = 64
    generic_from_multiplications: int = 1 << 24
    # The panels of a block stay in the L2 cache, and a tile's rows of the left factor in the L1.
    generic_block_bytes: int = 1 << 18
    generic_group_bytes: int = 1 << 9
    generic_block_depth: int = 1 << 10
    # Each task packs for itself, which takes as long as multiplying a few rows.
    generic_task_rows: int = 256
    # From here on a product reads weights that were packed beforehand.
    packed_from_multiplications: int = 1 << 17
    # A right factor that is read once is read where it is, this many rows at a time.
    streamed_block_depth: int = 16
    # For so few rows of the result, it is summed in parts of at least this depth, and so many.
    streamed_rows: int = 4
    streamed_part_depth: int = 64
    most_streamed_parts: int = 8

    # An image of this size is computed straight into the padding that a convolution puts around it.
    framed_from_size: int = 1 << 13

    # Winograd's algorithm. In nanoseconds on one core: to read one weight from memory, and to
    # transform one vector for one point.
    weight_time: float = 0.3
    transformed_vector_time: float = 1.8
    winograd_from_multiplications: int = 1 << 21
    fewest_tiles_in_block: int = 30

    # Up to this size, scratch memory is laid out for the cores' caches and not to save room.
    roomy_scratch_bytes: int = 1 << 24
    # Chains of kernels are run block by block, if what one hands the next then fits a faster cache.
    cache_shares: tuple[int, ...] = (1 << 18, 1 << 21, 1 << 23)
    # A network whose weights take no more runs as one chain, in blocks whose activations do not.
    network_bytes: int = 1 << 20

    def vector_cost(self, expressions: Iterable[Expr]) -> int:
        return sum(self.expression_costs.get(x.op, 1) for x in expressions)


AVX512 = Profile(
    vector_bytes=64, registers=32, has_fast_masked_stores=True, generic_block_bytes=1 << 19
)
AVX2 = Profile(
    vector_bytes=32,
    registers=16,
    generic_tile_heights=(8, 6, 4, 2),
    flops_per_nanosecond=100,
    column_cost=0.9,
    generic_from_multiplications=1 << 20,
    streamed_block_depth=8,
    shortest_task_time=2_000,
)
SSE = Profile(vector_bytes=16, registers=16, generic_tile_heights=AVX2.generic_tile_heights)
NEON = Profile(vector_bytes=16, registers=32)


class Saving(NamedTuple):
    """How many nanoseconds native takes less than numpy for one term, as measured with AVX2.

    These serve every architecture, since they are needed before LLVM is there to tell which it is.
    """

    call: float = 500
    element: float = 0.35


SAVINGS = {
    name: saving
    for names, saving in {
        "exp log sin cos": Saving(element=1.2),
        "tanh floor_div": Saving(element=2.5),
        "cumsum cumprod": Saving(1500, 3),
        "transpose": Saving(element=0.7),
        "take select": Saving(element=0.8),
        "expm1 log1p tan asin acos atan pow floor_mod": Saving(element=9),
        "sinh cosh asinh acosh atanh atan2": Saving(element=20),
        "erf erfc lgamma polygamma": Saving(5e3, 5),
        "argsort": Saving(1e3, 40),
        "top_k": Saving(20e3, 5),
        "scatter_add scatter_mul scatter_min scatter_max": Saving(5e3, 3),
        "philox": Saving(65e3, 6),
        "sparse_dot partial_sparse_dot": Saving(40e3),
        # For each cell of each window.
        "max_pool sum_pool": Saving(20e3, 0.5),
        "max_pool_grad sum_pool_grad": Saving(40e3, 1.5),
    }.items()
    for name in names.split()
}
# numpy has no vector loops for float16, and starts a loop for each row of a reduction.
SAVED_ON_FLOAT16, SAVED_ON_A_ROW = 6, 30
