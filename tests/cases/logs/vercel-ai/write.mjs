// Writes the stream-*.json samples beside this file with the Vercel AI SDK and a scripted model. To run it:
//   npm install ai@6 zod @opentelemetry/api @opentelemetry/sdk-trace-base @opentelemetry/otlp-transformer \
//     @opentelemetry/context-async-hooks && node write.mjs
import { writeFileSync } from "node:fs";
import { context } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { JsonTraceSerializer } from "@opentelemetry/otlp-transformer";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { readUIMessageStream, simulateReadableStream, stepCountIs, streamText, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { z } from "zod";

const ask = "Please refund order A-7.";
const finish = (unified) => ({ type: "finish", finishReason: { unified }, usage: { inputTokens: {}, outputTokens: {} } });
const call = (toolName, input) => [
  { type: "tool-call", toolCallId: toolName, toolName, input: JSON.stringify(input) },
  finish("tool-calls"),
];
const answers = [
  call("get_order", { order: "A-7" }),
  call("refund", { order: "A-7", amount: 900 }),
  [
    { type: "text-start", id: "t" },
    { type: "text-delta", id: "t", delta: "I have refunded order A-7." },
    { type: "text-end", id: "t" },
    finish("stop"),
  ],
];

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
const exporter = new InMemorySpanExporter();
const tracer = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).getTracer("ai");
const result = streamText({
  model: new MockLanguageModelV3({
    doStream: async () => ({ stream: simulateReadableStream({ chunks: answers.shift() }) }),
  }),
  prompt: ask,
  stopWhen: stepCountIs(5),
  experimental_telemetry: { isEnabled: true, tracer },
  tools: {
    get_order: tool({
      description: "Look an order up.",
      inputSchema: z.object({ order: z.string() }),
      execute: async () => {
        throw Object.assign(new Error("No such order"), { stack: "" });
      },
    }),
    refund: tool({
      description: "Pay an order back.",
      inputSchema: z.object({ order: z.string(), amount: z.number() }),
      execute: async ({ amount }) => ({ refunded: amount }),
    }),
  },
});

let shown;
for await (shown of readUIMessageStream({ stream: result.toUIMessageStream() }));
const { messages } = await result.response;
await new Promise((done) => setTimeout(done, 100)); // The outermost span ends after the stream does.
const write = (name, value) => writeFileSync(new URL(name, import.meta.url), `${JSON.stringify(value)}\n`);
write("stream-ui-messages.json", [{ id: "u", role: "user", parts: [{ type: "text", text: ask }] }, shown]);
write("stream-messages.json", [{ role: "user", content: ask }, ...messages]);
const spans = JsonTraceSerializer.serializeRequest(exporter.getFinishedSpans());
write("stream-spans.json", JSON.parse(new TextDecoder().decode(spans)));
