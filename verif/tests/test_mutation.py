"""Mutation campaigns on a small module, whose mutants can be judged by reading them."""

import html
import signal

import pytest
from runner_harness import PROGRAM, ROOT, SIGNED_OFF, both_simulators, replace_once

from quadring_dv.mutation.faults import find_mutants
from quadring_dv.mutation.history import Verdict
from quadring_dv.mutation.scores import ModuleScore, Tried, percent_killed, shortfalls

# Loading a word that is not valid is harmless while the stage is empty.
EQUIVALENT = "+    if (1'b1 && in_ready_o) out_data_o <= in_data_i + 4'd1;"


def command(benches, *options, sim="icarus"):
    return [PROGRAM, "mutation", f"--benches={benches}", f"--sim={sim}", "--jobs=1", *options]


def mutate(regress, benches, *options, sim="icarus"):
    return regress.run(command(benches, "--mutants=all", *options, sim=sim), "mutation")


def mutants(run, status=None):
    (module,) = run.summary["modules"]
    return [mutant for mutant in module["mutants"] if status in (None, mutant["status"])]


def added_lines(found):
    return [line for m in found for line in m["diff"].splitlines()[2:] if line.startswith("+")]


@both_simulators
def test_only_the_equivalent_mutant_survives_a_good_bench(regress, sim):
    run = mutate(regress, SIGNED_OFF, sim=sim)
    assert run.status == 0, run.output
    assert added_lines(mutants(run, "survived")) == [EQUIVALENT]
    assert EQUIVALENT in run.output
    assert EQUIVALENT in html.unescape((run.reports / "index.html").read_text())
    assert not mutants(run, "timeout")
    assert len(mutants(run)) == run.summary["modules"][0]["possible"]
    kinds = {mutant["kind"] for mutant in mutants(run, "killed")}
    assert kinds == {"operator", "constant", "condition", "reset", "assignment"}


def test_a_weak_bench_fails_until_it_is_strengthened_and_the_rest_waived(regress, signed_off):
    bench, waivers = signed_off / "stage/bench.py", signed_off / "stage/waivers.toml"
    strong = bench.read_text()
    replace_once(bench, "expect((word + 1) % 16)", "expect(0)")
    replace_once(bench, "(self.words.actual)", "(lambda word: self.words.actual(0))")
    weak = mutate(regress, signed_off)
    assert weak.status == 1
    assert "killed overall, under the target of 95%" in weak.output
    killed = {mutant["id"] for mutant in mutants(weak, "killed")}
    assert any("in_data_i - 4'd1" in line for line in added_lines(mutants(weak, "survived")))

    bench.write_text(strong)
    run = mutate(regress, signed_off, "--survivors")
    assert {m["id"] for m in mutants(run) if m["cached"]} == killed
    (survivor,) = mutants(run, "survived")

    waivers.write_text("version = 1\n" + survivor["waiver"])
    mutate(regress, signed_off).assert_refused("needs some text for `reason`")
    replace_once(waivers, 'reason = ""', 'reason = "Nothing reads an empty stage."')
    run = mutate(regress, signed_off, "--survivors")
    assert (run.status, run.summary["score"], run.summary["counts"]["waived"]) == (0, 100, 1)

    (line,) = (line for line in waivers.read_text().splitlines() if line.startswith("becomes"))
    equivalent = line.partition(" = ")[2]
    real_bug = equivalent.replace("1'b1 && in_ready_o", "in_valid_i && 1'b1")
    replace_once(waivers, equivalent, f"[{equivalent}, {real_bug}]")
    run = mutate(regress, signed_off, "--survivors")
    assert (run.status, run.summary["counts"]["waived"]) == (1, 1)
    assert "is stale: stage" in run.output


def test_a_bench_that_fails_without_a_mutant_kills_none(regress, signed_off):
    replace_once(signed_off / "stage/bench.py", "word + 1", "word + 2")
    run = mutate(regress, signed_off)
    assert (run.status, run.summary["score"]) == (1, None)
    assert "the unmutated control failed" in run.output


