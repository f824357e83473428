"""`ask`, `debate` and `chat`: their turns, prompts, replies and report."""
