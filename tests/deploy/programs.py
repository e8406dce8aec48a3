"""The servers that the files in deploy/ are for."""

import shutil
import subprocess
from contextlib import contextmanager

from tests.support import need


@contextmanager
def running(folder, program, flags):
    need(shutil.which(program), f"{program} is not installed")
    command = [program, *(f"--{name}={value}" for name, value in flags.items())]
    with (folder / f"{program}.log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        try:
            yield
        finally:
            process.kill()
            process.wait()
