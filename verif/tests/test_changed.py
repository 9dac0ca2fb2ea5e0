"""`--changed` runs the benches that a change can affect, in a user's own repository."""

import subprocess
import sys

import pytest
from runner_harness import ADDER_PORTS, adder, adder_bench, write_files

from quadring_dv.commands.smoke import plan_smoke
from quadring_dv.results.jobs import BUILT_IN_BENCHES
from quadring_dv.runner.executors import Resources
from quadring_dv.runner.impact import RUNNER_MODULES, affected_benches
from quadring_dv.runner.imports import ImportReader
from quadring_dv.runner.suites import Selection

FILES = {
    "README.md": "A project.\n",
    ".gitignore": "generated/\n",
    "rtl/step_pkg.sv": "package step_pkg;\n  localparam int Step = 1;\nendpackage\n",
    "rtl/include/scale.svh": "`define SCALE 1\n",
    "rtl/adder.sv": adder("always_ff @(posedge clk_i) y_o <= a_i + step_pkg::Step;"),
    "rtl/spare part.sv": "// Not built.\nmodule spare;\nendmodule\n",
    "rtl/outer.sv": f"""module outer #(parameter bit Spare = 0) ({ADDER_PORTS});
  adder u_adder (.*);
  if (Spare) begin : g_spare
    spare u_spare ();
  end
endmodule
""",
    "rtl/table.sv": f"""`include "scale.svh"
module lookup ({ADDER_PORTS});
  logic [7:0] words[8];
  initial $readmemh("table.hex", words);
  assign y_o = words[a_i[2:0]] * `SCALE;
endmodule
""",
    "rtl/table.hex": "1 2 3 4 5 6 7 8\n",
    "rtl/table.f": "+incdir+include\ntable.sv\nunused.sv\n",
    "rtl/unused.sv": "module unused;\nendmodule\n",
    "tb/model.py": "def expected():\n    from . import constants\n",
    "tb/constants.py": "",
    "tb/adder/bench.py": adder_bench('search="../../rtl"', "from .. import model"),
    "tb/outer/bench.py": adder_bench('search="../../rtl"'),
    "tb/lookup/bench.py": adder_bench('sources="../../rtl/table.f"'),
}
COMMENT = "\n// changed\n"


def git(folder, *words):
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    subprocess.run(["git", *author, *words], cwd=folder, check=True, capture_output=True)


def make_project(folder, files):
    write_files(folder, FILES | files)
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "--no-gpg-sign", "-m", "Start")
    return folder


def append(file, text):
    file.write_text((file.read_text() if file.exists() else "") + text)


def affected(project, revision="HEAD"):
    folders = [project / "tb" / name for name in ("adder", "lookup", "outer")]
    return " ".join(affected_benches(folders, Selection("icarus"), revision))


@pytest.mark.parametrize(
    ("file", "text", "benches"),
    [
        ("README.md", "More.", ""),
        ("notes.txt", "New.", ""),
        ("rtl/outer.sv", COMMENT, "outer"),
        ("rtl/step_pkg.sv", COMMENT, "adder outer"),
        ("rtl/include/scale.svh", COMMENT, "lookup"),
        ("rtl/table.hex", COMMENT, "lookup"),
        ("rtl/table.f", COMMENT, "lookup"),
        ("rtl/spare part.sv", COMMENT, ""),
        ("rtl/spare part.sv", "module (", "outer"),
        ("rtl/spare part.sv", None, "lookup outer"),
        ("rtl/unused.sv", COMMENT, ""),
        ("rtl/unused.sv", "`define SCALE 2", "lookup"),
        ("rtl/second_adder.sv", adder(), "adder outer"),
        ("tb/constants.py", "X = 1", "adder"),
        ("tb/constants.py", None, "adder"),
        ("tb/other.py", "X = 1", ""),
        ("tb/outer/waivers.toml", "version = 1", "outer"),
        ("tb/signoff.toml", "version = 1", "adder lookup outer"),
    ],
)
def test_a_change_affects_the_benches_that_use_the_file(tmp_path, file, text, benches):
    project = make_project(tmp_path, {})
    if text is None:
        (project / file).unlink()
    else:
        append(project / file, text)
    assert affected(project) == benches


def test_staged_and_committed_changes_count(tmp_path):
    project = make_project(tmp_path, {})
    append(project / "rtl/outer.sv", COMMENT)
    git(project, "add", ".")
    assert affected(project) == "outer"
    git(project, "commit", "--no-gpg-sign", "-m", "Change")
    assert (affected(project), affected(project, "HEAD~1")) == ("", "outer")


@pytest.mark.parametrize(
    ("more", "file"),
    [
        ("def vectors(n):\n    return open(f'/data/{n}.bin')", "vectors.bin"),
        ("def model(n):\n    return __import__(n)", "tb/other.py"),
        ("def late():\n    import far_away", "scripts/far_away.py"),
        ("BENCH = Bench(search='../../rtl', data='../../generated/words.hex')", "README.md"),
        ("raise ValueError", "README.md"),
    ],
)
def test_in_doubt_a_bench_runs(tmp_path, more, file):
    bench = adder_bench('search="../../rtl"', more)
    project = make_project(tmp_path, {"tb/outer/bench.py": bench, "generated/words.hex": ""})
    write_files(project, {file: "# new\n"})
    assert affected(project) == "outer"


def test_the_command_says_why_and_runs_only_those(regress, tmp_path):
    benches = write_files(tmp_path, FILES) / "tb"
    regress(benches, changed="HEAD").assert_refused("no repository")
    make_project(tmp_path, {})
    for revision in ("mian", "--output=x", "HEAD..HEAD", ""):
        regress(benches, changed=revision).assert_refused(f"'{revision}' is not a commit")
    quiet = regress(benches, changed="HEAD")
    assert (quiet.status, quiet.reports.exists()) == (0, False)
    assert "No bench is affected" in quiet.output
    append(tmp_path / "rtl/outer.sv", COMMENT)
    run = regress(benches, changed="HEAD")
    run.assert_passed()
    assert run.only_test["dut"] == "outer"
    assert f"outer  it builds {tmp_path}/rtl/outer.sv" in run.output


def test_reading_finds_all_that_python_imports_but_not_all_of_a_lazy_package():
    module = "quadring_dv.benches.ring.quadring_ring.bench"
    ours = "(m.__file__ for n, m in sys.modules.items() if n.startswith('quadring'))"
    script = f"import sys, {module}; print(*filter(None, {ours}), sep='\\n')"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    reader = ImportReader([])
    assert set(imported) <= set(map(str, reader.files_of([module])))
    small = reader.files_of([], files=[BUILT_IN_BENCHES / "common/stream_fifo/bench.py"])
    assert not any(file.name == "pipeline.py" for file in small)


def test_every_bench_depends_on_all_that_runs_a_simulation():
    internals = set(BUILT_IN_BENCHES.with_name("sim").glob("*.py"))
    assert internals and internals - ImportReader([]).files_of(RUNNER_MODULES) == set()


def test_smoke_has_several_benches_and_one_network():
    jobs = plan_smoke(Selection(), Resources(jobs=1)).jobs
    assert len({job.design.bench for job in jobs}) > 3
    assert [job.test for job in jobs if job.design.system] == ["ExampleNetwork"]
