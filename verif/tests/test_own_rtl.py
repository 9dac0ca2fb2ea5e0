"""The guide to benches outside the repository, followed to the letter."""

import json
import os
import re
import subprocess

from runner_harness import PROGRAM, ROOT


def test_the_guide_verifies_a_module_from_nothing(regress, tmp_path):
    guide = (ROOT / "docs/your-own-rtl.md").read_text()
    for name, text in re.findall(r"(?ms)^`([\w/]+\.\w+)` .*?^```\w+\n(.*?)^```", guide):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    script = re.search(r"(?s)```sh\n(.*?)```", guide)[1]
    environment = regress.environment | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, check=True)

    regression, mutation = (
        json.loads((tmp_path / "build/reports" / name / "summary.json").read_text())
        for name in ("verilator", "mutation")
    )
    assert [feature["status"] for feature in regression["features"]] == ["passed", "passed"]
    assert regression["coverage"] == {"line": 100, "branch": 100, "functional": 100}
    assert mutation["counts"]["killed"] == mutation["modules"][0]["possible"]
