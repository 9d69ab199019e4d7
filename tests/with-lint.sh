#!/bin/sh
# Run a command with `make lint` beside it, and print the time of both. It fails if either does.
set -u
start=$(date +%s)
log=$(mktemp)
trap 'rm -f "$log"' EXIT

(
    make --no-print-directory lint
    status=$?
    echo "lint: $(($(date +%s) - start)) s"
    exit $status
) > "$log" 2>&1 < /dev/null &
lint=$!

"$@"
status=$?
wait $lint || status=1
cat "$log"
echo "in all: $(($(date +%s) - start)) s"
exit $status
