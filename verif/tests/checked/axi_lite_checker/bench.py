"""Drives the checker's own ports. Each test but `Legal` and `Excused` breaks one rule."""

from ..scripts import script

ADDRESS = {"awvalid": 1, "awready": 1}
DATA = {"wvalid": 1, "wready": 1}
READ = {"arvalid": 1, "arready": 1}
ANSWER = {"bvalid": 1, "bready": 1}


Legal = script(
    DATA | READ | {"wdata": "X"},
    {"awvalid": 1, "awaddr": 4, "rvalid": 1, "rdata": 9},
    ADDRESS | {"awaddr": 4, "rvalid": 1, "rready": 1, "rdata": 9},
    ANSWER | {"bresp": 2},
)
Excused = script({"awvalid": 1}, {"excused": 1})
DropsAw = script({"awvalid": 1})
DropsB = script(ADDRESS | DATA, {"bvalid": 1})
ChangesW = script({"wvalid": 1}, DATA | {"wstrb": 1})
ChangesAr = script({"arvalid": 1}, READ | {"araddr": 4})
ChangesR = script(READ, {"rvalid": 1}, {"rvalid": 1, "rready": 1, "rdata": 1})
AnswersWithoutData = script(ADDRESS, ANSWER)
AnswersWithoutAddress = script(DATA, ANSWER)
AnswersReadAtOnce = script(READ | {"rvalid": 1, "rready": 1})
AnswersWriteAtOnce = script(ADDRESS | DATA | ANSWER)
AnswersWriteExclusively = script(ADDRESS | DATA, ANSWER | {"bresp": 1})
AnswersReadExclusively = script(READ, {"rvalid": 1, "rready": 1, "rresp": 1})
UnknownValid = script({"arvalid": "X"})
UnknownReady = script({"arvalid": 1, "arready": "X"}, READ)
UnknownPayload = script(READ | {"araddr": "X"})
