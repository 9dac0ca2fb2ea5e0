import pytest

from quadring.spec.link import Packet, Route, journey, packets_of, seal_header, seal_trailer
from quadring.spec.packet import HEADER, PACKET_WORDS, FlitKind
from quadring.spec.uop import SIGNAL

SIGNAL_FIELDS = {"enable": 1, "counter": 9, "step": 3}


def test_a_journey_ends_at_the_farthest_die_and_changes_channel_at_the_dateline():
    stops = [(die, route.hops, route.vc) for die, route in journey(4, 2, 0b1010)]
    assert stops == [(3, 3, 0), (0, 2, 1), (1, 1, 1)]


@pytest.mark.parametrize(("ring", "source", "dies"), [(4, 1, 0), (4, 1, 0b0110), (2, 0, 0b0100)])
def test_impossible_destinations_are_refused(ring, source, dies):
    with pytest.raises(ValueError, match="cannot send"):
        list(journey(ring, source, dies))


def test_each_group_is_cut_apart_and_only_the_last_packet_signals():
    words = PACKET_WORDS + 5
    message = {"dies": 0b10, "groups": 2, "words": words, "signal": SIGNAL_FIELDS}
    packets = packets_of(message, range(2 * words), ring=2, source=0)
    assert [(p.group, p.offset, len(p.payload)) for p in packets] == [
        (0, 0, PACKET_WORDS),
        (0, PACKET_WORDS, 5),
        (1, 0, PACKET_WORDS),
        (1, PACKET_WORDS, 5),
    ]
    assert [word for p in packets for word in p.payload] == list(range(2 * words))
    assert [p.signal for p in packets] == [0, 0, 0, SIGNAL.pack(**SIGNAL_FIELDS)]


def test_the_largest_packet_is_at_least_nine_tenths_payload():
    flits = Packet(Route(0, 0b10, 1, 0), payload=(0,) * PACKET_WORDS).flits()
    assert sum(flit["kind"] == FlitKind.PAYLOAD for flit in flits) >= 0.9 * len(flits)


def test_the_trailer_catches_the_double_error_that_the_header_misses():
    packet = Packet(Route(0, 0b10, 1, 0))
    damaged = [
        packet.header ^ 1 << first ^ 1 << second
        for first in range(HEADER.width)
        for second in range(first)
    ]
    (missed,) = [header for header in damaged if seal_header(header) == header]
    assert seal_trailer(missed, packet.trailer) != packet.trailer


@pytest.mark.parametrize(
    ("row", "offset", "ring_offset"), [(0, 0, 20), (0, 26, 16), (0, 27, None), (9, 7, None)]
)
def test_a_write_wraps_in_the_ring_and_stays_in_the_frame(row, offset, ring_offset):
    shape = {"owner": 0, "groups": 1, "height": 10, "row_words": 10}
    cursor = {"valid": 1, "base": 100, "plane_words": 30, "offset": 20, "shape": shape}
    job = Packet(Route(0, 0b10, 1, 0), row=row, offset=offset, payload=(0,) * 4).write_job(cursor)
    assert (job and job["offset"]) == ring_offset
