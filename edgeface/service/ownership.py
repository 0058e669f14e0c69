"""Root's dealings with the service's user."""

import os
import pwd
from pathlib import Path

SERVICE_USER = "edgeface"


def hand_over(path: Path) -> None:
    """Give what root has just written to the owner of its folder, who could not read it otherwise."""
    if os.geteuid() == 0:
        folder = path.parent.stat()
        os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


def become_service(folder: Path) -> bool:
    """If root is looking at the service's folder, see the machine as the service does from now on."""
    if os.geteuid() != 0:
        return False
    user = next((user for user in pwd.getpwall() if user.pw_name == SERVICE_USER), None)
    if user is None or folder.stat().st_uid != user.pw_uid:
        return False
    os.initgroups(user.pw_name, user.pw_gid)
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    os.environ.update(HOME=user.pw_dir, CACHE_DIRECTORY=user.pw_dir, NUMBA_CACHE_DIR=f"{user.pw_dir}/numba")
    return True
