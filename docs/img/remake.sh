#!/bin/sh
# Runs the demo in a scratch folder, and photographs the first screen of its report as report.png. Then remakes ui.png.
set -eu
picture=$(cd "$(dirname "$0")" && pwd)/report.png
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
inspect-bisect demo
# Chromium refuses to start its sandbox as root.
[ "$(id -u)" != 0 ] || set -- --no-sandbox
chromium --headless --disable-gpu --disable-background-networking --disable-component-update --no-first-run "$@" \
    --host-resolver-rules="MAP * ~NOTFOUND" --user-data-dir=profile --hide-scrollbars --log-level=3 \
    --window-size=1060,804 --force-device-scale-factor=1.25 --screenshot="$picture" .bisect/*/report.html
python "$(dirname "$picture")/remake_ui.py"
