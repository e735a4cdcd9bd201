"""The `permlearn` command. Nothing slow is imported before `main` can catch Ctrl-C."""

import gc
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from permlearn._cli.messages import complain
from permlearn._utils.spelling import as_flags

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with _leaving_at_once_on_ctrl_c(), _not_collecting(is_own_process=arguments is None):
            options = import_module("permlearn._cli.arguments").build_parser().parse_args(arguments)
            command = import_module(f"permlearn._cli.{options.command}")
        with warnings.catch_warnings(record=True) as caught, as_flags():
            warnings.simplefilter("default", UserWarning)
            command.run(options)
            sys.stdout.flush()
    except BrokenPipeError:
        # The other end of the pipe, such as `head`, has closed it. Redirect the output, so that
        # Python's final flush does not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, ImportError, MemoryError) as error:
        complain("error", str(error) or "out of memory")
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        complain("warning", message)
    return 0


@contextmanager
def _not_collecting(is_own_process: bool) -> Iterator[None]:
    """Imports make many objects that all stay, so the garbage collector need never visit them."""
    if not is_own_process:
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def _leaving_at_once_on_ctrl_c() -> Iterator[None]:
    """Libraries that are loading may swallow a KeyboardInterrupt, or turn it into another error."""
    is_main = threading.current_thread() is threading.main_thread()
    if not (is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler):
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: os._exit(_INTERRUPTED))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
