"""Reviewing a change: its turns, prompts, replies and report."""
