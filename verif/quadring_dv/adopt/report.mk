# Is read after a cocotb Makefile. It writes down the variables that cocotb's own rules would use,
# and the environment that they would run in.
quadring_names := MAKEFILE_LIST TOPLEVEL_LANG TOPLEVEL COCOTB_TOPLEVEL MODULE COCOTB_TEST_MODULES \
  TESTCASE COCOTB_TESTCASE COCOTB_TEST_FILTER VERILOG_SOURCES VHDL_SOURCES VERILOG_INCLUDE_DIRS \
  COMPILE_ARGS EXTRA_ARGS SIM_ARGS PLUSARGS COCOTB_PLUSARGS COCOTB_HDL_TIMEUNIT \
  COCOTB_HDL_TIMEPRECISION

.PHONY: quadring-report
quadring-report:
	@$(foreach name,$(quadring_names),$(file >$(QUADRING_REPORT)/$(name),$($(name))))
	@env -0 >$(QUADRING_REPORT)/environment
