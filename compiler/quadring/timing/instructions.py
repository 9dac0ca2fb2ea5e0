"""Builds and prints the instruction words that the sequencer executes."""

from quadring.spec.oasm import INSTRUCTION, Csr, OasmForm

FLAGS = "-HP"
BYTE_MAX = 127


def nibble_value(x_p: int) -> int:
    """The value of the operand `X.P`, which is stored as the byte `16 X + P`."""
    return ((x_p >> 4) << (2 * (x_p & 15))) & 0xFFFFFFFF


def _nibble(value: int) -> int:
    for position in range(16):
        digit = value >> (2 * position)
        if digit < 16 and digit << (2 * position) == value:
            return 16 * digit + position
    raise ValueError(f"{value:#x} is not four bits at an even position")


def chi(csr: Csr, constant: int) -> int:
    return INSTRUCTION.pack(destination=csr, form=OasmForm.CHI) | constant >> 20


def clo(csr: Csr, constant: int, flag: str = "-") -> int:
    form = OasmForm.CLO + FLAGS.index(flag)
    return INSTRUCTION.pack(destination=csr, form=form) | constant & 0xFFFFF


def nop(flag: str = "-") -> int:
    return INSTRUCTION.pack(form=OasmForm.AMK + FLAGS.index(flag))


def set_bits(csr: Csr, mask: int, value: int, flag: str = "-") -> int:
    """A masked write to a flag CSR."""
    return nop(flag) | INSTRUCTION.pack(destination=csr, mask=_nibble(mask), value=_nibble(value))


def add(csr: Csr, amount: int, flag: str = "-") -> int:
    """Adds a signed byte to a numeric CSR."""
    if not -BYTE_MAX - 1 <= amount <= BYTE_MAX:
        raise ValueError(f"{amount} is not a signed byte")
    operands = INSTRUCTION.pack(mask=_nibble(3), value=amount & 0xFF, value_kind_low=1)
    return nop(flag) | INSTRUCTION.pack(destination=csr) | operands


def disassemble(word: int) -> str:
    """The text of a word that one of the functions above has built."""
    fields = INSTRUCTION.unpack(word)
    csr, form = Csr(fields["destination"]).name, fields["form"]
    if form == OasmForm.CHI:
        return f"CHI - {csr} {(word & 0xFFF) << 20:#x}"
    if form <= OasmForm.CLO_PAUSE:
        return f"CLO {FLAGS[form - OasmForm.CLO]} {csr} {word & 0xFFFFF}"
    flag = FLAGS[form - OasmForm.AMK]
    if word == nop(flag):
        return f"NOP {flag}"
    mask, value = (".".join(f"{fields[name]:02X}") for name in ("mask", "value"))
    if fields["value_kind_low"]:
        value = str((fields["value"] ^ 0x80) - 0x80)
    return f"AMK {flag} {csr} {mask} {value}"
