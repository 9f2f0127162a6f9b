# shellcheck shell=bash disable=SC2154
# Sourced by scripts/lab: downloads and unpacks what the guests are made of. A private apt state
# lets it take another architecture's packages without changing the host.

# usage: private_apt PROGRAM ARGS...    for $arch, with its state in $work
private_apt() {
    "$1" -qq -o APT::Architecture="$arch" -o APT::Architectures="$arch" \
        -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=1 -o Dir::Cache="$work" \
        -o Dir::State="$work" -o Dir::State::status="$work/status" "${@:2}"
}

# usage: unpack FOLDER PACKAGE...
unpack() {
    local package
    mkdir -p "$1"
    for package in "${@:2}"; do dpkg-deb -x "$package" "$1"; done
}

# usage: fetch_busybox FILE
fetch_busybox() {
    (cd "$work" && private_apt apt-get download busybox-static)
    unpack "$work/unpacked" "$work"/busybox-static_*.deb
    find "$work/unpacked" -type f -path '*/bin/busybox' -exec mv {} "$1" \;
}

# usage: fetch_sysroot FOLDER PACKAGE...
fetch_sysroot() {
    local link
    private_apt apt-get install -y --download-only --no-install-recommends "${@:2}"
    unpack "$1" "$work"/archives/*.deb
    [ -e "$1/lib" ] || ln -s usr/lib "$1/lib"
    find "$1" -type l -lname '/*' | while read -r link; do
        ln -sfnr "$1$(readlink "$link")" "$link"
    done
}

# usage: cached kernel|drivers|sysroot|busybox [ITEM...]
# Prints the folder of the cache that holds these modules or libraries for $arch, and fetches it
# if it is missing. An interrupted fetch leaves nothing under that name.
cached() (
    folder=$cache/$1-$arch-$(cksum <<<"$*" | cut -d ' ' -f 1)
    echo "$folder"
    exec >&2 9>"$folder.lock"
    flock 9
    [ ! -e "$folder" ] || return 0
    echo "lab: downloading the $arch $1"
    work=$(mktemp -d "$folder.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    mkdir -p "$work/lists/partial" "$work/archives/partial"
    touch "$work/status"
    private_apt apt-get update
    "fetch_$1" "$work/made" "${@:2}"
    mv "$work/made" "$folder"
)
