"""Histories of ordinary work, played against the product and judged by an oracle."""
