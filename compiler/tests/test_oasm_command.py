import json
import random

import pytest

from quadring.cli.main import main
from quadring.run.pins import trace_pins
from quadring.spec.oasm import Alu
from quadring.timing import assemble

BLINK = """% three pulses of 20 cycles, in a counted loop
GLO - $20 3
#again:
AMK - TTL 1.A 1.A
CLO - TIM 19
CLO H RSM 4
AMK - TTL 1.A 0.0
SUB - $20 $20 1
GLO - $21 #again
NEQ - $22 $20 0
NOP -
AND - $22 $22 2
NOP -
AMK P PTR $22 $21
"""
BOTH = pytest.mark.parametrize("on", ["model", "rtl"])


@pytest.fixture
def oasm(tmp_path, capsys):
    def run(action, content, *options, status=0):
        path = tmp_path / "program"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        assert main(["oasm", action, str(path), *options]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


@BOTH
def test_text_to_words_to_edges(oasm, on):
    words = oasm("asm", BLINK)
    assert words.split()[:2] == ["20200003", "18D01A1A"]
    assert oasm("asm", oasm("disasm", words)) == words
    edges = [[start + 20 * (1 - level), 20, level] for start in (1, 38, 75) for level in (1, 0)]
    assert json.loads(oasm("run", words, "--on", on)) == edges


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_editors_save_them(oasm, encoding):
    saved = f"% é\r\n\r\n{BLINK}".replace("\n", "\r\n").replace(" ", "\t").encode(encoding)
    assert oasm("asm", saved) == oasm("asm", BLINK)


@pytest.mark.parametrize(
    ("action", "content", "message"),
    [
        ("asm", "NOP -\n\nADD - $20 $20 300", "line 3: 300 is outside -128 to 127"),
        ("disasm", "00D00000\n00C00000", "line 2: 00C00000 is not an instruction"),
        ("run", BLINK, "line 2: 'GLO' is not 8 hex digits"),
        ("run", "7F900000", "stopped with OPERAND_RANGE"),
        ("run", "00D00000\n" * 5000, "5000 words"),
    ],
)
def test_bad_file_is_refused(oasm, action, content, message):
    assert message in oasm(action, content, status=1)


@BOTH
def test_endless_program_needs_a_limit(oasm, on):
    words = oasm("asm", "AMK - TTL 1.0 1.0\nAMK - TTL 1.0 0.0\nCLO P PTR 0")
    assert "--cycles" in oasm("run", words, "--on", on, status=1)
    edges = json.loads(oasm("run", words, "--on", on, "--cycles", "13"))
    assert edges == [[0, 0, 1], [1, 0, 0], [12, 0, 1]]


@pytest.mark.parametrize("seed", range(10))
def test_random_arithmetic_shows_the_same_pins_on_both(seed):
    rng, lines = random.Random(seed), []
    names = [op.name for op in Alu if op.name not in ("CSR", "GHI", "GLO", "MULDIV")]
    for _ in range(150):
        to, a, b = (f"${rng.randrange(0x20, 0x25):02X}" for _ in range(3))
        constant = rng.getrandbits(32)
        lines += [f"GLO - {a} {constant}", f"GHI - {a} {constant}"] * (rng.random() < 0.4)
        lines += [f"{rng.choice(names)} - {to} {a} {b}", f"AMK {rng.choice('-P')} TTL $01 {to}"]
    words = assemble("\n".join(lines))
    assert trace_pins(words, "rtl") == trace_pins(words, "model")
    assert len(trace_pins(words).edges) > 500


@BOTH
def test_programs_of_another_compiler(oasm, data, on):
    cases = [json.loads(path.read_text()) for path in sorted((data / "rtmq/cases").glob("*.json"))]
    assert len(cases) == 10
    for case in cases:
        expected = sorted([edge["cycle"], edge["channel"], edge["level"]] for edge in case["edges"])
        assert json.loads(oasm("run", "\n".join(case["words"]), "--on", on)) == expected, case[
            "name"
        ]
