"""OASM: the instruction set, and the programs that release each die's compute UOPs."""
