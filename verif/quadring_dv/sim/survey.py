"""Everything that must be known about a design before it is built."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from quadring.errors import QuadringError
from quadring_dv.results.jobs import Design
from quadring_dv.sim.elaboration import Elaboration, instances_below, ports_of
from quadring_dv.sim.parameters import fitted, refuse_altered, values_of
from quadring_dv.sim.sources import select_sources
from quadring_dv.sim.wrapper import WRAPPER, WRAPPER_FILE, Wrapper, interface_ports
from quadring_dv.tb.bench import Value
from quadring_dv.tb.naming import WRAPPED
from quadring_dv.tb.ports import Direction, Port, Role


class Survey:
    def __init__(self, design: Design) -> None:
        """Raises a `QuadringError` if the sources or the parameters are not what they should be."""
        self.design = design
        self.selected = select_sources(design)
        self.top, self.overrides = design.top, design.parameters
        """What the simulator is given, which differs if the top is wrapped."""
        self.generated: dict[str, str] = {}
        self.values: dict[str, Value] = {}
        self.ports: dict[str, dict[str, Port]] = {"": {}}
        """Those of the top, and of each instance that is probed, by its path."""
        self.instance_values: dict[str, dict[str, Value]] = {}
        self.instance_modules: dict[str, str] = {}
        self.opened: set[tuple[str, str]] = set()
        """The (module, signal) pairs below the top that agents must be able to reach."""
        self.watched: set[tuple[str, str]] = set()
        """Those that they only read, which slows a large design less."""
        self.elaboration = Elaboration(self.selected, design.top)
        if self.elaboration.top is None and design.parameters:  # one of them may lack a default
            self.elaboration = self.elaborate({})
        if self.elaboration.top is not None:
            instance = self._configure()
            if design.has_bench_tests:
                self._find_ports(instance)

    def elaborate(self, texts: Mapping[Path, str]) -> Elaboration:
        """The design as it will be built, with `texts` in place of those files."""
        generated = {Path(name): text for name, text in self.generated.items()}
        return Elaboration(self.selected, self.top, self.overrides, generated | dict(texts))

    def describe(self) -> str:
        """What the simulation and the coverage report need to know, as JSON."""
        declarations = self.selected.declarations
        description = {
            "ports": self.ports,
            "parameters": self.values,
            "instance_parameters": self.instance_values,
            "instance_modules": self.instance_modules,
            "is_wrapped": self.top == WRAPPER,
            "declarations": [
                [d.name, str(d.file), d.first_line, d.last_line] for d in declarations
            ],
        }
        return json.dumps(description)

    def _configure(self) -> Any:
        """Returns the instance of the bench's top."""
        design, bare = self.design, self.elaboration
        if interface_ports(bare.top):
            if design.simulator == "icarus":
                raise QuadringError(
                    f"{design.top} has interface ports, which Icarus does not support. Run it "
                    'under Verilator, or limit its configurations with only="verilator".'
                )
            wrapper = Wrapper(self.selected, bare, design.parameters)
            self.top, self.overrides, wanted = WRAPPER, (), wrapper.own_parameters
            self.generated, self.elaboration = (
                {WRAPPER_FILE.name: wrapper.text},
                wrapper.elaboration,
            )
            instance = self.elaboration.top.body.find(WRAPPED)
        else:
            self.overrides = wanted = fitted(design.top, bare.top, design.parameters)
            self.elaboration = self.elaborate({}) if wanted else bare
            instance = self.elaboration.top
        self.values = values_of(instance)
        refuse_altered(design.top, wanted, self.values, instance)
        return instance

    def _find_ports(self, top: Any) -> None:
        ports = self.ports[""] = ports_of(top)
        if self.top == WRAPPER:
            # An interface's own ports, such as its clock, are driven through the wrapper's.
            outer = {n: p for n, p in ports_of(self.elaboration.top).items() if "." not in n}
            for name, port in list(ports.items()):
                member = name.rpartition(".")[2]
                if "." in name and member in outer and outer[member].direction == Direction.IN:
                    del ports[name]
                    if port.role != Role.DATA and member not in ports:
                        ports[member] = port._replace(direction=Direction.IN)
            self.ports[""] = outer | ports
        probed = {probe.removesuffix(".*") for probe in self.design.probes}
        for instance in instances_below(self.elaboration.top):
            path = instance.hierarchicalPath.removeprefix(f"{top.hierarchicalPath}.")
            if instance.isInterface:
                self.opened.add((instance.definition.name, "*"))
            elif instance is not top and (path in probed or "*" in probed):
                self.ports[path] = ports_of(instance)
                self.instance_values[path] = values_of(instance)
                module = self.instance_modules[path] = instance.definition.name
                reachable = self.watched if self.design.system else self.opened
                reachable.update((module, port) for port in self.ports[path])
