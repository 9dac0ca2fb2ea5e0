"""The timing compiler: from a morphism to each die's calls, in five passes."""

import sys
from typing import Literal, overload

from quadring.timing.calls import OasmCall
from quadring.timing.events import DieEvents
from quadring.timing.morphism import Morphism
from quadring.timing.passes.analyse import analyse
from quadring.timing.passes.extract import extract
from quadring.timing.passes.generate import generate
from quadring.timing.passes.place import place
from quadring.timing.passes.validate import validate

DieCalls = dict[int, list[OasmCall]]


@overload
def compile_to_oasm_calls(
    morphism: Morphism, verbose: bool = ..., return_events: Literal[False] = ...
) -> DieCalls: ...


@overload
def compile_to_oasm_calls(
    morphism: Morphism, verbose: bool = ..., *, return_events: Literal[True]
) -> DieEvents: ...


def compile_to_oasm_calls(
    morphism: Morphism, verbose: bool = False, return_events: bool = False
) -> DieCalls | DieEvents:
    """Compiles a morphism into the calls of each die that it uses.

    Args:
        morphism: What to compile.
        verbose: Prints what each pass has decided, on standard error.
        return_events: Returns each die's placed events instead of its calls.

    Example:
        ```python
        calls = compile_to_oasm_calls(ttl_init(pin(0, 0)) >> pulse(pin(0, 0), 100))
        program = words_of(calls[0])
        ```
    """

    def show(title: str, details: str = "") -> None:
        if verbose:
            print(title, file=sys.stderr)
            for event in (event for die in events.values() for event in die if details):
                print(f"  {event}: {details.format(**vars(event))}", file=sys.stderr)

    events = extract(morphism)
    show("1. Extract and merge", "{call}")
    epochs = analyse(events, morphism.duration)
    show("2. Costs and timing epochs", "{cost} cycles, epoch {epoch}, offset {offset}")
    place(epochs)
    show("3. Place", "offset {offset}, first word at {start}")
    validate(epochs)
    show("4. Validate: no violation")
    calls = generate(epochs)
    lines = [f"  die {die}: {call}" for die, each in calls.items() for call in each]
    show("\n".join(["5. Generate", *lines]))
    return events if return_events else calls
