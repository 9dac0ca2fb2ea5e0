"""Each rule of AXI4-Stream fails a design that breaks it, with agents and without."""

import pytest
from runner_harness import STYLES, both_simulators


def messages(regress, fault, sim="icarus"):
    run = regress(STYLES / "axis_stage", sim, params=f"FAULT={fault}", coverage="off")
    return run.messages["WithAgents"], run.messages["WithoutAgents"]


@both_simulators
def test_a_valid_that_waits_for_ready_hangs_and_the_watchdog_says_why(regress, sim):
    with_agents, _ = messages(regress, 1, sim)
    assert with_agents.startswith("watchdog")
    assert "m_axis waits for valid before it raises ready" in with_agents


@pytest.mark.parametrize(
    ("sim", "fault", "by_agent", "by_checker"),
    [
        ("icarus", 2, "m_axis_tvalid is high during reset", "m_axis_t is valid during reset"),
        ("verilator", 2, "m_axis_tvalid is high during reset", "m_axis_t is valid during reset"),
        ("icarus", 3, "before the first clock edge after reset", "is valid during reset"),
        ("icarus", 4, "TSTRB high in a byte whose TKEEP is low", "TSTRB high in a byte"),
        ("icarus", 5, "unknown", "is valid with an unknown payload"),
        ("icarus", 6, "did not hold its beat", "did not hold its beat"),
    ],
)
def test_a_broken_rule_fails(regress, sim, fault, by_agent, by_checker):
    with_agents, without_agents = messages(regress, fault, sim)
    assert by_agent in with_agents
    assert by_checker in without_agents


def test_an_unknown_ready_fails_even_while_nothing_is_offered(regress):
    run = regress(STYLES / "axis_stage", test="WithAgents", params="FAULT=7")
    run.assert_failed("s_axis_tready is unknown")
