"""Formats an exact number as decimal text."""

from fractions import Fraction


def decimal_text(value: Fraction, places: int = 6, at_least: int = 2) -> str:
    """Round to `places` decimals, and remove trailing zeros while keeping `at_least` decimals."""
    whole, part = divmod(round(abs(value) * 10**places), 10**places)
    digits = f"{part:0{places}}".rstrip("0").ljust(at_least, "0")
    return f"{'-' if value < 0 else ''}{whole}.{digits}".rstrip(".")
