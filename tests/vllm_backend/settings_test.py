"""What the plug-in decides without PyTorch, vLLM or a GPU."""

import os
import re
import sys
import types
import unittest
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "packaging/vllm"))

import headcheck_vllm  # noqa: E402
from headcheck_vllm.settings import wants_hopper, why_release_is_refused  # noqa: E402


@mock.patch.dict(os.environ, clear=True)
class SettingsTest(unittest.TestCase):
    def test_refuses_an_untested_release_unless_told_to_try(self):
        self.assertIsNone(why_release_is_refused("0.26.0+cu129"))
        with (
            mock.patch.dict(sys.modules, vllm=types.SimpleNamespace(__version__="0.26.1rc1.dev5")),
            self.assertRaisesRegex(RuntimeError, "not tested with vLLM 0.26.1rc1.dev5.*HEADCHECK_TRY_ANY_VLLM=1"),
        ):
            _ = headcheck_vllm.HeadcheckBackend
        os.environ["HEADCHECK_TRY_ANY_VLLM"] = "1"
        self.assertIsNone(why_release_is_refused("0.99.0"))

    def test_takes_the_fastest_kernels_that_the_gpu_runs(self):
        self.assertEqual([wants_hopper(capability) for capability in (86, 90, 120)], [False, True, False])
        os.environ["HEADCHECK_ATTENTION"] = "portable"
        self.assertFalse(wants_hopper(90))
        os.environ["HEADCHECK_ATTENTION"] = "hopper"
        self.assertRaisesRegex(ValueError, "this GPU has 8.6", wants_hopper, 86)
        os.environ["HEADCHECK_ATTENTION"] = "fast"
        self.assertRaisesRegex(ValueError, "must be portable or hopper", wants_hopper, 90)

    def test_python_and_c_agree_on_the_fields_of_a_call(self):
        header = (ROOT / "kernels/attention/c_interface.h").read_text()
        fields = re.findall(r"^    (?:std::int64_t|double|[\w: ]+\*) (\w+);", header, re.MULTILINE)
        source = (ROOT / "packaging/vllm/headcheck_vllm/kernels.py").read_text()
        self.assertEqual(source.split('FIELDS = """')[1].split('"""')[0].split(), fields)


if __name__ == "__main__":
    unittest.main()
