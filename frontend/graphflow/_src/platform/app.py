"""tf.app"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from absl.flags import Error as FlagError

from graphflow._src.platform import flags

_HELP = ("h", "help", "helpshort", "helpfull")


def run(
    main: Callable[[list[str]], str | int | None] | None = None, argv: Sequence[str] | None = None
) -> NoReturn:
    """Parse the flags, call `main` with the other arguments, and exit with its result."""
    # absl.app is not used: it claims names such as --verbosity that older programs define.
    script, arguments = sys.modules["__main__"], sys.argv if argv is None else argv
    asked = {x.lstrip("-") for x in arguments[1:] if x.startswith("-")}
    if any(name in asked and name not in flags.FLAGS for name in _HELP):
        print(script.__doc__ or f"Usage: {arguments[0]} [flags]", flags.FLAGS, sep="\n")
        sys.exit(0)
    try:
        others = flags.FLAGS(arguments, known_only=True)
    except FlagError as error:
        sys.exit(f"Flags parsing error: {error}\nPass --help to see the flags.")
    sys.exit((main or script.main)(others))
