#!/bin/bash
# Runs the installer in a throw-away overlay of this machine's root, boots systemd there in namespaces of
# its own, and uses, upgrades and removes the service. For Debian, as root, after `make setup`.
# shellcheck disable=SC2016
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)

if [ "${1:-}" != --unshared ]; then
    work=$(mktemp -d)
    group=$(findmnt -nft cgroup2 -o TARGET)$(sed -n 's/^0:://p' /proc/self/cgroup)/edgeface-test-$$
    mkdir "$group"
    trap 'find "$group" -depth -type d -exec rmdir {} +; rm -rf "$work"' EXIT
    unshare --mount --propagation private "$0" --unshared "$work" "$group"
    exit
fi

work=$2 group=$3 root=$2/root
mount -t tmpfs tmpfs "$work"
mkdir "$work"/{upper,scratch,root}
mount -t overlay overlay -o "lowerdir=/,upperdir=$work/upper,workdir=$work/scratch" "$root"
for folder in dev run sys; do mount -t tmpfs -o mode=755 tmpfs "$root/$folder"; done
for node in null zero full random urandom tty; do cp -a "/dev/$node" "$root/dev/"; done
mkdir -p "$root"/{sys/fs/cgroup,dev/shm,dev/pts,srv/checkout}
mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
ln -s pts/ptmx "$root/dev/ptmx"
mount -t proc -o ro proc "$root/proc"
mount --bind -o ro "$checkout" "$root/srv/checkout"
"$checkout/.venv/bin/python" -m build --quiet --outdir "$root/srv" "$checkout"
demo=/srv/checkout/models/shipped/demo

echo "== install"
chroot "$root" /srv/checkout/deploy/install.sh
cp "$checkout/models/shipped/demo/clip.mp4" "$root/srv/clip.mp4"
chroot "$root" env HOME=/srv edgeface build "$demo/photos" -o /srv/gallery.efb
cat > "$root/etc/edgeface/edgeface.toml" <<'TOML'
[metrics]
[console]
[cameras."front door"]
source = "/srv/clip.mp4"
[cameras.missing]
source = "/dev/video9"
TOML
chroot "$root" edgeface apply

echo "== boot"
# Only our target and the journal start: nothing of this machine's own, and nothing that tunes the kernel.
chroot "$root" bash -e <<'SHELL'
for unit in sysinit basic; do
    printf '[Unit]\nDefaultDependencies=no\nWants=systemd-journald.service\n' > /etc/systemd/system/$unit.target
done
rm -rf /{etc,lib}/systemd/system/{sysinit,basic,local-fs,sockets}.target.wants /lib/systemd/system-generators
SHELL
umount "$root/proc"
(
    echo $BASHPID > "$group/cgroup.procs"
    exec unshare --pid --fork --kill-child --net --ipc --uts --cgroup --mount sh -ec '
        cd "$0"
        mount -t proc proc proc
        mount --bind -o ro proc/sys proc/sys
        mount -t sysfs -o ro sysfs sys
        mount -t cgroup2 cgroup2 sys/fs/cgroup
        pivot_root . mnt
        umount -l /mnt
        exec env -i container=other /lib/systemd/systemd --unit=edgeface.target' "$root"
) &
keeper=$!
disown
trap 'kill -KILL $keeper; while grep -q "populated 1" "$group/cgroup.events"; do sleep 0.1; done' EXIT

inside() { nsenter --all --target "$(pgrep --parent $keeper)" env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin PIP_NO_INDEX=1 bash -ec "$1"; }
expect() {
    local deadline=$((SECONDS + 150))
    while [ $SECONDS -lt $deadline ]; do
        inside "$1" >/dev/null 2>&1 && echo "ok: $1" && return
        sleep 1
    done
    echo "FAILED: $1"
    inside "journalctl --no-pager -n 60; $1"
    return 1
}
worker() { inside 'systemctl show -P MainPID edgeface-worker'; }

expect 'journalctl -u edgeface-worker | grep "cannot read the bundle"'
inside 'edgeface install /srv/gallery.efb'
expect 'systemctl is-active edgeface-worker'
expect 'edgeface watch --history | grep "front door  identified"'
expect 'edgeface watch --history | grep "missing  camera .* offline, /dev/video9"'
expect 'exec 3<>/dev/tcp/127.0.0.1/9750; printf "GET /metrics HTTP/1.0\r\n\r\n" >&3; grep "edgeface_up 1" <&3'
expect 'exec 3<>/dev/tcp/127.0.0.1/8750'
expect '[ "$(stat -c %U:%a /var/lib/edgeface/gallery.efb /run/edgeface/events | xargs)" = "edgeface:600 edgeface:660" ]'
expect 'setpriv --reuid nobody --regid nogroup --groups edgeface edgeface watch --present'
expect 'setpriv --reuid nobody --regid nogroup --clear-groups edgeface watch 2>&1 | grep "join the group edgeface"'
expect 'edgeface doctor | grep -c -e "as the user edgeface" -e "^ok    bundle" -e "^FAIL  camera missing" | grep 3'
inside 'systemctl reload edgeface-worker'
expect 'journalctl -u edgeface-worker | grep reloaded'

echo "== forget"
inside 'edgeface forget composite-a'
expect '! grep -r composite-a /var/lib/edgeface && [ "$(stat -c %U /var/lib/edgeface/gallery.efb)" = edgeface ]'

echo "== watchdog"
inside "kill -STOP $(worker)"
expect 'journalctl -u edgeface-worker | grep "Watchdog timeout"'
expect 'systemctl is-active edgeface-worker && edgeface watch --present'
expect '[ "$(systemctl show -P NRestarts edgeface-camera@missing)" = 0 ]'

echo "== upgrade, with a camera less"
before=$(worker)
inside 'sed -i "/missing/,\$d" /etc/edgeface/edgeface.toml; /srv/checkout/deploy/install.sh --wheel /srv/*.whl'
expect 'systemctl is-active edgeface-worker && ! systemctl is-active edgeface-camera@missing'
[ "$(worker)" != "$before" ]
expect 'edgeface watch --history | grep missing'

echo "== uninstall"
inside '/srv/checkout/deploy/install.sh --uninstall'
expect '! pgrep -u edgeface && [ -e /var/lib/edgeface/gallery.efb ] && [ ! -e /opt/edgeface ]'
inside '/srv/checkout/deploy/install.sh --uninstall --purge'
expect '! id edgeface && [ -z "$(find /etc /run /var/lib /var/cache /usr/local/bin -name "edgeface*" -not -path "/run/systemd/*")" ]'
echo "passed"
