"""A model whose replies pass the gate before pydantic-ai sees them."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from pydantic_ai import ModelSettings, RunContext
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, TextPart, UserPromptPart
from pydantic_ai.models import CompletedStreamedResponse, Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.usage import RequestUsage

from tieout.integrations.drafts import Correction, Fallback

#: Takes a response, and whether it is the model's last try.
Review = Callable[[ModelResponse, bool], Correction | Fallback | None]


class CheckedModel(WrapperModel):
    """Asks again inside one request, so that a withheld reply enters neither the history nor a stream."""

    def __init__(self, wrapped: Model, review: Review) -> None:
        super().__init__(wrapped)
        self._review = review

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        """Ask until a reply passes or the tries run out."""
        return await self._until_sound(
            messages, lambda sent: self.wrapped.request(sent, model_settings, model_request_parameters)
        )

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncGenerator[StreamedResponse]:
        """The same for a stream, which is read to its end and then played again."""

        async def read_whole(sent: list[ModelMessage]) -> ModelResponse:
            opened = self.wrapped.request_stream(sent, model_settings, model_request_parameters, run_context)
            async with opened as stream:
                async for _ in stream:
                    pass
            return stream.get()

        response = await self._until_sound(messages, read_whole)
        yield CompletedStreamedResponse(
            response, model_request_parameters=model_request_parameters, replay_events=True
        )

    async def _until_sound(
        self, messages: list[ModelMessage], ask: Callable[[list[ModelMessage]], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        spent: RequestUsage | None = None
        while True:
            response = await ask(messages)
            if spent is not None:  # Limits and bills must count the withheld tries too.
                response = replace(response, usage=spent + response.usage)
            answer = await asyncio.to_thread(self._review, response, False)
            if answer is None:
                return response
            if isinstance(answer, Fallback):
                return replace(response, parts=[TextPart(answer.text)], provider_response_id=None)
            spent = response.usage
            instructions = getattr(messages[-1], "instructions", None)
            correction = ModelRequest([UserPromptPart(answer.reason)], instructions=instructions)
            messages = [*messages, ModelResponse([TextPart(answer.draft)]), correction]
