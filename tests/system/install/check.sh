# SPDX-License-Identifier: MIT
# shellcheck shell=bash

# run_check DESCRIPTION COMMAND...: runs COMMAND with "set -e" and prints one TAP result, with the
# output if it failed. Do not call this as a condition, which would disable "set -e".
run_check() {
	local description=$1 output status
	shift

	output=$(set -eo pipefail && "$@" 2>&1 </dev/null)
	status=$?
	if ((status == 0)); then
		echo "ok - $description"
	else
		tail -n 60 <<<"$output" | sed 's/^/# /'
		echo "not ok - $description"
	fi
	return $status
}
