"""Runs a program in its own mount namespace, where SIGUSR1 kills a folder and SIGUSR2 revives it.

Usage, under `unshare --map-root-user --mount`: dead_mount.py FOLDER PROGRAM...
The dead folder is a FUSE mount that nobody serves, which waits as NFS does for a lost server.
"""

import ctypes
import os
import signal
import subprocess
import sys

LIBC = ctypes.CDLL(None, use_errno=True)
PR_SET_PDEATHSIG, MNT_DETACH = 1, 2

folder = os.fsencode(sys.argv[1])
program = subprocess.Popen(
    sys.argv[2:], preexec_fn=lambda: LIBC.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGUSR2])

signal.sigwait([signal.SIGUSR1])
server = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={server},rootmode=40000,user_id=0,group_id=0".encode()
assert LIBC.mount(b"dead", folder, b"fuse", 0, options) == 0, ctypes.get_errno()
print("the folder is dead", file=sys.stderr, flush=True)

signal.sigwait([signal.SIGUSR2])
assert LIBC.umount2(folder, MNT_DETACH) == 0, ctypes.get_errno()
os.close(server)
sys.exit(program.wait())
