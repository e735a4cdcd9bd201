"""The `permlearn` command."""

import io
import os
import sys
import warnings
from collections.abc import Sequence

from permlearn._cli.arguments import build_parser
from permlearn._cli.terminal import complain


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    options = build_parser().parse_args(arguments)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("default", UserWarning)
            options.run(options)
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has what it wants. This keeps the final flush quiet.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, ImportError, MemoryError) as error:
        complain("error", str(error) or "out of memory")
        return 1
    except KeyboardInterrupt:
        return 130
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        complain("warning", message)
    return 0
