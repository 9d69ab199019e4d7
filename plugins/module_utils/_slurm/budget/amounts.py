"""Parse an amount of money in the formats that people type."""

import re
from fractions import Fraction
from typing import Optional, Tuple

from ..._errors import InputError
from ..._rates import money

_CURRENCY = r"[^\W\d_]+|[A-Za-z]{0,2}\$|[€£¥₹]"
_AMOUNT = re.compile(rf"({_CURRENCY})? ?([-+0-9.](?:.*[0-9.])?)(?:([kKM])\b)? ?({_CURRENCY})?")
_SIGN = re.compile(r"([^-+\u22120-9]*)([-+\u2212])(.*)")
_FACTORS = {None: 1, "k": 10**3, "K": 10**3, "M": 10**6}
# Digits are in groups of three, or in the Indian style: groups of two before the last group.
_GROUPED = re.compile(
    r"([1-9][0-9]{0,2}([,. '\u2019_])(?:(?:[0-9]{3}\2)*|(?:[0-9]{2}\2)+)[0-9]{3})(?:(?!\2)[.,]([0-9]+))?"
)
_SYMBOLS = {
    "$": ("usd", "aud", "cad", "hkd", "mxn", "nzd", "sgd", "twd"),
    "us$": ("usd",),
    "€": ("eur",),
    "£": ("gbp",),
    "¥": ("cny", "jpy"),
    "₹": ("inr",),
}


def parse_amount(value: object, where: str) -> Tuple[Fraction, Optional[str]]:
    """Return the number, and the currency if one is written before or after the number."""
    match = _AMOUNT.fullmatch(" ".join(str(value).split()))
    if not match or (match.group(1) and match.group(4)):
        raise _invalid_amount(value, where)
    before, number, factor, after = match.groups()
    if isinstance(value, float) and 1 <= value < 1000 and value.is_integer():
        raise InputError(
            f"{where} is {value!r}, which is also what YAML makes of {value:.3f}. Write {value:.0f} or {value:.0f}000."
        )
    ambiguous = re.fullmatch(r"([1-9][0-9]{0,2})([.,])([0-9]{3})", number)
    if ambiguous:
        integer, mark, rest = ambiguous.groups()
        raise InputError(
            f"{where} is {value!r}, whose {'comma' if mark == ',' else 'point'} may be a thousands separator or a "
            f'decimal mark. Write {integer}{rest} or "{integer}.{rest}0".'
        )
    grouped = _GROUPED.fullmatch(number)
    if grouped:
        number = f"{grouped.group(1).replace(grouped.group(2), '')}.{grouped.group(3) or ''}"
    elif re.fullmatch(r"[0-9]+,[0-9]{1,2}", number):
        number = number.replace(",", ".")
    try:
        return Fraction(money(number, where)) * _FACTORS[factor], before or after
    except InputError as error:
        raise _invalid_amount(value, where) from error


def parse_signed_amount(value: object, where: str) -> Tuple[Fraction, Optional[str], str]:
    """Return the size of the amount, its currency, and its sign, which is +, - or empty."""
    if isinstance(value, (int, float)) and value < 0:
        return (*parse_amount(-value, where), "-")
    match = _SIGN.fullmatch(value.strip()) if isinstance(value, str) else None
    if not match:
        return (*parse_amount(value, where), "")
    return (*parse_amount(match.group(1) + match.group(3), where), "+" if match.group(2) == "+" else "-")


def is_currency(written: str, currency: str) -> bool:
    """Return whether a currency code or symbol can mean the currency of the prices."""
    one, other = written.lower(), currency.lower()
    return one == other or other in _SYMBOLS.get(one, ()) or one in _SYMBOLS.get(other, ())


def _invalid_amount(value: object, where: str) -> InputError:
    return InputError(f"{where} is {value!r}. Give a number, zero or more, and at most one currency, as in 5000 USD.")
