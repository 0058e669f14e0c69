#!/bin/sh
# Installs edgeface as a service, or upgrades it. Settings, bundle and journal are kept.
set -eu
umask 022

usage="usage: sudo $0 [--example pi|jetson|rtsp|usb] [--wheel FILE] [--onnxruntime WHEEL]
       sudo $0 --uninstall [--purge]
  --example      the settings to start from, on a first install (default: no camera)
  --wheel        install this wheel rather than the checkout
  --onnxruntime  use this GPU build of onnxruntime, in later upgrades too
  --purge        also delete the settings, keys, bundle, journal and user"

checkout=$(cd "$(dirname "$0")/.." && pwd)
prefix=/opt/edgeface
venv=$prefix/venv
units=/etc/systemd/system
settings=/etc/edgeface/edgeface.toml
example='' wheel='' gpu_wheel='' action=set_up purge=false

fail() { echo "install.sh: $*" >&2; exit 1; }
pip() { "$venv/bin/python" -m pip --quiet --disable-pip-version-check "$@"; }

install_package() {
    if ! pip --version >/dev/null 2>&1; then
        /usr/bin/python3 -m venv --clear "$venv" || fail "cannot make a venv; run: apt install python3-venv"
    fi
    if [ -z "$wheel" ]; then
        # Built from a copy, so that root leaves no files in the checkout.
        work=$(mktemp -d)
        trap 'rm -rf "$work"' EXIT
        (cd "$checkout" && cp -r pyproject.toml README.md LICENSE edgeface models "$work")
        pip wheel --no-deps --wheel-dir "$work" "$work"
        wheel=$(echo "$work"/*.whl)
    fi
    if [ -n "$gpu_wheel" ]; then
        rm -rf "$prefix/gpu"
        install -D -m 644 -t "$prefix/gpu" "$gpu_wheel"
    fi
    set -- "${wheel}[mqtt,metrics,console]"
    # NVIDIA's build needs numpy 1, and takes the place of the CPU build.
    [ ! -d "$prefix/gpu" ] || set -- "$@" "numpy<2" "$prefix"/gpu/*.whl
    pip install --only-binary :all: "$@"
    pip install --force-reinstall --no-deps "$wheel"
    if [ -d "$prefix/gpu" ]; then
        pip uninstall --yes onnxruntime
        pip install --force-reinstall --no-deps "$prefix"/gpu/*.whl
    fi
    ln -sfn "$venv/bin/edgeface" /usr/local/bin/edgeface
}

set_up() {
    [ "$(getconf LONG_BIT)" = 64 ] || fail "this system is 32-bit; install a 64-bit one"
    echo "Installing the package in $venv"
    install_package

    install -D -m 644 "$checkout/systemd/sysusers.conf" /etc/sysusers.d/edgeface.conf
    install -D -m 644 "$checkout/systemd/tmpfiles.conf" /etc/tmpfiles.d/edgeface.conf
    install -m 644 "$checkout"/systemd/edgeface* "$units"
    systemd-sysusers /etc/sysusers.d/edgeface.conf
    systemd-tmpfiles --create /etc/tmpfiles.d/edgeface.conf
    if [ ! -e "$settings" ]; then
        install -m 600 -o edgeface -g edgeface "$checkout/deploy/${example:-first}.toml" "$settings"
    elif [ -n "$example" ]; then
        echo "Keeping the settings in $settings"
    fi

    echo "Compiling for this processor and running the demo; a Pi needs a few minutes"
    rm -rf /var/cache/edgeface/numba
    (cd / && setpriv --reuid edgeface --regid edgeface --init-groups --reset-env \
        env NUMBA_CACHE_DIR=/var/cache/edgeface/numba "$venv/bin/edgeface" demo) ||
        echo "install.sh: the demo failed; run: sudo edgeface doctor" >&2

    systemctl --quiet enable edgeface.target
    "$venv/bin/edgeface" apply
    cat <<DONE
Installed. Next:
  sudo edgeface install gallery.efb
  sudoedit $settings && sudo edgeface apply
  sudo edgeface doctor
  sudo edgeface watch    (or join the group edgeface, and leave out sudo)
DONE
}

remove() {
    if [ -e "$units/edgeface.target" ]; then
        [ ! -d /run/systemd/system ] || systemctl stop edgeface.target 'edgeface-*.service'
        systemctl --quiet disable edgeface.target
    fi
    rm -rf "$units"/edgeface.target* "$units"/edgeface-worker.* "$units"/edgeface-camera@* \
        "$units"/edgeface-bridge@* /etc/sysusers.d/edgeface.conf /etc/tmpfiles.d/edgeface.conf \
        /usr/local/bin/edgeface "$prefix" /var/cache/edgeface /run/edgeface
    [ ! -d /run/systemd/system ] || systemctl daemon-reload
    if $purge; then
        rm -rf /etc/edgeface /var/lib/edgeface
        ! getent passwd edgeface >/dev/null || userdel edgeface
        ! getent group edgeface >/dev/null || groupdel edgeface
    else
        echo "Kept /etc/edgeface, and the bundle and journal in /var/lib/edgeface; --purge deletes them."
    fi
}

while [ $# -gt 0 ]; do
    case $1 in
        --example) example=${2:-}; [ -f "$checkout/deploy/$example.toml" ] || fail "$usage"; shift ;;
        --wheel) wheel=${2:-}; [ -f "$wheel" ] || fail "no wheel at '$wheel'"; shift ;;
        --onnxruntime) gpu_wheel=${2:-}; [ -f "$gpu_wheel" ] || fail "no wheel at '$gpu_wheel'"; shift ;;
        --uninstall) action=remove ;;
        --purge) purge=true ;;
        -h | --help) echo "$usage"; exit ;;
        *) fail "$usage" ;;
    esac
    shift
done
[ $action = remove ] || ! $purge || fail "--purge goes with --uninstall"
[ "$(id -u)" = 0 ] || fail "this needs root; run it with sudo"
$action
