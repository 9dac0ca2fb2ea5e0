"""Runs frames again with probes in the dies, after the RTL has got one wrong or has stuck."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from quadring.bundle import Bundle
from quadring.run.camera import CameraSettings
from quadring.run.diagnosis import Difference, Follower, explain_hang
from quadring.run.driver import DEFAULT_PORT, patience_for
from quadring.run.harness import probed_program
from quadring.run.rtl import RtlError, RtlMachine
from quadring.run.sensor import SensorFrame
from quadring.spec.external import ExternalPort

_NOT_AGAIN = "It did not recur with probes in the dies, so it may depend on their first state."
_LEAD_CYCLES = 200  # a UOP fetches its constants before it issues
_MOST_CYCLES = 20_000


@dataclass(frozen=True)
class Finding:
    lines: tuple[str, ...]
    cycles: range | None = None  # worth seeing as waves


class RtlMismatch(RtlError):
    """The RTL differs from the machine model. The message says where it first does."""

    def __init__(self, headline: str, finding: Finding) -> None:
        super().__init__("\n".join([headline, *finding.lines]))
        self.cycles = finding.cycles


class _Found(Exception):
    def __init__(self, difference: Difference) -> None:
        self.difference = difference


def trace(
    bundle: Bundle,
    sent: Iterable[bytes | SensorFrame],
    streamed: Iterable[bytes],
    camera: CameraSettings | None,
    status: Callable[[str], None],
    link_errors: float = 0.0,
    port: ExternalPort = DEFAULT_PORT,
) -> Finding:
    """`sent` goes to the RTL, and `streamed` is the same frames as the input stream has them."""
    follower = Follower(bundle.with_camera() if camera else bundle, streamed)
    program = probed_program(
        bundle.machine, lambda: status("Building the RTL with probes (once)"), noisy=link_errors > 0
    )
    with RtlMachine(program, link_errors=link_errors, port=port) as rtl:

        def follow(cycle: int) -> None:
            status(f"Tracing, cycle {cycle:,}")
            if difference := follower.follow(rtl.events()):
                raise _Found(difference)

        rtl.start(bundle, camera)
        frames = 1
        try:
            for result in rtl.run(sent, patience_for(bundle, port), follow):
                if result.aborted:
                    break
                if difference := follower.check_result(result.data):
                    raise _Found(difference)
                frames += 1
            else:
                return Finding((_NOT_AGAIN,))
        except _Found as found:
            first, last = found.difference.first_cycle, found.difference.last_cycle
            return Finding((found.difference.text,), _around(first, last))
        except RtlError:  # it gave no result
            pass
    lines = (
        "Every write was right until the dies stopped.",
        *explain_hang(follower.program, frames),
    )
    return Finding(lines, _around(follower.cycle - 4 * _LEAD_CYCLES, follower.cycle))


def _around(first: int, last: int) -> range:
    start = max(first - _LEAD_CYCLES, 0)
    return range(start, min(last + _LEAD_CYCLES, start + _MOST_CYCLES))
