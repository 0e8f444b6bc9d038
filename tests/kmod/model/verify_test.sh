#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Each model must hold for each policy, and must fail with any one safeguard removed.

reject_newest=0 drop_oldest=1 keep_latest=2 block=3
model_directory=$(dirname "$(realpath "$0")")
number=0

# The verifier writes the trail of each error to its working directory.
trail_directory=$(mktemp -d)
trap 'rm -r "$trail_directory"' EXIT
cd "$trail_directory" || exit

# verify MODEL POLICY DESCRIPTION [FAULT]: FAULT is the name of a constant in the models.
verify() {
	local model=$1 policy=$2 description=$3 fault=0 expected='errors: 0' output

	if (($# > 3)); then
		fault=$(sed -n "s/^#define $4 //p" "$model_directory"/*.pml)
		expected='assertion violated'
	fi
	output=$(POLICY=$policy FAULT=$fault CLOSES=${CLOSES:-0} \
		"$TOPICDEV_BUILD/tests/kmod/model/$model" -n -w20)
	if [[ $output != *"$expected"* || $output == *'too small'* ||
		($fault == 0 && $output == *'not completed'*) ]]; then
		printf '# %s\nnot ' "${output//$'\n'/$'\n# '}"
	fi
	echo "ok $((++number)) $model: $description"
	grep -o '[0-9]* states, stored' <<<"$output" | sed 's/^/# /'
}

verify ring $reject_newest "reject-newest holds"
verify ring $drop_oldest "drop-oldest holds"
verify ring $keep_latest "keep-latest holds"
verify ring $block "block holds"
verify ring $drop_oldest "a claim needs a barrier before the turn" NO_BARRIER_AFTER_SLOT_CLAIM
verify ring $block "a claim needs a barrier before the blocked flag" NO_BARRIER_AFTER_SLOT_CLAIM
verify ring $drop_oldest "a turn needs its barrier" NO_BARRIER_IN_TURN
verify ring $reject_newest "waking a reader needs its barrier" NO_BARRIER_BEFORE_WAKE
verify ring $block "setting the blocked flag needs its barrier" NO_BARRIER_AFTER_BLOCKED
verify ring $block "a reader must check the blocked flag" BLOCKED_IS_NOT_CHECKED
verify ring $keep_latest "a reader must check the turn" TURN_IS_NOT_CHECKED
verify ring $drop_oldest "a claim may be accepted despite a turn" ACCEPTED_IS_NOT_CHECKED

verify submission $reject_newest "reject-newest holds"
verify submission $drop_oldest "drop-oldest holds"
verify submission $keep_latest "keep-latest holds"
CLOSES=1 verify submission $reject_newest "reject-newest holds while the topic closes"
CLOSES=1 verify submission $drop_oldest "drop-oldest holds while the topic closes"
verify submission $reject_newest "revoking needs its barrier" NO_BARRIER_AFTER_REVOKE
verify submission $reject_newest "a commit must be atomic" COMMIT_IS_NOT_ATOMIC
verify submission $reject_newest "an entry's claim needs its barrier" NO_BARRIER_AFTER_ENTRY_CLAIM
verify submission $reject_newest "a flush's turn needs its barrier" NO_BARRIER_IN_TURN
verify submission $reject_newest "a flush may miss a claim" ENTRY_CLAIM_IS_ASSUMED_ACCEPTED
verify submission $reject_newest "a flush may accept a claim" ENTRY_CLAIM_IS_ASSUMED_VOID
verify submission $reject_newest "each credit needs a new claim base" CLAIM_BASE_IS_CONSTANT
verify submission $reject_newest "a turn must not undo a slot's claim" TURN_RESETS_POSITION
verify submission $reject_newest "a waiter must revoke the credit" WAITER_DOES_NOT_REVOKE
verify submission $reject_newest "a waiter must flush its unread entries" REVOKE_DOES_NOT_FLUSH
verify submission $keep_latest "a waiter must read its queue locked" QUEUE_IS_READ_AFTER_UNLOCK
verify submission $reject_newest "a grant must check for waiters again" WAITER_IS_NOT_RECHECKED
verify submission $reject_newest "a full queue's flag needs its barrier" NO_BARRIER_AFTER_BLOCKED
verify submission $reject_newest "a full queue's reader must check the flag" BLOCKED_IS_NOT_CHECKED
verify submission $drop_oldest "an evicting reader must check its depth" DEPTH_IS_NOT_CHECKED
CLOSES=1 verify submission $reject_newest "closing must flush" CLOSE_DOES_NOT_FLUSH
CLOSES=1 verify submission $reject_newest "the state must be read first" STATE_IS_READ_LAST
echo "1..$number"
