"""Runs the parts of the manual that need packages which the default environment lacks."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run_section(title, folder, **variables):
    """Runs the `py` blocks of a section of the page on other stacks, as a script in `folder`."""
    page = (ROOT / "docs/other-stacks.md").read_text("utf-8")
    section = page.split(f"\n## {title}\n")[1].split("\n## ")[0]
    blocks = re.findall(r"^```py\n(.*?)^```", section, re.DOTALL | re.MULTILINE)
    assert any("assert" in block for block in blocks)
    run_script("\n".join(blocks), folder, **variables)


def run_script(code, folder, **variables):
    (folder / "script.py").write_text(code, "utf-8")
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
    command = [sys.executable, "script.py"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=600)
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-3000:]
