"""tf.strings"""

from graphflow.ops.text import (
    as_string,
    length,
    lower,
    reduce_join,
    regex_full_match,
    regex_replace,
    split,
    substr,
    upper,
)
from graphflow.ops.text import string_join as join
from graphflow.ops.text import string_strip as strip
from graphflow.ops.text import string_to_hash_bucket_fast as to_hash_bucket_fast
from graphflow.ops.text import string_to_number as to_number
