"""Running a teacher."""

from bayestream_cli.commands.worker import start_logging, stop_on_signals
from bayestream_cli.flags import Json, Target
from bayestream_cli.option_flags import TeacherFlags
from bayestream_cli.output import counted, report


def teacher(*, options: TeacherFlags, target: Target, json: Json = False) -> None:
    """Ask an LLM about the messages that the model declines, and learn from its answers.

    The key is BAYESTREAM_LLM_KEY. For OpenAI itself, OPENAI_API_KEY will do.

    Example: bayestream teacher --endpoint http://localhost:11434/v1 --llm llama3.2
    """
    stop = stop_on_signals()
    start_logging(json, target.model)
    done = target.client.teacher(stop=stop, **options)
    said = [f"labelled {counted(done['labelled'], 'message')} in {counted(done['calls'], 'call')}"]
    if done["repeats"]:
        said.append(f"{done['repeats']:,} needed no call")
    said += [f"{count:,} got no label ({reason})" for reason, count in done["unanswered"].items()]
    report(json, done, "; ".join(said))
