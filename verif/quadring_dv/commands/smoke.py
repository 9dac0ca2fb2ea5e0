"""Plans the quick regression: a small bench from most parts of the design, and one network."""

from dataclasses import replace

from quadring_dv.runner.executors import Resources
from quadring_dv.runner.plan import Plan, make_plan
from quadring_dv.runner.suites import Selection

_NETWORK_BENCH, _NETWORK_TEST = "quadring_ring", "ExampleNetwork"
_MODULE_BENCHES = (
    *("d2d_async_fifo", "dvp_capture", "oasm_alu"),
    *("per_channel_requant", "sram_read_stream", "stream_fifo"),
)


def plan_smoke(selection: Selection, resources: Resources) -> Plan:
    network = make_plan(replace(selection, duts=[_NETWORK_BENCH], tests=[_NETWORK_TEST]), resources)
    modules = make_plan(replace(selection, duts=_MODULE_BENCHES), resources)
    return Plan([*network.entries, *modules.entries], {**network.whole_runs, **modules.whole_runs})
