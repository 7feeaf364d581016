"""The benchmark runner, with scripts standing in for the builds and for compute-sanitizer."""

import io
import json
import os
import tempfile
import unittest
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

from devtools import bundle
from devtools.bench.run import Runner
from devtools.errors import ScriptError
from devtools.remarks import count_accesses

BUILD = """#!/usr/bin/env python3
import os, sys
times = {times}
for request in sys.argv[1:] or map(str.strip, sys.stdin):
    name = request.removesuffix(":once")
    if name not in times:
        sys.exit(1)
    print("result", request, times[name] * int(os.environ.get("SLOWDOWN", 1)), flush=True)
"""

REMARK = """--- !Analysis
Pass:            ptxguard-check-bounds
Function:        {}
Args:
  - Proved:          '{}'
  - String:          ' proved, '
  - Checked:         '{}'
  - Unchecked:       '{}'
...
"""


class BenchTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="with space ")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.add_build("stock", add=100, sort=200, launch=2, memory=1 << 20)
        self.add_build("guarded", add=100, sort=800, launch=2.5, memory=3 << 20)
        self.add_build("nvcc-memcheck", add=10, sort=20)
        self.add_script("compute-sanitizer", '#!/bin/sh\nshift 2\nSLOWDOWN=50 exec "$@"\n')
        kernels = {"add": {"Proved": 1, "Checked": 3, "AtLaunch": 2, "Unchecked": 0}, "sort": {}}
        bundle.write_index(self.folder, {"kernels": kernels, "programs": []})

    def add_script(self, name, text):
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o755)

    def add_build(self, name, **times):
        self.add_script(name, BUILD.format(times=times))

    def run_bench(self):
        path = os.pathsep.join([str(self.folder), os.environ["PATH"]])
        with (
            mock.patch("devtools.bench.run.Device") as device,
            mock.patch.dict(os.environ, PATH=path),
            redirect_stdout(io.StringIO()) as output,
        ):
            device().name = "<GPU>"
            runner = Runner(
                self.folder, self.folder, quick=False, rounds=3, timeout=60, processes=2
            )
            return runner.run_all(bundle.name_filter([])), output.getvalue()

    def test_reports_each_tool_against_stock(self):
        complete, output = self.run_bench()
        self.assertTrue(complete)
        self.assertRegex(
            output, r"\| add +\| +100 \| +1.00 \| +50 \| +5.00 \| +1 \| +3 \| +2 \| +0 \|"
        )
        self.assertRegex(output, r"\| geometric mean \| +\| +2.00 \| +50 \| +5.00 \|")
        self.assertIn("(+0.50 µs)", output)
        self.assertIn("2048 KiB", output)
        saved = json.loads((self.folder / "bench.json").read_text())
        self.assertEqual(saved["times"]["guarded"]["sort"], 800)
        labels = [element.text for element in ElementTree.parse(self.folder / "bench.svg").iter()]
        self.assertIn("4.00", labels)

    def test_plain_nvcc_has_a_column_of_its_own(self):
        self.add_build("nvcc", add=80, sort=100, launch=2)
        _, output = self.run_bench()
        self.assertRegex(output, r"\| +guarded \| +nvcc \| +compute-sanitizer \|")
        self.assertRegex(output, r"\| sort +\| +200 \| +4.00 \| +0.50 \| +50 \|")

    def test_a_wrong_result_ends_the_run(self):
        self.add_build("guarded", add=100)
        with self.assertRaisesRegex(ScriptError, "the guarded build failed at sort"):
            self.run_bench()

    def test_a_failing_sanitizer_is_not_given_a_time(self):
        self.add_script("compute-sanitizer", "#!/bin/sh\necho Device not supported\nexit 1\n")
        complete, output = self.run_bench()
        self.assertFalse(complete)
        self.assertIn("Device not supported", output)
        self.assertRegex(output, r"\| add +\| +100 \| +1.00 \| +1 \| +3 \| +2 \| +0 \|")

    def test_sets_the_figures_of_a_program_against_its_stock_build(self):
        self.add_script("host-stock", "#!/bin/sh\necho figure 2 To queue\necho figure 0 Found\n")
        self.add_script("host", "#!/bin/sh\necho figure 3 To queue\necho out of memory\nexit 1\n")
        bundle.write_index(self.folder, {"kernels": {}, "programs": ["host"]})
        complete, output = self.run_bench()
        self.assertFalse(complete)
        self.assertRegex(output, r"\| To queue \| +2.00 \| +3.00 \| +1.50 \|")
        self.assertRegex(output, r"\| Found +\| +0.00 \| +\| +\|")
        self.assertRegex(output, r"(?s)host exited with status 1.*out of memory")

    def test_takes_the_best_of_several_processes(self):
        slow_at_first = (
            '#!/bin/sh\nif mkdir "$0.ran"; then echo figure 9 T; else echo figure 3 T; fi'
        )
        self.add_script("host-stock", "#!/bin/sh\necho figure 2 T\n")
        self.add_script("host", slow_at_first)
        bundle.write_index(self.folder, {"kernels": {}, "programs": ["host"]})
        complete, output = self.run_bench()
        self.assertTrue(complete)
        self.assertRegex(output, r"\| T \| +2.00 \| +3.00 \| +1.50 \|")

    def test_sums_the_remarks_of_all_kernels(self):
        remarks = [("_Z1a", 1, 0, 2), ("_Z1b", 3, 4, 5)]
        (self.folder / "a.opt.yaml").write_text("".join(REMARK.format(*r) for r in remarks))
        self.assertEqual(
            count_accesses(self.folder / "a.o"), {"Proved": 4, "Checked": 4, "Unchecked": 7}
        )
