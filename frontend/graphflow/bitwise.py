"""tf.bitwise"""

from graphflow.ops.elementwise import binary, unary

__all__ = [
    "bitwise_and", "bitwise_or", "bitwise_xor", "invert", "left_shift", "right_shift",
]  # fmt: skip

bitwise_and, bitwise_or, bitwise_xor = map(binary, ["BitwiseAnd", "BitwiseOr", "BitwiseXor"])
left_shift, right_shift = map(binary, ["LeftShift", "RightShift"])
invert = unary("Invert")
