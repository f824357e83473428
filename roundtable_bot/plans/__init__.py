"""The planner: it drafts and revises plans, and writes fixes for findings."""
