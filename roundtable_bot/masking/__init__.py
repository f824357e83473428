"""Hides secrets in text that is stored or posted."""

from roundtable_bot.masking.masker import MASK, Masker

__all__ = ["MASK", "Masker"]
