"""Random legal programs for the dies, written without ONNX or the compiler, and their coverage."""

from quadring_dv.programs.coverage import ProgramCoverage
from quadring_dv.programs.extremes import beyond_the_compiler
from quadring_dv.programs.generator import RandomProgram, random_program

__all__ = ["ProgramCoverage", "RandomProgram", "beyond_the_compiler", "random_program"]
