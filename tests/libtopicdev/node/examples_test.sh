#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Runs the programs in libtopicdev/examples/nodes, and checks their output.

examples=$TOPICDEV_BUILD/libtopicdev/examples/nodes
export TOPIC_DOMAIN=node-examples
test_number=0

# expect_output NAME PATTERN COMMAND...
# Passes if COMMAND succeeds and its output lines, joined by "|", match PATTERN.
expect_output() {
	local name=$1 pattern=$2 output
	shift 2

	if ! output=$("$@") || ! [[ ${output//$'\n'/|} =~ ^$pattern$ ]]; then
		printf '# %s\nnot ' "${output//$'\n'/|}"
	fi
	echo "ok $((++test_number)) $name"
}

# Copies the listener's output, up to and including a line that starts with $1.
copy_lines_until() {
	local line

	while read -r -t 60 line <&"$listener_fd"; do
		echo "$line"
		[[ $line == "$1"* ]] && return
	done
	return 1
}

# Runs one listener with two talkers in sequence. SIGKILL ends the first, and SIGTERM the second.
run_listener_with_two_talkers() {
	local listener_fd listener_pid talker_pid signal

	exec {listener_fd}< <(exec "$examples/listener")
	listener_pid=$!
	for signal in KILL TERM; do
		copy_lines_until "deadline missed"
		"$examples/talker" 2>/dev/null &
		talker_pid=$!
		copy_lines_until received
		kill -"$signal" "$talker_pid"
		wait "$talker_pid" 2>/dev/null
		echo "status $?"
		copy_lines_until publisher
	done
	kill -INT "$listener_pid"
	copy_lines_until stopped && wait "$listener_pid"
}

run_with_talker() {
	local status

	"$examples/talker" >/dev/null 2>&1 &
	"$@"
	status=$?
	kill $! && wait $! && return "$status"
}

describe_chatter() {
	topicctl wait chatter --timeout 60s && topicctl info chatter --json
}

traffic='(\|deadline missed|\|received hello [0-9]+)*'
joined="deadline missed$traffic\|publisher joined$traffic"
killed_talker="$joined\|status 137$traffic\|publisher died$traffic"
stopped_talker="$joined\|status 0$traffic\|publisher left$traffic"

echo 1..10
expect_output "talker and listener" "$killed_talker\|$stopped_talker\|stopped" \
	run_listener_with_two_talkers
expect_output libuv '(received hello [0-9]+\|?){3}' run_with_talker "$examples/libuv"
expect_output io_uring '(received hello [0-9]+\|?){3,}' run_with_talker "$examples/uring"
expect_output "topicctl shows the node" '.*"node":"talker".*' run_with_talker describe_chatter
expect_output kinds \
	'armed: 2\|queued: 1\|queued: 2\|callback: 1\|callback: 2\|callback: 3\|synchronous: 4' \
	"$examples/kinds"
expect_output workers 'sum: 500500' "$examples/workers" 10
expect_output latched 'mode: auto' "$examples/latched"
expect_output fusion \
	'no recent pose\|image 1 at the door\|image 2 at the door\|image 3 at the window' \
	"$examples/fusion"
expect_output synchronize \
	'image at 33 ms, IMU at 35 ms\|.* 65 ms\|.* 100 ms\|17 IMU samples had no image' \
	"$examples/synchronize"
expect_output rate '.*cycle 5 took [0-9.]+ ms and missed [0-9]+ deadlines.*' "$examples/rate"
