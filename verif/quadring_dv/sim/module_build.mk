# Builds a module's simulation. Its tests are short, so the build is what counts, and most of that
# is reading Verilator's headers: they are read once, and from ccache's copy if there is one.
VM_SUPPORT_FAST := cocotb_main
override VM_PARALLEL_BUILDS := 0
override OPT_FAST := -O0

include Vtop.mk

ifneq ($(OBJCACHE),)
Vtop__ALL.o: runtime.h.fast.gch
Vtop__ALL.o: private CPPFLAGS += $(CFG_CXXFLAGS_PCH_I) runtime.h.fast$(CFG_GCH_IF_CLANG)

runtime.h:
	printf '#include "verilated%s.h"\n' '' _cov _dpi _syms _vpi > $@
endif
