# shellcheck shell=bash
# Sourced by the other scripts: installs the Debian or Ubuntu packages that are missing.

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "not Debian or Ubuntu: assuming the equivalents of these are installed: $*" >&2
        return
    fi
    local installed package missing=()
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
    for package in "$@"; do
        grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "installing missing packages$([ "$(id -u)" -eq 0 ] || echo ' with sudo'): ${missing[*]}" >&2
    as_root apt-get update -qq >&2 </dev/null
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2 </dev/null
}

need_build_packages() {
    need_packages gcc libc6-dev meson ninja-build pkg-config libjson-c-dev libplist-dev libdw-dev \
        libelf-dev libiberty-dev libzstd-dev libtraceevent-dev libevent-dev
}
