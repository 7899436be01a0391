"""The agent in a real terminal."""

import os
import re
import subprocess
import termios
import threading
from contextlib import suppress

from agent_support import HERE
from support import AGENT, eventually
from support.process import DEADLINE, environment

CTRL_C, CTRL_D, UP, LEFT = "\x03", "\x04", "\x1b[A", "\x1b[D"
TOTALS = r"(\w+): \d+ steps?,.*? trace (\w{32})"
# Opening the terminal in a new session makes it the one whose Ctrl-C signals the program.
TAKE_TERMINAL = ': <"$0"; exec "$@"'


class Terminal:
    def __init__(self, *arguments, env=None, stdin=None):
        self.ours, self.theirs = os.openpty()
        termios.tcsetwinsize(self.ours, (50, 200))
        self.process = subprocess.Popen(
            ["sh", "-c", TAKE_TERMINAL, os.ttyname(self.theirs), AGENT, *arguments],
            env=environment({"TERM": "xterm"} | (env or {})),
            cwd=HERE,
            stdin=stdin or self.theirs,
            stdout=self.theirs,
            stderr=self.theirs,
            start_new_session=True,
        )
        self.output, self.seen = b"", 0
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def read(self):
        with suppress(OSError):
            while more := os.read(self.ours, 65536):
                self.output += more

    @property
    def text(self):
        return self.output.decode(errors="replace").replace("\r\n", "\n")

    def expect(self, pattern):
        """Waits for the pattern to appear after the last one that did, and gives the match."""
        found = eventually(lambda: re.compile(pattern, re.S).search(self.text, self.seen))
        self.seen = found.end()
        return found

    def type(self, keys):
        os.write(self.ours, keys.encode())

    def ask(self, keys):
        """Types at the chat's next prompt."""
        self.expect(r"\x1b\[\?2004h.*?> ")
        self.type(keys)

    def wait(self):
        return self.process.wait(DEADLINE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.wait()
        os.close(self.theirs)
        self.reader.join(5)
        os.close(self.ours)
        print(self.text[-10_000:])
