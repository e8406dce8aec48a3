"""Export, import, drop and erase."""

from bayestream.problems.templates import Wording
from bayestream.results import SERVER_FILES

_OLDER_EXAMPLES = "the words of {count:counted older example}, no longer kept"

WORDINGS = {
    # Export.
    "export_to_terminal": Wording(
        "an export is not text: send standard output to a file or a pipe"
    ),
    "export_name_taken": Wording("{path} exists and is not an earlier export: choose another name"),
    "unwritable_file.export": Wording("cannot write {path}: {detail}"),
    "unwritable_file.standard_output": Wording("cannot write to standard output: {detail}"),
    # Import.
    "invalid_export.not_whole": Wording(
        "{path} is not a whole Bayestream export: it is cut, damaged or another kind of file. "
        "Nothing was changed."
    ),
    "model_exists.import": Wording(
        "model {model} already exists: ",
        cli="pass --replace, or choose another name",
        page="choose another name, or have an admin replace it",
    ),
    "invalid_argument.keep_later": Wording(
        "",
        cli="--keep-later goes with --replace",
        page="later labels can be kept only when a model is replaced",
    ),
    # What an import loses. Each goes on from "this import".
    "lossy_import": Wording("this import {losses}"),
    "labels_lost": Wording("loses {count:counted label} that the export does not have"),
    "forgets_lost": Wording("brings back {count:counted example} taken out since the export"),
    "changes_not_played": Wording(
        "cannot play {count:counted later change}, whose example or text is no longer kept, "
        "or whose label the imported model refuses"
    ),
    "erased_words_return": Wording(
        "cannot take out the words of {count:counted erased message}, "
        "whose text the export does not have"
    ),
    # Erase.
    "nothing_to_erase": Wording(
        "", cli="give ids, or --containing a text", page="choose a message, or search for a text"
    ),
    "search_too_short": Wording(
        "",
        cli="--containing needs at least {shortest} characters, "
        "or {shortest_word} with --whole-words",
        page="search for {shortest} characters or more, "
        "or for {shortest_word} with “Whole words only”",
    ),
    "not_in_search": Wording("{id} cannot be left out: the search does not find it"),
    "unknown_id.erase": Wording("nothing has the id {ids:listed}, so nothing was erased"),
    "invalid_argument.erase_version": Wording("version takes the `version` of a dry run"),
    "stale_preview.erase": Wording(
        "this would take messages that the preview did not show, so nothing was erased: look again"
    ),
    "unfinished_erase.interrupted": Wording("The data is not yet gone: run the erase again"),
    # What an erase or a drop cannot remove.
    "left_in_exports": Wording("exports and backups that were made before now"),
    "left_in_shared_streams": Wording(
        "the streams that workers read ",
        cli="with --input, which are their producers'",
        page="from other systems, which are their producers'",
    ),
    "left_in_counts.unsearchable": Wording(
        "the words of examples, as their texts are not kept and cannot be searched"
    ),
    "left_in_counts.older": Wording(_OLDER_EXAMPLES),
    "left_in_counts.until_rebuild": Wording(_OLDER_EXAMPLES, cli="; `rebuild` drops them"),
    "left_in_counts.no_text": Wording(
        "the words of {count:counted example} whose text was not kept"
    ),
    "left_unread": Wording(
        "{count:counted message} that another consumer group has yet to read: "
        "erase again once it has"
    ),
    "left_in_server_files": Wording(SERVER_FILES),
    "left_in_server_files.log": Wording("out of reach: {cause}"),
}
