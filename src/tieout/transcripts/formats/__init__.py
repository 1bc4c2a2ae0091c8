"""The formats of logs. To add one, write its file and list it here."""

from tieout.transcripts.formats import (
    agentdojo,
    anthropic,
    batches,
    bedrock,
    gemini,
    genai,
    google_adk,
    langchain,
    langfuse,
    langgraph,
    langsmith,
    openai_chat,
    openai_responses,
    openinference,
    opentelemetry,
    pydantic_ai,
    tau_bench,
    vercel_ai,
)

#: The first to know a thing reads it. Tracers copy each other's attributes, so particular ones come first.
FORMATS = (
    openai_chat.FORMAT,
    openai_responses.FORMAT,
    anthropic.FORMAT,
    pydantic_ai.FORMAT,
    bedrock.FORMAT,
    google_adk.FORMAT,
    gemini.FORMAT,
    langchain.FORMAT,
    batches.FORMAT,
    langgraph.FORMAT,
    tau_bench.FORMAT,
    agentdojo.FORMAT,
    langfuse.FORMAT,
    langsmith.FORMAT,
    vercel_ai.FORMAT,
    openinference.FORMAT,
    genai.FORMAT,
    opentelemetry.FORMAT,
)
