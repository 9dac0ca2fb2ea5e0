"""OASM text to words and back, and other tools' words on the sequencer's model."""

import json
import random

import pytest
from sequencers import edges_of, run_together

from quadring.timing import assemble, disassemble
from quadring.timing.assembler import AssemblyError
from quadring.timing.instructions import FORMATS, decode

# Worked out from RTMQ v2's field layout.
ENCODINGS = {
    "NOP H": 0x00E00000,
    "CHI - TIM 0x1E2_00000": 0x0F8001E2,
    "CLO P TIM 0x000_0270F": 0x0FB0270F,
    "AMK P PTR 3.0 -126": 0x00F13082,
    "AMK - TTL 1.A 1.A": 0x18D01A1A,
    "AMK H TTL $21 LNK": 0x18E62101,
    "AMK - RSM 4.0 $01": 0x02D54001,
    "SFS - SCP COD": 0x0E880003,
    "SFS - DIO $22": 0x19890022,
    "CSR - $20 STK": 0x20100005,
    "GHI - $20 0xABC_00000": 0x20140ABC,
    "GLO - $FF -15": 0xFF2FFFF1,
    "OPL - $20 $21": 0x001F2021,
    "PLO - $20": 0x201C0000,
    "PHI - $20": 0x201C0001,
    "DIV - $20": 0x201C0002,
    "MOD - $20": 0x201C0003,
    "AND - $20 1 2": 0x20000102,
    "IAN - $20 1 $02": 0x20050102,
    "BOR - $20 $01 2": 0x200A0102,
    "XOR - $20 $01 $02": 0x200F0102,
    "SGN - $20 -1 2": 0x2018FF02,
    "ADD - $21 $21 1": 0x21322101,
    "SUB - $20 1 2": 0x20340102,
    "CAD - $20 1 2": 0x20380102,
    "CSB - $20 1 2": 0x203C0102,
    "NEQ - $20 1 2": 0x20400102,
    "EQU - $20 1 2": 0x20440102,
    "LST - $20 1 2": 0x20480102,
    "LSE - $FE 3 $21": 0xFE4D0321,
    "SHL - $20 1 2": 0x20500102,
    "SHR - $20 1 2": 0x20540102,
    "ROL - $20 1 2": 0x20580102,
    "SAR - $20 -128 127": 0x205C807F,
}


def test_all_mnemonics_encode_and_decode():
    assert {text[:3] for text in ENCODINGS} == set(FORMATS) and len(FORMATS) == 30
    assert {text: assemble(text)[0] for text in ENCODINGS} == ENCODINGS
    assert [disassemble(word) for word in ENCODINGS.values()] == list(ENCODINGS)


def test_any_word_round_trips_or_is_refused():
    rng = random.Random(0)
    words = [rng.getrandbits(32) & rng.choice([-1, ~0xFF00]) for _ in range(2000)]
    legal = [word for word in words if decode(word)]
    assert len(legal) > 1000
    assert assemble("\n".join(map(disassemble, legal))) == legal
    with pytest.raises(AssemblyError, match="18C00000 is not an instruction"):
        disassemble(0x18C00000)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_labels_comments_and_layout(newline):
    lines = [
        "\ufeff% a loop",
        "",
        "\tclo\tp  ptr #end % on",
        "#top:",
        "NOP -",
        "#end: CLO P &0 #top",
    ]
    assert assemble(newline.join(lines)) == [0x00B00002, 0x00D00000, 0x00B00001]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("JMP - 3", "JMP is not an instruction"),
        ("NOP", "NOP needs the flag - or H or P"),
        ("ADD H $20 1 1", "ADD needs the flag - after"),
        ("ADD - $20 1", "ADD takes 3 operands, not 2"),
        ("ADD - $20 1 128", "128 is outside -128 to 127"),
        ("AMK - TTL 1.0 -129", "-129 is outside -128 to 127"),
        ("CLO - TIM 0x100000000", "0x100000000 is outside"),
        ("GLO - $20 -2147483649", "-2147483649 is outside"),
        ("ADD - $100 1 1", r"\$100 is not a register"),
        ("AMK - TTL 1.10 $01", "1.10 is not X.P"),
        ("CLO - PINS 1", "PINS is not a CSR"),
        ("SFS - DIO COD", "COD is not a member"),
        ("CLO P PTR #nowhere", "there is no label #nowhere"),
        ("#top:", "the label #top is defined twice"),
    ],
)
def test_errors_give_the_line(line, message):
    with pytest.raises(AssemblyError, match=f"^line 4: {message}"):
        assemble(f"#top:\r\n% comment\n\n{line}\nNOP -")


def test_encodings_of_another_assembler(data):
    vectors = json.loads((data / "rtmq/encoding_vectors.json").read_text())
    assert len(vectors) == 330
    for vector in vectors:
        word = int(vector["word"], 16)
        for text in (vector["asm"], vector["disassembly"], disassemble(word)):
            assert assemble(text) == [word], text


def test_programs_of_another_compiler(data):
    paths = sorted((data / "rtmq/cases").glob("*.json"))
    assert len(paths) == 10
    for path in paths:
        case = json.loads(path.read_text())
        words = [int(word, 16) for word in case["words"]]
        assert assemble("\n".join(case["disassembly"])) == words
        effects = run_together({0: words + assemble("CLO H RSM 0")})[0]
        expected = sorted((e["cycle"], e["channel"], e["level"]) for e in case["edges"])
        assert edges_of(effects) == expected, path.name
