"""Writes observe.jsonl, whose tools are plain spans, without a server. To run it: pip install langfuse"""

import json
from pathlib import Path

from google.protobuf.json_format import MessageToDict
from langfuse import Langfuse, observe
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

exporter = InMemorySpanExporter()
client = Langfuse(public_key="-", secret_key="-", base_url="http://127.0.0.1:9", span_exporter=exporter)
TOOLS = [{"name": name, "input_schema": {"type": "object"}} for name in ("get_order", "refund")]


@observe()
def get_order(order):
    return "total: 900"


@observe()
def refund(order, amount):
    return "refunded"


@observe()
def agent(ask):
    request = {"messages": [{"role": "user", "content": ask}], "tools": TOOLS}
    with client.start_as_current_observation(as_type="generation", name="plan", input=request) as planning:
        planning.update(output={"role": "assistant", "content": "I will refund it."})
    get_order(order="A-7")
    refund(order="A-7", amount=900)


agent("Please refund order A-7.")
client.flush()
export = MessageToDict(encode_spans(exporter.get_finished_spans()))
Path(__file__).with_name("observe.jsonl").write_text(f"{json.dumps(export)}\n")
