#!/usr/bin/env bash
# Installs the programs that the tests drive. A missing one is a failure, never a skip.
set -euo pipefail

# program:package
needs=(git:git ps:procps ip:iproute2 nft:nftables curl:curl python3:python3 openssl:openssl bwrap:bubblewrap chromium:chromium nginx:nginx-light cargo:cargo systemd-analyze:systemd
  Xvfb:xvfb openbox:openbox mousepad:mousepad xterm:xterm xdotool:xdotool xclip:xclip xev:x11-utils i3lock:i3lock
  tmux:tmux zsh:zsh fish:fish dbus-daemon:dbus gnome-keyring-daemon:gnome-keyring secret-tool:libsecret-tools)
missing=()
for need in "${needs[@]}"; do
  PATH="$PATH:/usr/sbin" command -v "${need%%:*}" >/dev/null || missing+=("${need##*:}")
done
[ ${#missing[@]} -eq 0 ] && exit 0

if ! command -v apt-get >/dev/null; then
  echo "The tests need these packages. Install them, then run the tests again: ${missing[*]}" >&2
  exit 1
fi
as_root=(env DEBIAN_FRONTEND=noninteractive)
[ "$(id -u)" -eq 0 ] || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
