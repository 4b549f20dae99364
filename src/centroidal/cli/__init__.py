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

from centroidal.cli import cluster, compare, compile, name, predict, quantize, rfm
from centroidal.cli.terminal import tell
from centroidal.runtime.wording import on_command_line

_COMMANDS = {
    "cluster": cluster,
    "predict": predict,
    "name": name,
    "compare": compare,
    "rfm": rfm,
    "quantize": quantize,
    "compile": compile,
}

_STOPPING = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP")]
# A shell reports a process ended by a signal as this plus its number.
_SIGNALLED = 128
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
    for title, module in _COMMANDS.items():
        command = commands.add_parser(title, help=module.SUMMARY, description=module.SUMMARY)
        module.add_arguments(command)
        command.add_argument("--version", action="version", version=release)
        command.set_defaults(run=module.run)
    return parser


@contextmanager
def _stopping_tidily() -> Iterator[None]:
    """Unwind on Ctrl-C, `kill` or a hang-up, so that scratch and partial files are removed.

    It ends in a KeyboardInterrupt with the signal's number, even where a C extension made an
    ImportError of the first.
    """
    received: list[int] = []

    def interrupt(number: int, _: object) -> NoReturn:
        received.append(number)
        raise KeyboardInterrupt

    on_main_thread = threading.current_thread() is threading.main_thread()
    # A signal that is ignored, as under nohup, stays so.
    usual = {
        number: signal.signal(number, interrupt)
        for number in _STOPPING
        if on_main_thread
        and signal.getsignal(number) in (signal.default_int_handler, signal.SIG_DFL)
    }
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
        if received:
            raise KeyboardInterrupt(received[0])


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that cannot show a name should still get the results.
        sys.stdout.reconfigure(errors="backslashreplace")
    spelling = on_command_line.set(True)
    try:
        with _stopping_tidily():
            arguments = _parser().parse_args(argv)
            arguments.run(arguments)
            sys.stdout.flush()
    except KeyboardInterrupt as stop:
        return _SIGNALLED + int(stop.args[0] if stop.args else signal.SIGINT)
    except BrokenPipeError:
        # Python flushes again at exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        tell(f"error: {where}{error.strerror or error}")
        return 1
    except MemoryError as error:
        tell(f"error: not enough memory. {error}")
        return 1
    except ValueError as error:
        tell(f"error: {error}")
        return 1
    finally:
        on_command_line.reset(spelling)
    return 0
