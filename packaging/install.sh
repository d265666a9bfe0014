#!/bin/sh
# Installs the folder form of Opposable for this user, once its checksum has been verified.
#
#   sh install.sh RELEASE
#
# RELEASE is a URL or folder that holds opposable-SYSTEM-MACHINE.tar.gz and SHA256SUMS.
# PREFIX (~/.local) gets lib/opposable and a link in bin.
set -eu

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

fetch() {
    case $release in
        https://* | http://127.0.0.1:*)
            curl --fail --silent --show-error --location --proto-redir =https \
                --connect-timeout 20 --speed-time 60 --output "$draft/$1" "$release/$1"
            ;;
        *://*) fail "Only https can vouch for a checksum." "Give an https URL, or a folder." ;;
        *) cp "$release/$1" "$draft/$1" ;;
    esac || fail "Can't get $1 from $release." "Check that the release has a build for this system."
}

digest() {
    if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

main() {
    [ $# = 1 ] || fail "Usage: sh install.sh RELEASE" "RELEASE is a release's URL, or a folder."
    release=${1%/}
    prefix=${PREFIX:-$HOME/.local}
    archive=opposable-$(uname -s)-$(uname -m).tar.gz

    mkdir -p "$prefix/lib" "$prefix/bin"
    prefix=$(cd "$prefix" && pwd)
    folder=$prefix/lib/opposable
    link=$prefix/bin/opposable
    if [ -e "$link" ] && [ "$(readlink "$link")" != "$folder/opposable" ]; then
        fail "$link is another installation's." "Uninstall that one, or set PREFIX."
    fi
    draft=$(mktemp -d "$prefix/lib/.opposable.XXXXXX")
    trap 'rm -rf "$draft"' EXIT
    trap 'exit 1' HUP INT TERM

    fetch SHA256SUMS
    fetch "$archive"
    wanted=$(tr -d '\r' <"$draft/SHA256SUMS" | sed -n "s/ [ *]$archive\$//p")
    [ "$(digest <"$draft/$archive")" = "$wanted" ] ||
        fail "$archive does not match SHA256SUMS, so nothing was installed." "Download both again."

    tar -xzf "$draft/$archive" -C "$draft"
    new=$draft/opposable-folder
    version=$("$new/opposable" --version) ||
        fail "This build does not run here, so nothing was installed." "Install it from a clone."
    [ ! -e "$folder/config.json" ] || cp -Pp "$folder/config.json" "$new"
    [ ! -e "$folder" ] || mv "$folder" "$draft/old"
    mv "$new" "$folder"
    ln -sf "$folder/opposable" "$link"

    echo "Installed $version as $link"
    [ ! -e "$draft/old" ] || echo "Restart the MCP clients that use it."
    case :$PATH: in
        *:"$prefix/bin":*) ;;
        *) echo "Add $prefix/bin to your PATH." ;;
    esac
}

main "$@"
