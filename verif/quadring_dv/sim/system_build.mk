# Builds a system's simulation. Verilator writes dozens of small files that run only once, and each
# would read the design's large header, so they are compiled as one. Few are then left to gain from
# a precompiled header.
override VK_OBJS_FAST :=
override VK_OBJS_SLOW :=
override VK_OBJS = $(addsuffix .o,$(VM_FAST)) Vtop__cold.o

include Vtop.mk

Vtop__cold.o: override OPT_FAST := -O0
Vtop__cold.cpp:
	printf '#include "%s.cpp"\n' $(VM_SLOW) > $@
