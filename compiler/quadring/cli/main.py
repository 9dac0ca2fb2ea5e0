"""Parses the command line, and turns errors into short messages."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version

from quadring.cli import compile_command, eval_command, inspect_command, oasm_command, run_command
from quadring.errors import QuadringError

COMMANDS = {
    "inspect": inspect_command,
    "compile": compile_command,
    "run": run_command,
    "eval": eval_command,
    "oasm": oasm_command,
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="quadring", description="Compiles ONNX models for the Quadring dies, and runs them."
    )
    parser.add_argument("--version", action="version", version=f"quadring {version('quadring')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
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
    options = _parser().parse_args(arguments)
    try:
        options.execute(options)
    except QuadringError as error:
        print(f"quadring: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        advice = "Check the path, its permissions and the free space."
        print(f"quadring: {where}{error.strerror or error}. {advice}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
