# For make to read before Verilator's makefile of a large model.
#
# Verilator writes dozens of small files that run only once, and each would read the model's large
# header, so they are compiled as one. Few are then left to gain from a precompiled header.
override VK_OBJS_FAST :=
override VK_OBJS_SLOW :=
override VK_OBJS = $(addsuffix .o,$(VM_FAST)) cold_code.o

cold_code.o: override OPT_FAST := -O0
cold_code.cpp:
	printf '#include "%s.cpp"\n' $(VM_SLOW) > $@
