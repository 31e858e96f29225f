from graphflow._src.ops.audio import decode_wav as decode_wav
from graphflow._src.ops.audio import encode_wav as encode_wav
