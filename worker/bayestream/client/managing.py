"""Making, changing, watching, moving and deleting a model."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bayestream.client.base import Connected
from bayestream.client.learning import Paths
from bayestream.encoders import with_full_path
from bayestream.errors import InvalidInput
from bayestream.jobs.backup import export_model
from bayestream.jobs.check import check
from bayestream.jobs.erase import erase_dead_texts
from bayestream.jobs.restore.importing import import_model
from bayestream.jobs.server_files import purge_files
from bayestream.model.settings import Settings
from bayestream.operations import lifecycle
from bayestream.operations.dismiss import dismiss
from bayestream.operations.status import status
from bayestream.problems import log_problem, problem
from bayestream.results import Comparison, ImportReport, Problem, RebuildReport, Status, Summary
from bayestream.store.redis import host
from bayestream.stream.alerts import stored_problems
from bayestream.stream.health import workers_of
from bayestream.stream.overview import summary_of


class ManagingMethods(Connected):
    def create(self, **settings: Any) -> Settings:
        """Make the model with these `Settings`. Optional: the first write uses the defaults."""
        wanted = Settings.chosen(with_full_path(settings))
        head = lifecycle.create_if_absent(self._store, wanted)
        if "fields" not in settings and head.state.found_subject:  # Its seeding added that field.
            wanted = wanted.changed({"fields": [head.state.found_subject]})
        if head.settings != wanted:  # The same settings are no error, so set-up can be run again.
            raise InvalidInput(problem("model_exists.settings", model=self.name))
        return wanted

    def configure(self, **settings: Any) -> Settings:
        """Change these `Settings`; running workers follow. With none, only return them."""
        if not settings:
            return self._store.existing().settings
        changed = lifecycle.configure(self._store, settings)
        if "keep_text" in settings and not changed.keep_text:
            erase_dead_texts(self._store)
        return changed

    def rebuild(
        self,
        *,
        test: Paths | None = None,
        if_worse: Callable[[Comparison], object] | None = None,
        dry_run: bool = False,
        progress: Callable[[int, int], None] | None = None,
        **settings: Any,
    ) -> RebuildReport:
        """Learn the kept examples afresh, with any `Settings` changed, and swap the result in.

        If the new settings prove clearly worse, `if_worse` is called first, and can raise to stop.
        """
        from bayestream.jobs.rebuild import rebuild

        return rebuild(
            self._store, settings, test=test, if_worse=if_worse, dry_run=dry_run, progress=progress
        )

    def drop(self) -> bool:
        """Delete the model and its streams. False if there was nothing to delete.

        It rewrites the embedded server's files. For another server, it logs what is left to do.
        """
        was_there = self._store.drop() or host.is_only_in_files(self._store)
        out_of_reach = purge_files(self._store)
        if was_there:
            for what in out_of_reach:
                log_problem(problem("left_in_server_files.log", cause=what))
        return was_there

    def exists(self) -> bool:
        return self._store.current().exists

    def summary(self) -> Summary:
        """Its kind and size. Raises UnknownModel."""
        return summary_of(self.name, self._store.existing())

    def status(self, *, reuse: float = 0) -> Status:
        """The JSON of the command `status`. Its costly parts may be `reuse` seconds old."""
        return status(self._store, reuse)

    def problems(self) -> list[Problem]:
        """Those of `status` for which no text must be scored."""
        return stored_problems(self._store)

    def server(self) -> dict[str, Any]:
        """The `server` of `status`: its `url` and, if it is `embedded`, its `data` and `socket`."""
        return host.location(self._store)

    def dismiss(self, warning: int | str) -> None:
        """End the warning of a burst, by its id, or of an unfinished seeding, by its file.

        The burst's labels are then learned in full.
        """
        dismiss(self._store, warning)

    def check(self) -> list[str]:
        """How the model's totals, counts and examples disagree; normally nothing."""
        return check(self._store)

    def health(self) -> list[str]:
        """The workers on this host that serve the model. Raises if there is none."""
        return workers_of(self._store)

    def export_to(self, path: str | os.PathLike[str]) -> None:
        """The path `-` is standard output."""
        export_model(self._store, Path(path))

    def import_from(
        self,
        path: str | os.PathLike[str],
        *,
        replace: bool = False,
        keep_later: bool = False,
        if_losing: Callable[[ImportReport], object] | None = None,
        dry_run: bool = False,
    ) -> ImportReport:
        """Load an export. With `keep_later`, the labels and forgets that it lacks are played on it.

        If anything would be lost, `if_losing` is called first, and can raise to stop.
        """
        return import_model(
            self._store,
            Path(path),
            replace=replace,
            keep_later=keep_later,
            if_losing=if_losing,
            dry_run=dry_run,
        )
