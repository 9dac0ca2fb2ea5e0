"""What `import quadring` offers. The commands are a thin layer on it."""

from quadring.api.compiling import compile
from quadring.api.model import CompiledModel, load
from quadring.compare.result import Comparison
from quadring.quantize.inputs import Input
from quadring.run.results import Frame, Run
from quadring.timing.release import Sequences

__all__ = ["Comparison", "CompiledModel", "Frame", "Input", "Run", "Sequences", "compile", "load"]
