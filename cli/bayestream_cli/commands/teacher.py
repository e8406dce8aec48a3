"""Running a teacher."""

from typing import Annotated

from typer import Option

from bayestream_cli.commands.worker import start_logging, stop_on_signals
from bayestream_cli.flags import Json, Target, assignments
from bayestream_cli.output import counted, report


def teacher(
    *,
    endpoint: Annotated[
        str | None, Option(metavar="URL", help="An OpenAI-compatible server. Texts are sent there.")
    ] = None,
    llm: Annotated[
        str | None, Option(metavar="NAME", help="The LLM, as that server names it.")
    ] = None,
    function: Annotated[
        str | None,
        Option(metavar="MODULE:NAME", help="Call NAME(text, labels) in place of an LLM."),
    ] = None,
    backlog: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Label the N that review would choose, and exit."),
    ] = None,
    drain: Annotated[bool, Option("--drain", help="Exit once nothing waits.")] = False,
    budget: Annotated[int, Option(min=1, help="The most calls in any hour.")] = 10_000,
    concurrency: Annotated[int, Option(min=1, help="The most calls at once.")] = 4,
    describe: Annotated[
        list[str] | None,
        Option(metavar="LABEL=TEXT", help="Tell the LLM what a label means. Repeat for several."),
    ] = None,
    by: Annotated[
        str, Option(metavar="WHO", help="The sender of its labels, which becomes a machine.")
    ] = "teacher",
    timeout: Annotated[float, Option(help="Seconds to wait for the LLM's reply.")] = 60.0,
    target: Target,
    json: Json = False,
) -> None:
    """Ask an LLM about the messages that the model declines, and learn from its answers.

    The key is BAYESTREAM_LLM_KEY, or else OPENAI_API_KEY.

    Example: bayestream teacher --endpoint http://localhost:11434/v1 --llm llama3.2
    """
    stop = stop_on_signals()
    start_logging(json, target.model)
    done = target.client.teacher(
        endpoint=endpoint,
        llm=llm,
        function=function,
        backlog=backlog,
        drain=drain,
        budget=budget,
        concurrency=concurrency,
        describe=dict(assignments("--describe", describe)),
        by=by,
        timeout=timeout,
        stop=stop,
    )
    said = [f"labelled {counted(done['labelled'], 'message')} in {counted(done['calls'], 'call')}"]
    said += [f"{done['repeats']:,} needed no call"] * bool(done["repeats"])
    said += [f"{count:,} got no label ({reason})" for reason, count in done["unanswered"].items()]
    report(json, done, "; ".join(said))
