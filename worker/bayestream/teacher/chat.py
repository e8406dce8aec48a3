"""An OpenAI-compatible chat endpoint as the teacher."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from uuid import uuid4

import openai

from bayestream.problems import log_problem, problem
from bayestream.teacher import prompt
from bayestream.teacher.cuts import Cuts
from bayestream.teacher.endpoint import Endpoint
from bayestream.teacher.replies import TOO_LONG, AskAgain, Choices, Failure, Reply, usable
from bayestream.teacher.responses import BadRequest, Completion, Response, too_long
from bayestream.text.documents import Document

_PLAINEST_FORM = 3
_FEWEST_CHARACTERS = 500
_PADDING = "Please read all of the following with care, from its first line to its last.\n\n"


@dataclass(frozen=True)
class _Question:
    document: Document
    choices: Choices
    form: int
    characters: int = prompt.MOST_CHARACTERS  # of the message
    opening: str = ""  # words that change nothing but the prompt

    @property
    def conversation(self) -> list[Any]:
        task, message = prompt.conversation(self.document, self.choices, self.characters)
        return [task | {"content": self.opening + task["content"]}, message]

    @property
    def words(self) -> str:
        return "\n".join(each["content"] for each in self.conversation)

    @property
    def options(self) -> dict[str, Any]:
        """Best first. Reasoning models refuse a temperature, and some servers a schema, or JSON."""
        schema = {"name": "labelling", "strict": True, "schema": prompt.schema(self.choices)}
        structured = {"response_format": {"type": "json_schema", "json_schema": schema}}
        as_json = {"response_format": {"type": "json_object"}}
        steady: dict[str, Any] = {"temperature": 0}
        return (structured | steady, structured, as_json | steady, {})[self.form]


class Chat:
    def __init__(self, endpoint: str, llm: str, timeout: float) -> None:
        self.name = llm
        self._endpoint = Endpoint(endpoint)
        self._client = self._endpoint.connect(timeout)
        self._form: int | None = None  # the one that the server has taken
        self._cuts = Cuts()
        self._has_shortened = False

    def close(self) -> None:
        self._client.close()

    def __call__(self, document: Document, choices: Choices) -> Reply:
        return self._ask(_Question(document, choices, self._form or 0))

    def ask_afresh(self, document: Document, choices: Choices) -> Reply:
        opening = f"This is request {uuid4().hex[:8]}.\n\n"
        return self._ask(_Question(document, choices, self._form or 0, opening=opening))

    def _ask(self, question: _Question) -> Reply:
        """A form is given up only if this very message then passes in a plainer one."""
        try:
            completion = self._complete(question)
        except BadRequest:
            if self._form is not None or question.form == _PLAINEST_FORM:
                raise
            raise AskAgain(partial(self._ask, replace(question, form=question.form + 1))) from None
        self._form = question.form
        return self._reply(question, completion)

    def _reply(self, question: _Question, completion: Completion) -> Reply:
        is_cut = self._cuts.is_cut(completion.prompt_tokens, question.words)
        if is_cut is None:
            raise AskAgain(partial(self._test_for_a_cut, question, completion))
        if is_cut and self._cuts.is_count_real is None:
            raise AskAgain(partial(self._test_the_count, question, completion))
        if is_cut:
            raise self._shorter(question)
        return usable(prompt.read_reply(completion.written, question.choices))

    def _test_for_a_cut(self, question: _Question, first: Completion) -> Reply:
        longer = self._complete(replace(question, opening=_PADDING + question.opening))
        self._cuts.note_test(first.prompt_tokens, question.words, longer.prompt_tokens)
        return self._reply(question, first)

    def _test_the_count(self, question: _Question, first: Completion) -> Reply:
        """With a prompt that any context holds."""
        choices = replace(question.choices, labels={"yes": "", "no": ""})
        least = self._complete(_Question(Document("yes"), choices, question.form))
        self._cuts.is_count_real = least.prompt_tokens != first.prompt_tokens
        return self._reply(question, first)

    def _shorter(self, question: _Question) -> Exception:
        length = len(prompt.message(question.document, question.characters))
        if length <= _FEWEST_CHARACTERS:
            return too_long()
        if not self._has_shortened:
            self._has_shortened = True
            log_problem(problem("small_context"))
        shorter = replace(question, characters=max(length // 2, _FEWEST_CHARACTERS))
        return AskAgain(partial(self._ask, shorter))

    def _complete(self, question: _Question) -> Completion:
        try:
            sent = self._client.chat.completions.with_raw_response.create(
                model=self.name, messages=question.conversation, **question.options
            ).http_response
        except openai.APIStatusError as error:
            sent = error.response
        except openai.APITimeoutError:
            raise Failure(problem("endpoint_timeout")) from None
        except openai.APIConnectionError:
            raise Failure(problem("endpoint_unreachable"), is_outage=True) from None
        wait = sent.headers.get("retry-after")
        try:
            return Response(
                self._endpoint, question.words, sent.status_code, sent.content, wait
            ).read()
        except Failure as failure:
            if failure.reason == TOO_LONG:
                raise self._shorter(question) from None
            raise
