"""The process that asks an LLM, or a function, about what the model is unsure of."""
