"""How Verilator builds a model that can write an FST file."""

from quadring.toolchain import tool_prefix


def wave_flags() -> list[str]:
    flags = ["--trace-fst", "--trace-structs"]
    if prefix := tool_prefix():  # which has the compression libraries
        flags += ["-CFLAGS", f"-I{prefix}/include"]
        flags += ["-LDFLAGS", f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib"]
    return flags
