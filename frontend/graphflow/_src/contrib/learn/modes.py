"""The modes that a model function is called in."""


class ModeKeys:
    """Whether a model is being trained, evaluated or used for inference."""

    TRAIN = "train"
    EVAL = "eval"
    INFER = "infer"

    @classmethod
    def validate(cls, key: str) -> None:
        """Raise ValueError unless `key` is one of the modes."""
        if key not in (cls.TRAIN, cls.EVAL, cls.INFER):
            raise ValueError(f"A mode is 'train', 'eval' or 'infer', not {key!r}")
