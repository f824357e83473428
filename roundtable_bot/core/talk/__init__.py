"""The talk protocol, which serves `ask`, `debate` and `chat` in different styles."""
