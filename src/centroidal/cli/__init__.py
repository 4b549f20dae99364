"""The `centroidal` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from typing import NoReturn

from centroidal.cli import cluster, predict, quantize, rfm
from centroidal.cli.terminal import tell

_COMMANDS = {"cluster": cluster, "predict": predict, "rfm": rfm, "quantize": quantize}

# What a shell reports for a process ended by SIGINT and by SIGPIPE.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        tell(f"error: {message} (see {self.prog} --help)")
        raise SystemExit(2)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="centroidal", description="Find the clusters in a table.")
    release = f"centroidal {version('centroidal')}"
    parser.add_argument("--version", action="version", version=release)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.SUMMARY, description=module.SUMMARY)
        module.add_arguments(command)
        command.add_argument("--version", action="version", version=release)
        command.set_defaults(run=module.run)
    return parser


@contextmanager
def _interrupts_unmasked() -> Iterator[None]:
    """Raise KeyboardInterrupt after Ctrl-C, even where a C extension made an ImportError of it."""
    usual = signal.getsignal(signal.SIGINT)
    on_main_thread = threading.current_thread() is threading.main_thread()
    if usual is not signal.default_int_handler or not on_main_thread:
        yield
        return
    interrupted = False

    def interrupt(*_: object) -> NoReturn:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if interrupted:
            raise KeyboardInterrupt


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that cannot show a name should still get the results.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _interrupts_unmasked():
            arguments = _parser().parse_args(argv)
            arguments.run(arguments)
            sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes again at exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except OSError as error:
        tell(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        return 1
    except MemoryError as error:
        tell(f"error: not enough memory. {error}")
        return 1
    except ValueError as error:
        tell(f"error: {error}")
        return 1
    return 0
