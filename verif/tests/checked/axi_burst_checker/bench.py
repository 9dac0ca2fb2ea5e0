"""Drives the checker's own ports. Each test but `Legal` breaks one rule."""

from ..scripts import script


def beat(channel, **fields):
    return {channel + name: value for name, value in {"valid": 1, "ready": 1, **fields}.items()}


def request(channel, **fields):
    return beat(channel, **{"size": 2, "burst": 1, **fields})


Legal = script(
    beat("w") | request("ar", id=1, len=1, addr=4088),
    beat("w", last=1) | request("ar", id=2, len=1, burst=2, lock=1),
    request("aw", id=3, len=1) | beat("r", id=2, resp=1),
    beat("b", id=3) | beat("r", id=1),
    beat("r", id=1, last=1),
    beat("r", id=2, last=1, resp=1),
    request("aw", size=1, addr=3, len=1) | beat("w", strb=8),
    beat("w", strb=3, last=1),
    request("aw", size=0, addr=1, len=1, burst=2) | beat("w", strb=2),
    beat("w", strb=1, last=1),
)
ReservedCache = script(request("aw", cache=4))
UnalignedExclusive = script(request("ar", lock=1, len=1, addr=4))
StrobesTooMuch = script(request("aw", size=0, addr=1) | beat("w", last=1, strb=3))
ReservedBurst = script(request("ar", burst=3))
TooWide = script(request("aw", size=3))
LongFixedBurst = script(request("ar", burst=0, len=16))
WrapsThreeBeats = script(request("ar", burst=2, len=2))
WrapsUnaligned = script(request("ar", burst=2, len=1, addr=2))
Crosses4KiB = script(request("aw", addr=4092, len=1))
EarlyWlast = script(beat("w", last=1), request("aw", len=1))
MissingWlast = script(request("aw") | beat("w"))
EarlyRlast = script(request("ar", len=1), beat("r", last=1))
AnswersBeforeWlast = script(request("aw", len=1) | beat("w"), beat("b"))
AnswersAnotherWrite = script(request("aw") | beat("w", last=1), beat("b", id=1))
AnswersAnotherRead = script(request("ar"), beat("r", id=1, last=1))
ExclusiveWriteAnswer = script(request("aw") | beat("w", last=1), beat("b", resp=1))
ExclusiveReadAnswer = script(request("ar"), beat("r", last=1, resp=1))
