"""How good a model is: live figures, the audit, bursts and evaluation. Nothing here does I/O."""
