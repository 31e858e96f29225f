from graphflow._src.ops import text as _text
from graphflow._src.ops.text import as_string as as_string
from graphflow._src.ops.text import format as format
from graphflow._src.ops.text import length as length
from graphflow._src.ops.text import lower as lower
from graphflow._src.ops.text import reduce_join as reduce_join
from graphflow._src.ops.text import regex_full_match as regex_full_match
from graphflow._src.ops.text import regex_replace as regex_replace
from graphflow._src.ops.text import split as split
from graphflow._src.ops.text import substr as substr
from graphflow._src.ops.text import upper as upper

join = _text.string_join
strip = _text.string_strip
to_hash_bucket = _text.string_to_hash_bucket
to_hash_bucket_fast = _text.string_to_hash_bucket_fast
to_hash_bucket_strong = _text.string_to_hash_bucket_strong
to_number = _text.string_to_number
