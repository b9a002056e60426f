"""Runs first, from the text that Headcheck sends: unpacks the probe, runs it, and leaves nothing behind."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any


def unpack_and_run(sent: dict[str, Any]) -> None:
    with tempfile.TemporaryDirectory(prefix="headcheck-") as folder:
        for name, text in sent["files"].items():
            Path(folder, name).write_text(text, encoding="utf-8")
        Path(folder, "request.json").write_text(json.dumps(sent["request"]))
        command = [sys.executable, str(Path(folder, "probe.py"))]
        variables = {**os.environ, "TMPDIR": folder}
        probe = subprocess.Popen(command, stdin=subprocess.DEVNULL, env=variables, start_new_session=True)

        def end(*_: object) -> None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(probe.pid, signal.SIGKILL)

        def end_with_the_client() -> None:
            while os.read(0, 4096):
                pass
            end()

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, end)
        threading.Thread(target=end_with_the_client, daemon=True).start()
        status = probe.wait()
        end()
    if status < 0 and status != -signal.SIGKILL:
        print(json.dumps({"event": "failed", "message": f"vLLM crashed: {signal.strsignal(-status)}."}))
