"""Who may see the console: those who have its token, and who reach it by its own address."""

import re
import secrets
from urllib.parse import quote

from edgeface.config import ConsoleSettings, read_secret, state_folder
from edgeface.errors import EdgefaceError
from edgeface.files import write_private
from edgeface.service.ownership import hand_over

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def load_token(settings: ConsoleSettings) -> str:
    """The token in the settings' file, or else in the state folder, where the first run makes one."""
    path = settings.token_file or state_folder() / "console-token"
    if settings.token_file is None and not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(path, secrets.token_urlsafe(24).encode())
        hand_over(path)
    if not re.fullmatch(r"[!-~]{16,256}", token := read_secret(path)):
        raise EdgefaceError(f"{path}: not a usable token; write 16 to 256 ASCII characters, without spaces")
    return token


def link(settings: ConsoleSettings, token: str | None = None) -> str:
    """The token goes in the fragment, which a browser sends to no server."""
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    return f"http://{host}:{settings.port}/" + (f"#token={quote(token, safe='')}" if token else "")


def is_our_host(header: str, settings: ConsoleSettings) -> bool:
    """Any port will do, as an SSH tunnel may change it. A foreign name is another site's doing."""
    return re.sub(r":[0-9]+\Z", "", header).strip("[]").lower() in (*LOOPBACK, settings.host.lower())


def has_token(header: str, token: str) -> bool:
    return secrets.compare_digest(header.encode(), f"Bearer {token}".encode())
