"""The data folder. Unlike the embedded server, every platform has one."""

import os
from pathlib import Path


def data_folder() -> Path:
    """Where the embedded server keeps its data, and the web server its token."""
    if home := os.environ.get("BAYESTREAM_HOME"):
        return Path(home).expanduser()
    import platformdirs

    return platformdirs.user_data_path("bayestream")
