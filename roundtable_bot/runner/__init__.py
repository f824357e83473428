"""The loop that takes turns, with its claims and budget. It knows no protocol."""
