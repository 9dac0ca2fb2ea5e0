"""Makes a test of each example in the library's docstrings. Its comments say what runs where."""

import ast
import inspect
import runpy
from pathlib import Path

import quadring_dv
from quadring_dv import Bench, BenchTest, Env, Scoreboard, StreamSink, StreamSource

BENCH = Bench(search=["../../styles/rtl"])
_finder = runpy.run_path(str(Path(__file__).parents[4] / "ci/manual/docstrings.py"))


def _build_usual(env):
    env.source, env.sink = StreamSource("in", env), StreamSink("out", env)
    env.words = Scoreboard("words", env)
    env.source.observe(env.words.expect)
    env.sink.observe(env.words.actual)


def _test_of(name, example):
    rest, _, stimulus = example.partition("# In stimulus:")
    definitions, _, build = rest.partition("# In build_phase:")
    names = {each: getattr(quadring_dv, each) for each in quadring_dv.__all__}

    class ExampleEnv(Env):
        def build_phase(self):
            exec(definitions, names)
            if build:
                exec(build, names | {"self": self})
            else:
                _build_usual(self)

    class Example(BenchTest[ExampleEnv]):
        async def stimulus(self):
            code = compile(stimulus, name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            if inspect.iscoroutine(running := eval(code, names | {"self": self})):
                await running
            await self.drain()
            await self.clock.cycles(1)
            self.check(self.pins.rst_ni, 1, "the design is out of reset")

    Example.__name__ = Example.__qualname__ = f"ExampleOf_{name}"
    return Example


for _name, _example in _finder["examples_of"]("quadring_dv").items():
    globals()[f"ExampleOf_{_name}"] = _test_of(_name, _example)
