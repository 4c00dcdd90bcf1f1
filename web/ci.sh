#!/usr/bin/env bash
# All of the page's checks, from a clean checkout. It needs Python 3.11 and Node.js 20.19, or later ones.
set -euo pipefail
cd "$(dirname "$0")"

echo "== The page: tools"
npm ci --no-audit --no-fund --loglevel=error &
installing=$!
missing=()
[ -n "${CHROMIUM:-}$(type -P chromium chromium-browser google-chrome)" ] || missing+=(chromium)
[ -n "${FIREFOX:-}$(type -P firefox-esr firefox)" ] || missing+=(firefox-esr)
if [ ${#missing[@]} != 0 ]; then
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" > /dev/null
fi
[ -x ../.venv/bin/python ] || python3 -m venv ../.venv
[ -x ../.venv/bin/mypy ] || ../.venv/bin/pip install --quiet -e "..[dev]"
wait "$installing"

echo "== The page: build, lint and types"
npm run build
npm run lint
(cd .. && MYPYPATH=web/python .venv/bin/mypy web/python/workbench web/scripts/bytecode.py)

echo "== The page, in Chromium and Firefox"
npm test
