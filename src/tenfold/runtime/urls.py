"""Tell a database's URL from a path, and show it without its secrets."""

import os
import re
from pathlib import Path

# A scheme has two letters or more, unlike a drive on Windows.
_SCHEME = r"[A-Za-z][\w+]+:"
_WEB = r"(?i:https?|ftp|file|s3|gs):"
HIDDEN = "***"


def is_url(source: object) -> bool:
    """Say whether this is a database's URL. A web address is treated as a path, and not found."""
    return isinstance(source, str) and bool(re.match(f"(?!{_WEB}){_SCHEME}//", source))


def without_secrets(source: str | os.PathLike[str]) -> str:
    """Hide a URL's password, and its parameters, since drivers take secrets under many names.

    A path comes back as it is, unless it was made from a URL, which leaves that one slash.

    >>> without_secrets("postgresql://ann:secret@host/shop?sslpassword=secret")
    'postgresql://ann:***@host/shop?***'
    """
    text = os.fspath(source)
    url = re.fullmatch(rf"(\W*(?:\w+:)?{_SCHEME}[/\\]+)(.*)", text, re.DOTALL)
    if url is None:
        # Users also try the "host=... password=..." that their drivers take.
        return re.sub(r"(?is)(?<=[\s;])(password|pwd)=.*", rf"\1={HIDDEN}", text)
    scheme, rest = url.groups()
    place, question_mark, parameters = rest.partition("?")
    if "@" in parameters:
        # Either mark may be part of a password, so nothing is safe to show.
        return scheme + HIDDEN
    place = re.sub(r":.*@", f":{HIDDEN}@", place, flags=re.DOTALL)
    return scheme + place + (f"?{HIDDEN}" if question_mark else "")


def source_name(source: str | os.PathLike[str]) -> str:
    """Return the name of a file, or of the database at a URL.

    >>> source_name("data/rows.csv"), source_name("postgresql://ann:secret@host/shop?password=x")
    ('rows.csv', 'shop')
    """
    if not is_url(source):
        return Path(without_secrets(source)).name
    place = without_secrets(source).partition("://")[2].partition("?")[0]
    path = place.rpartition("@")[2].partition("/")[2]
    return Path(path).name or "database"
