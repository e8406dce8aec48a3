"""`bayestream serve` as a real process."""

import re
import subprocess
import tempfile
from pathlib import Path

from tests.support.servers import eventually
from tests.support.streams import COMMAND, clean_environment


class WebServer(subprocess.Popen):
    def __init__(self, *arguments, command=COMMAND, cwd=None, **variables):
        """The arguments start with `serve` or `demo`. It takes a free port."""
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        super().__init__(
            [*map(str, [*command, *arguments]), "--port", "0"],
            stdout=self._log,
            stderr=self._log,
            cwd=cwd,
            env=clean_environment(**variables),
        )
        eventually(lambda: "serving on" in self.log or self.poll() is not None, what="serve")
        assert self.poll() is None, self.log
        self.address = re.search(r"serving on (http://\S+?)/", self.log)[1]
        link = re.search(r"sign in with (\S+token=(\w+))", self.log)
        self.link, self.token = link.groups() if link else (None, None)

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def __exit__(self, *_):
        self.terminate()
        try:
            self.wait(30)
        finally:
            self.kill()
            self._log.close()