def test_an_interrupted_campaign_carries_on_with_the_same_mutants(regress):
    process = regress.start(command(SIGNED_OFF, "--mutants=15"))
    first = process.stdout.readline()
    process.send_signal(signal.SIGINT)
    cut_short = regress.finish(process, "mutation")
    assert (cut_short.status, cut_short.summary["interrupted"]) == (130, True)
    done = {mutant["id"] for mutant in mutants(cut_short)}
    run = regress.run(command(SIGNED_OFF, "--mutants=15"), "mutation")
    assert run.output.startswith(f"{first.rstrip()} (cached)\n")
    assert {mutant["id"] for mutant in mutants(run) if mutant["cached"]} == done
    assert len(mutants(run)) == 15


def test_a_mutant_that_never_finishes_is_counted_apart(regress, signed_off):
    waits = "await self.clock.until(lambda: self.pins.in_ready_o)\n        await self.env.writer"
    bench = signed_off / "stage/bench.py"
    bench.write_text(bench.read_text().replace("await self.env.writer", waits))
    run = mutate(regress, signed_off)
    assert "+  assign in_ready_o  = '0;" in added_lines(mutants(run, "timeout"))
    killed = len(mutants(run, "killed"))
    assert run.summary["score"] == pytest.approx(100 * killed / (killed + 1), abs=0.01)


def test_a_mutant_that_hangs_one_test_is_still_killed_by_another(regress, signed_off):
    hangs = (
        "async def stimulus(self):\n        await self.clock.until(lambda: self.pins.in_ready_o)"
    )
    with (signed_off / "stage/bench.py").open("a") as bench:
        bench.write(f"\n\nclass Shortest(BenchTest[StageEnv]):\n    {hangs}\n")
        bench.write("        self.check(self.pins.out_valid_o, 0, 'out_valid_o')\n")
    run = mutate(regress, signed_off)
    assert "+  assign in_ready_o  = '0;" in added_lines(mutants(run, "killed"))


def test_an_index_that_only_verilator_brings_into_range_is_killed(regress, signed_off):
    """Verilator takes bit -2 of four to be bit 2."""
    source = signed_off / "stage/stage.sv"
    bits = "logic [3:0] same;\n  always_comb for (int n = 0; n < 2; n++) "
    bits += "{same[n+2], same[n]} = {in_data_i[n+2], in_data_i[n]};\n  logic full_q;"
    replace_once(source, "<= in_data_i +", "<= same +")
    replace_once(source, "logic full_q;", bits)
    run = mutate(regress, signed_off, sim="verilator")
    (stray,) = (m for m in mutants(run) if "in_data_i[n-2]" in m["diff"].replace(" ", ""))
    assert stray["status"] == "killed" and "unknown" in stray["message"]


def test_a_score_counts_only_kills_and_survivors():
    def score(module, **counts):
        tried = [Tried(None, Verdict(s), False) for s, n in counts.items() for _ in range(n)]
        return ModuleScore(module, module, len(tried), tried, finished=True)

    modules = [score("a", killed=9, survived=1, unbuilt=5, timeout=5), score("b", timeout=1)]
    modules.append(score("c", killed=8, survived=2))
    assert percent_killed(modules[0].tried) == 90
    assert [*shortfalls(modules, {"overall": 95, "each_module": 85}, everything=True)] == [
        "b: none of its mutants counts towards a score",
        "c: 80% killed, under the target of 85%",
        "85% killed overall, under the target of 95%",
    ]


def test_parameter_checks_and_declarations_are_left_alone():
    path = ROOT / "rtl/common/stream_fifo.sv"
    lines = path.read_text().splitlines()
    touched = {lines[mutant.line - 1].split()[0] for mutant in find_mutants(path)}
    assert touched == {"assign", "if", "write_q", "read_q"}
    assert not any("Depth" in lines[mutant.line - 1] for mutant in find_mutants(path))


def test_signals_that_only_quiet_lint_are_left_alone():
    path = ROOT / "rtl/d2d/d2d_wires.sv"
    lines = path.read_text().splitlines()
    assert any("wire unused" in line for line in lines)
    assert {lines[mutant.line - 1].split()[0] for mutant in find_mutants(path)} == {"assign"}
