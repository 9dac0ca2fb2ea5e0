SIM ?= icarus
COCOTB_TOPLEVEL = tally
COCOTB_TEST_MODULES = test_tally
VERILOG_SOURCES = $(PWD)/../rtl/tally.sv
VERILOG_INCLUDE_DIRS = ../rtl/include
COMPILE_ARGS += -DFORBIDDEN=77
COCOTB_PLUSARGS += +rounds=5

export PARAM_WIDTH := $(shell echo $$((2 * 4)))
export TALLY_START := 3
export PYTHONPATH := $(PWD)/../models:$(PYTHONPATH)

ifeq ($(SIM), icarus)
  COMPILE_ARGS += -P $(COCOTB_TOPLEVEL).WIDTH=$(PARAM_WIDTH)
else
  COMPILE_ARGS += -GWIDTH=$(PARAM_WIDTH) --trace-fst
endif

include $(shell cocotb-config --makefiles)/Makefile.sim
