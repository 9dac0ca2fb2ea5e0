"""The timing compiler's output: calls, each of which assembles to a few straight-line words."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from quadring.spec.oasm import SHORTEST_TIMER, Wake
from quadring.timing.assembler import assemble

_LONGEST_WAIT = 1 << 32
_BYTE_MAX = 127


def _nibble(mask: int, value: int) -> tuple[str, str] | None:
    """Both as X.P at one position, if the mask is that narrow."""
    for position in range(16):
        if mask >> 2 * position < 16 and not mask % (1 << 2 * position):
            return (
                f"{mask >> 2 * position:X}.{position:X}",
                f"{value >> 2 * position:X}.{position:X}",
            )
    return None


def _masked(csr: str, mask: int, value: int) -> list[str]:
    """All the bits change in one cycle, that of the last word."""
    if nibbles := _nibble(mask, value & mask):
        return [f"AMK - {csr} {' '.join(nibbles)}"]

    def constant(register: str, number: int) -> list[str]:
        high = [f"GHI - {register} {number}"] if number >> 19 else []
        return [f"GLO - {register} {number}", *high]

    lines, source = constant("$F0", mask), "$01" if value & mask else "$00"
    if value & mask not in (0, mask):
        lines, source = lines + constant("$F1", value), "$F1"
    # RTMQ needs an idle cycle between a register's write and its read.
    return [*lines, "NOP -", f"AMK - {csr} $F0 {source}"]


def _hold_for(source: Wake) -> str:
    return f"CLO H RSM {1 << source}"


def _wait(cycles: int) -> list[str]:
    if cycles <= SHORTEST_TIMER:
        return ["NOP -"] * cycles
    if cycles > _LONGEST_WAIT:
        return _wait(_LONGEST_WAIT) + _wait(cycles - _LONGEST_WAIT)
    # CHI takes a cycle before the countdown starts.
    return [f"CHI - TIM {cycles - 1}", f"CLO - TIM {cycles - 1}", _hold_for(Wake.TIMER)]


def _raise(count: str) -> Callable[[int], list[str]]:
    return lambda uops: [
        f"AMK - {count} 3.0 {min(n, _BYTE_MAX)}" for n in range(uops, 0, -_BYTE_MAX)
    ]


def _await_issue(uops: int) -> list[str]:
    return [*_raise("AWAIT")(uops), _hold_for(Wake.ISSUED)] if uops else []


def _timeout(cycles: int) -> list[str]:
    return [f"CHI - TIMEOUT {cycles}", f"CLO - TIMEOUT {cycles}"]


def _trigger_slaves(dies: int, code: int, timeout: int) -> list[str]:
    return [*_timeout(timeout), f"CLO - SLAVES {dies}", _hold_for(Wake.ARMED), f"CLO - TRIG {code}"]


def _wait_master(code: int, timeout: int) -> list[str]:
    match = ["SFS - SCP CDM", f"CHI - SCP {1 << 31}", f"CLO - SCP {code}"]
    return [*_timeout(timeout), *match, _hold_for(Wake.TRIGGER)]


_FUNCTIONS: dict[str, Callable[..., list[str]]] = {
    "wait": _wait,
    "ttl_config": lambda mask, levels: [
        *_masked("TTL", mask, levels),
        "SFS - DIO DIR",
        *_masked("DIO", mask, 0),
    ],
    "ttl_set": lambda mask, levels: _masked("TTL", mask, levels),
    "engine_init": lambda mask, _: [f"CLO - INIT {mask}"],
    "engine_switch": lambda mask, levels: _masked("ENABLE", mask, levels),
    "engine_gap": lambda queue, cycles: [f"SFS - GAP &{queue:02X}", f"CLO - GAP {cycles}"],
    "load": _raise("LOAD"),
    "play": _raise("PLAY"),
    "deadline": _raise("DUE"),
    "fetch": _raise("FETCH"),
    "fetched": lambda counts_miss, pending=0: [f"CLO - PENDING {pending}"] if counts_miss else [],
    "black_box": lambda cycles: [],
    "await_issue": _await_issue,
    "trigger_slaves": _trigger_slaves,
    "wait_master": _wait_master,
}


class OasmCall(NamedTuple):
    """One step of a die's program, as a function's name and arguments. `words` assembles it."""

    function: str
    args: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.function}({', '.join(map(str, self.args))})"

    @property
    def words(self) -> tuple[int, ...]:
        return _assembled(self)


@lru_cache(maxsize=4096)
def _assembled(call: OasmCall) -> tuple[int, ...]:
    return tuple(assemble("\n".join(_FUNCTIONS[call.function](*call.args))))


def words_of(calls: Iterable[OasmCall], loop: bool = False) -> list[int]:
    """Assembles a die's `calls` into a program, which starts again if `loop`, and else holds."""
    ending = assemble("CLO P PTR 0" if loop else "CLO H RSM 0")
    return [*(word for call in calls for word in call.words), *ending]
