"""tf.bitwise"""

from graphflow._src.ops.elementwise import binary, unary

bitwise_and, bitwise_or, bitwise_xor = map(binary, ["BitwiseAnd", "BitwiseOr", "BitwiseXor"])
left_shift, right_shift = map(binary, ["LeftShift", "RightShift"])
invert = unary("Invert")
