"""What a value of AccountingStorageEnforce makes Slurm enforce."""

from typing import List, Optional

# `scontrol show config` prints the expanded list, and slurm.conf may have any of these short forms.
_IMPLIED = {
    "0": (),
    "none": (),
    "1": ("associations",),
    "2": ("associations", "limits"),
    "all": ("associations", "limits", "qos", "safe", "wckeys"),
    "limits": ("associations", "limits"),
    "qos": ("associations", "qos"),
    "safe": ("associations", "limits", "safe"),
    "wckeys": ("associations", "wckeys"),
}


def enforced_by(value: Optional[str]) -> List[str]:
    """Return the value's words in lower case, with the words that they imply."""
    words = filter(None, (value or "").lower().split(","))
    return list(dict.fromkeys(implied for word in words for implied in _IMPLIED.get(word, [word])))


def requires_associations(value: Optional[str]) -> bool:
    return "associations" in enforced_by(value)
