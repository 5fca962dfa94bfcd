"""What Flowstone starts in the user's Python. It answers requests on descriptor 3, each a line of JSON."""

import importlib
import json
import linecache
import os
import shlex
import shutil
import signal
import sys
import threading
import time
import traceback
from typing import Any

FOLDER = os.path.dirname(os.path.abspath(__file__))
LINE = 3
HANDLERS = {
    "plugins": "_flowstone_plugins",
    "setup": "_flowstone_plugins",
    "call": "_flowstone_plugins",
    "load": "_flowstone_plugins",
    "store": "_flowstone_plugins",
    "model": "_flowstone_model",
}
# Where a package is installed under another name than it is imported by.
PACKAGES = {
    "sklearn": "scikit-learn",
    "cv2": "opencv-python",
    "yaml": "pyyaml",
    "PIL": "pillow",
    "bs4": "beautifulsoup4",
    "dateutil": "python-dateutil",
    "dotenv": "python-dotenv",
}


def end_with_parent(parent: int) -> None:
    """If Flowstone is killed, this process must not keep the database from the next run."""
    while os.getppid() == parent:
        time.sleep(0.1)
    shutil.rmtree(FOLDER, ignore_errors=True)
    os._exit(1)


def hint_for(error: BaseException) -> str:
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ModuleNotFoundError) and cause.name:
            module = cause.name.split(".")[0]
            return f"To install it: {shlex.quote(sys.executable)} -m pip install {PACKAGES.get(module, module)}"
        cause = cause.__cause__ or cause.__context__
    if "read-only mode" in str(error):
        return "`session` only reads the database. Use a temporary table, or write in a hook or in a model of its own."
    return ""


def describe(error: BaseException, request: dict[str, Any]) -> dict[str, Any]:
    """The place is the innermost one in the model's file."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(FOLDER)]
    frames = [frame for frame in frames if "importlib" not in frame.filename]
    lines = [frame.lineno for frame in frames if frame.filename == request.get("file")]
    summary = f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and error.filename == request.get("file"):
        lines, summary = [error.lineno], f"SyntaxError: {error.msg}"
    calls = "".join(traceback.format_list(frames)) if len(frames) > len(lines[:1]) else ""
    fault: dict[str, Any] = {"message": f"{summary}\n{calls}".rstrip(), "hint": hint_for(error)}
    if lines and lines[-1]:
        excerpt = linecache.getline(request["file"], lines[-1]).rstrip()
        fault.update(path=request["path"], line=lines[-1], excerpt=excerpt)
    return fault


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.set_inheritable(LINE, False)
    threading.Thread(target=end_with_parent, args=[os.getppid()], daemon=True).start()
    with open(LINE, "rb", closefd=False) as requests, open(LINE, "wb", closefd=False) as answers:
        for line in requests:
            request = json.loads(line)
            try:
                answer = getattr(importlib.import_module(HANDLERS[request["op"]]), request["op"])(request)
            except (Exception, SystemExit) as error:
                answer = {"error": describe(error, request)}
            answers.write(json.dumps(answer or {}, default=str).encode() + b"\n")
            answers.flush()


if __name__ == "__main__":
    main()
