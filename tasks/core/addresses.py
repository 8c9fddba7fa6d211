"""Keep passwords out of settings, and so out of messages, manifests and Prefect's records.

A setting holds an address without its password. The password stays in this process, and
`with_password` puts it back for the one call that connects.
"""

import re
from urllib.parse import quote

_OPTION = (
    r"(?:host|hostaddr|port|dbname|database|user|uid|user id|username|server|data source|driver|"
    r"dsn|service|passfile|options|\w*application_?name|client_encoding|connect_timeout|"
    r"\w*schema|require\w+|krbsrvname|load_balance_hosts|tcp_user_timeout|"
    r"channel_binding|target_session_attrs|keepalives\w*|gss\w+|ssl\w*|region|schema|endpoint\w*)"
)
_SECRET = r"[\w-]*(?:password|passwd|pwd|secret|token|signature|sig|_key|accountkey)"
_NAME = rf"(?:{_OPTION}|{_SECRET})"

# One slash is enough, since that is what `Path` leaves of two.
_SCHEME = re.compile(r"\s*(?:jdbc:(?:\w+:(?=\w*[:/]))*/*|[a-z][\w+.-]+:/+)", re.I)
_OBJECT_STORE = re.compile(r"\s*(?:s3a?|gc?s|az|abfss?|file):", re.I)
_KEYWORDS = re.compile(rf"\s*(?:{_SECRET}\s*=|{_OPTION}\s*=.*[\s;]{_NAME}\s*=)", re.I | re.S)
_LOGIN_FIRST = re.compile(r"[\w.@-]+:.+@[\w.()-]+(?::\d+\)?)?(?:/[\w-]*)?(?:\?.*)?", re.S)
_FIRST_OPTION = re.compile(rf"[?;]{_NAME}=|\Z", re.I)
# People do not escape what they paste, so a secret runs on to the next option that we know.
_SECRET_OPTION = re.compile(
    rf"(?:^|(?<=[?&;\s])){_SECRET}\s*=\s*(?:'(?:\\.|[^'])*'|\{{[^}}]*\}})?"
    rf".*?(?:[&;\s]+(?={_NAME}\s*=)|\Z)",
    re.I | re.S,
)
_SQL_STRING = re.compile(r"'((?:[^']|'')*)'")

_full_forms: dict[str, str] = {}


def is_address(location: str) -> bool:
    """Tell a URL or a database's connection string from the path of a file."""
    return bool(
        "://" in location
        or _SCHEME.match(location)
        or _KEYWORDS.match(location)
        or _LOGIN_FIRST.fullmatch(location)
    )


def without_password(location: str) -> str:
    """Remove an address's password, and remember it for `with_password`. A path stays as it is.

    >>> without_password("postgresql://ana:se/cr@t@db/shop?sslmode=require")
    'postgresql://ana@db/shop?sslmode=require'
    >>> without_password("host=db password='top secret' user=ana")
    'host=db user=ana'
    """
    if not is_address(location):
        return location
    public = full = location
    if not _KEYWORDS.match(location):
        public, full = _login_apart(location)
    if _SECRET_OPTION.search(public):
        public = _SECRET_OPTION.sub("", public).rstrip("?&; ")
    if public != location:
        _full_forms[public] = full
    return public


def sql_without_passwords(sql: str) -> str:
    """Do the same to each address that a query quotes, as one that calls `dblink` does."""

    def cleaned(quoted: re.Match[str]) -> str:
        return "'" + without_password(quoted[1].replace("''", "'")).replace("'", "''") + "'"

    public = _SQL_STRING.sub(cleaned, sql)
    if public != sql:
        _full_forms[public] = sql
    return public


def redacted(text: str) -> str:
    """Remove the passwords from a value that may be either an address or a query."""
    return without_password(sql_without_passwords(text))


def with_password(public: str) -> str:
    """Return an address or a query with its password, which in a URL is percent-encoded."""
    return _full_forms.get(public, public)


def _login_apart(address: str) -> tuple[str, str]:
    """Return the address without the password before its @, and with that password escaped."""
    scheme, options = _SCHEME.match(address), _FIRST_OPTION.search(address)
    assert options is not None
    start = scheme.end() if scheme else 0
    login, _, place = address[start : options.start()].rpartition("@")
    is_oracle = address.lower().startswith("jdbc:oracle")
    user, has_password, password = login.partition("/" if is_oracle else ":")
    # A file's name in a bucket may hold a colon and an @ too.
    if not has_password or ("/" in user and _OBJECT_STORE.match(address)):
        return address, address
    before, after = address[:start], f"@{place}{address[options.start() :]}"
    return f"{before}{user}{after}", f"{before}{_escaped(user)}:{_escaped(password)}{after}"


def _escaped(text: str) -> str:
    return re.sub(r"%(?![0-9a-fA-F]{2})", "%25", quote(text, safe="%"))
