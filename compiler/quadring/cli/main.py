"""Parses the command line, and turns errors into short messages."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from io import TextIOWrapper

from quadring.cli.console import complain
from quadring.errors import QuadringError

COMMANDS = ("demo", "inspect", "compile", "run", "compare", "eval", "oasm")
EXAMPLES = """examples:
  quadring demo
  quadring inspect detector.onnx
  quadring compile detector.onnx -o detector.bundle --calibrate photos/
  quadring run detector.bundle street.jpg -o results --on rtl --check
  quadring compare detector.bundle holiday/ --float detector.onnx

`quadring COMMAND --help` has each command's options, and more examples.
"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="quadring",
        description="Compiles ONNX models for the Quadring dies, and runs them.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"quadring {version('quadring')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        # Imported here, where Ctrl-C is caught, because the libraries take a while to load.
        module = import_module(f"quadring.cli.{name}_command")
        command = commands.add_parser(
            name,
            help=module.__doc__,
            description=module.__doc__,
            epilog=module.EXAMPLES,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
        command.set_defaults(execute=module.execute)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    # The matrices are small, and on a busy machine BLAS threads spin for five times as long.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, TextIOWrapper):  # names may hold what the terminal cannot encode
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options = _parser().parse_args(arguments)
        options.execute(options)
    except QuadringError as error:
        complain(str(error))
        return 1
    except BrokenPipeError:
        # The reader has gone, as after `| head`; keep Python quiet when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except MemoryError:
        complain("Out of memory. Use fewer inputs at once, or a smaller --input-shape.")
        return 1
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        advice = "Check the path, its permissions and the free space."
        complain(f"{where}{error.strerror or error}. {advice}")
        return 1
    except KeyboardInterrupt:
        return 130
    except ImportError as error:
        # An extension module that is interrupted as it loads reports a failed import.
        if not isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
            raise
        return 130
    return 0
