#!/usr/bin/env bash
# Runs the command in /work, where `tools/…` means the image's own.
if [[ $1 == tools/* ]]; then
    set -- "/opt/mink-openset/$1" "${@:2}"
fi
exec "$@"
