"""The one hardware spec: sizes, bit layouts, registers and arithmetic.

`python -m quadring.spec` rewrites the SystemVerilog package, the C header and the doc tables.
"""
