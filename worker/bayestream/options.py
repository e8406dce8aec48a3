"""The declared options, by name, from which a front end makes its flags and its forms."""

from bayestream.declaring import Option
from bayestream.files.declared import FILE_OPTIONS
from bayestream.model.settings import SETTINGS
from bayestream.stream.options import WORKER_OPTIONS
from bayestream.teacher.options import TEACHER_OPTIONS

__all__ = ["FILE_OPTIONS", "SETTINGS", "TEACHER_OPTIONS", "WORKER_OPTIONS", "Option"]
