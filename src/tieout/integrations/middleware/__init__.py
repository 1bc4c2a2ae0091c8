"""The parts of the adapter for LangChain, whose public face is `langchain`."""
