"""The timing compiler's five passes, in the order of `compile_to_oasm_calls`."""
