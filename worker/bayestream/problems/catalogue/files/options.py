"""Paths and options that cannot be used, whatever the files hold."""

from bayestream.problems.templates import Wording

WORDINGS = {
    "not_a_path": Wording(
        "pass a path, a list of paths or a DataFrame; `learn_many` takes examples"
    ),
    "no_file_given": Wording("there is no file to read"),
    "unknown_file_option": Wording("there is no option {option!r}; there are {options:listed}"),
    "unused_file_option": Wording(
        "",
        cli="{option:flag} says how to read a file: {remedy}",
        page="an option says how to read a file, and there is none",
    ),
    "conflicting_file_options.label_column": Wording(
        "",
        cli="pass either --label or --label-column, not both",
        page="fill in either “One label for all rows” or “Label column”, not both",
        controls=("label", "label_column"),
    ),
    "conflicting_file_options.label_level": Wording(
        "",
        cli="pass either --label or --label-level, not both",
        page="the rows cannot have both one label and the labels of their folders",
    ),
    "conflicting_file_options.unlabelled": Wording(
        "the rows cannot be both unlabelled and given labels"
    ),
    "conflicting_file_options.shuffle": Wording(
        "",
        cli="pass either --time-column or --shuffle, not both",
        page="the rows cannot be both shuffled and in order of time",
    ),
    "conflicting_file_options.no_holdout": Wording(
        "",
        cli="--time-column and --shuffle choose the rows to hold out, so they go with --holdout",
        page="no rows are held out, so there are none to choose",
    ),
    "bad_file_option.format": Wording(
        "",
        cli="--file-format takes one of {formats:listed}",
        page="“Format” takes one of {formats:listed}",
        controls=("format",),
    ),
    "bad_file_option.format_of_folder": Wording(
        "{folder} is a folder", cli=", whose --file-format is text, mail or mbox"
    ),
    "bad_file_option.delimiter": Wording(
        "",
        cli="--delimiter takes one character, or `tab`",
        page="“Separator” takes one character, or the word tab",
        controls=("delimiter",),
    ),
    "bad_file_option.encoding": Wording(
        "",
        cli="--encoding {encoding} is not a text encoding that Python knows",
        page="{encoding} is not a known text encoding: change “Encoding”",
        controls=("encoding",),
    ),
    "bad_file_option.label_level": Wording(
        "", cli="--label-level takes 0 or more", page="the level of the labels must be 0 or more"
    ),
    "bad_file_option.label_level_of_file": Wording(
        "it is a file", cli=", so --label-level can only be 0"
    ),
    "bad_stop_word_file": Wording(
        "",
        cli="--stop-words takes `english` or a file: {cause}",
        page="the stop words cannot be read: {cause}",
    ),
    "bad_stop_word_file.encoding": Wording(
        "{file} is not UTF-8 text: save the stop words as UTF-8"
    ),
    "bad_stop_word_file.empty": Wording("{file} holds no stop words"),
}
