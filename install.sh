#!/bin/sh
# Installs baton on Linux or macOS, after checking its checksum.
#
#   sh install.sh [--from URL_OR_FOLDER] [--to FOLDER]
#
# --from is where a release's files are. --to is ~/.local/bin unless given.
set -eu

# The release workflow writes the release's own address here.
from=''
to=${HOME:-}/.local/bin

fail() {
  echo "install.sh: $1" >&2
  exit "${2:-1}"
}

platform() {
  case $(uname -s) in
    Linux) system=linux ;;
    Darwin) system=darwin ;;
    *) fail "This script is for Linux and macOS. On Windows, unpack baton-windows-x64.tar.gz with tar." ;;
  esac
  case $(uname -m) in
    x86_64 | amd64) processor=x64 ;;
    aarch64 | arm64) processor=arm64 ;;
    *) fail "baton has no build for $(uname -m) processors." ;;
  esac
  # A shell under Rosetta says x86_64.
  if [ $system = darwin ] && [ "$(sysctl -n hw.optional.arm64 2>/dev/null)" = 1 ]; then processor=arm64; fi
  echo "$system-$processor"
}

get() {
  case $from in
    *://*)
      command -v curl >/dev/null || fail "Downloading needs curl. Install it, or download the files and give --from their folder."
      curl --fail --silent --show-error --location --proto-redir =https --output "$work/$1" "${from%/}/$1"
      ;;
    *) cp "$from/$1" "$work/$1" ;;
  esac || fail "Could not get $1 from $from. Check --from."
}

checksum() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$1" | cut -d ' ' -f 1
}

# Nothing runs before the last line, so a download of this script that was cut short does nothing.
main() {
  while [ $# -gt 0 ]; do
    case $1:${2:-} in
      --from:?*) from=$2 ;;
      --to:?*) to=$2 ;;
      *) fail "Usage: sh install.sh [--from URL_OR_FOLDER] [--to FOLDER]" 2 ;;
    esac
    shift 2
  done
  [ -n "$from" ] || fail "Say where the release's files are, with --from URL_OR_FOLDER." 2
  archive=baton-$(platform).tar.gz

  # In the target folder, so that the last step is a rename: a running daemon keeps its own file.
  { mkdir -p "$to" && work=$(mktemp -d "$to/.baton-install.XXXXXX"); } || fail "Cannot write to $to. Choose another folder with --to."
  trap 'rm -rf "$work"' EXIT
  trap 'exit 130' INT TERM HUP

  get SHA256SUMS
  get "$archive"
  tr -d '\r' <"$work/SHA256SUMS" | grep -qxF "$(checksum "$work/$archive")  $archive" ||
    fail "$archive does not match its checksum in SHA256SUMS, so nothing was installed. Download it again."
  tar -xzf "$work/$archive" -C "$work" baton
  version=$("$work/baton" --version) || fail "baton does not run here, so nothing was installed. On Linux it needs glibc."
  [ ! -d "$to/baton" ] || fail "$to/baton is a folder. Choose another place with --to."
  mv -f "$work/baton" "$to/baton"

  echo "baton $version is in $to."
  case :$PATH: in
    *:"$to":*) ;;
    *) echo "Add that folder to your PATH: export PATH=\"$to:\$PATH\"" ;;
  esac
  echo "Start it with: baton"
}

main "$@"
