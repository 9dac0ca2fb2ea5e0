"""Lets UVM's factory and ConfigDB reach components that a bench constructs in one line."""

from collections.abc import Iterable
from typing import Any, Self

from pyuvm import ConfigDB, uvm_active_passive_enum, uvm_component, uvm_factory

from quadring_dv.tb.context import context

AGENT_OPTIONS = "agent_options"


class Overridable(uvm_component):
    """Constructing one asks the factory, as `create` does. An override must be a subclass."""

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        # A subclass may take its name and its parent in any place, or make them up.
        given = (*arguments, options.get("name"), options.get("parent"))
        name = next((each for each in given if isinstance(each, str)), "")
        parent = next((each for each in given if isinstance(each, uvm_component)), None)
        own = cls.component_name(name, options.get("lane"))
        path = own if parent is None else f"{parent.get_full_name()}.{own}"
        chosen = uvm_factory().find_override_by_type(cls, path)
        if not issubclass(chosen, cls):
            raise TypeError(f"{chosen.__name__} overrides {cls.__name__}, so it must subclass it")
        return super().__new__(chosen)

    @classmethod
    def component_name(cls, name: str, lane: int | None = None) -> str:
        """Its name in the hierarchy, in which a dot would mean a level."""
        return name.replace(".", "_") + ("" if lane is None else str(lane))


def agent_options(agent: uvm_component, known: Iterable[str]) -> dict[str, Any]:
    """What a test has set for this agent in ConfigDB. It overrules the bench's arguments."""
    options = dict(ConfigDB().get(agent, "", AGENT_OPTIONS, {}))
    if unknown := options.keys() - ({*known} - {"lane"}):
        raise TypeError(f"{AGENT_OPTIONS} cannot set {min(unknown)} on {agent.get_full_name()}")
    return options


def is_set_passive(agent: uvm_component) -> bool:
    return ConfigDB().get(agent, "", "is_active", None) == uvm_active_passive_enum.UVM_PASSIVE


def watching_env(component: uvm_component | None) -> uvm_component | None:
    """The nearest enclosing environment that watches an instance."""
    while component is not None and "_watched_instance" not in vars(component):
        component = component.get_parent()
    return component


def watched_instance(component: uvm_component | None) -> str:
    """The path of the instance that the nearest enclosing environment watches, or nothing."""
    env = watching_env(component)
    return "" if env is None else vars(env)["_watched_instance"]


def path_below(component: uvm_component, path: str) -> str:
    """A path that starts at the component's instance, as one that starts at the top."""
    return ".".join(filter(None, (watched_instance(component), path)))


def watcher_prefix(component: uvm_component | None) -> str:
    """What a failure starts with, to name a passive environment and its instance."""
    if not (instance := watched_instance(component)):
        return ""
    env, module = type(watching_env(component)).__name__, context.instance_modules[instance]
    return f"{env} of {module} at {instance}: "
