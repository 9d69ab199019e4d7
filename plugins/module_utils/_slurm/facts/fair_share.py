"""Each association's share of the cluster and its recent usage, from `sshare`."""

from typing import Dict, List, Optional

from ..._errors import ParseError
from ..._runner import Runner

COMMAND = (
    *("sshare", "--all", "--noheader", "--parsable2"),
    "--format=Account,User,Partition,RawShares,NormShares,RawUsage,EffectvUsage,FairShare",
)


def read_fair_share(runner: Runner) -> List[Dict[str, object]]:
    return parse_fair_share(runner.run(COMMAND))


def parse_fair_share(text: str) -> List[Dict[str, object]]:
    """Return the rows in tree order, without the root account."""
    rows: List[Dict[str, object]] = []
    account_at_depth: Dict[int, str] = {}
    for line in text.splitlines():
        try:
            indented, user, partition, shares, share, usage, used, factor = line.split("|")
            account = indented.lstrip(" ")
            depth = len(indented) - len(account)
            if not user:
                account_at_depth[depth] = account
            row: Dict[str, object] = {
                "account": account,
                "parent": None if user else account_at_depth.get(depth - 1),
                "user": user or None,
                "partition": partition or None,
                "shares": int(shares) if shares.isdigit() else None,
                "share": _number(share),
                "raw_usage": int(usage or 0),
                "usage": _number(used),
                "factor": _number(factor),
            }
        except ValueError as error:
            raise ParseError(f"`sshare` printed a line that cannot be read: {line[:300]!r}") from error
        if user or account != "root":
            rows.append(row)
    return rows


def _number(text: str) -> Optional[float]:
    # Without any usage, some releases divide by zero.
    return None if text.lstrip("-") in ("", "nan", "inf") else float(text)
