"""Runs the binary on a pseudo-terminal, and keeps the picture that a user would see."""

import contextlib
import os
import pty
import re
import subprocess
import termios

import pyte
from support.project import BINARY


class Terminal:
    def __init__(self, project, *args, columns=100, rows=40, env=None):
        self.screen = pyte.Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)
        self.bytes = b""
        self.keyboard, device = pty.openpty()
        self.resize(columns, rows)
        # setsid makes it the controlling terminal, so that Ctrl-C is a signal.
        self.process = subprocess.Popen(
            ["setsid", "--ctty", BINARY, *args],
            cwd=project.root,
            env={"PATH": os.environ["PATH"], "TERM": "xterm", "ASAN_OPTIONS": "detect_leaks=0", **(env or {})},
            stdin=device,
            stdout=device,
            stderr=device,
        )
        os.close(device)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)

    def resize(self, columns, rows):
        termios.tcsetwinsize(self.keyboard, (rows, columns))
        self.screen.resize(rows, columns)

    def type(self, keys):
        os.write(self.keyboard, keys)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def read(self):
        """False once the program has ended."""
        with contextlib.suppress(OSError):
            chunk = os.read(self.keyboard, 1 << 16)
            self.bytes += chunk
            self.stream.feed(chunk)
            return bool(chunk)
        return False

    def wait_for(self, pattern):
        while not re.search(pattern, self.text, re.MULTILINE):
            assert self.read(), self.text

    def finish(self):
        """Gives the exit code."""
        while self.read():
            pass
        return self.process.wait()

    def colour_of(self, text):
        row, line = next((row, line) for row, line in enumerate(self.screen.display) if text in line)
        return self.screen.buffer[row][line.index(text)].fg
