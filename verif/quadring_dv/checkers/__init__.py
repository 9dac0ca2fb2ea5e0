"""Protocol checkers in SystemVerilog, and what attaches them to the top of every bench."""
