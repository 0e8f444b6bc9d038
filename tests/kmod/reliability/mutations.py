# SPDX-License-Identifier: MIT
"""Edits to the module's source that each violate one guarantee, which a test must detect."""

from typing import NamedTuple


class Mutation(NamedTuple):
    file_name: str  # in kmod/
    original: str  # occurs exactly once in that file
    replacement: str
    test: str  # "SUBJECT" or "SUBJECT -t CASE", for the program tests/kmod/SUBJECT_test.c


MUTATIONS = {
    "buffers_are_zeroed": Mutation(
        "pages.c",
        " | __GFP_ZERO",
        "",
        "pool -t new_pages_are_zeroed_and_never_shared_between_topics",
    ),
    "no_stack_bytes_leak": Mutation(
        "item.h",
        "i = 0; i < TOPIC_INLINE",
        "i = 16; i < TOPIC_INLINE",
        "misuse",
    ),
    "read_only_mappings_stay_read_only": Mutation(
        "mmap.c",
        "VM_MAYEXEC | (writable ? 0 : VM_MAYWRITE)",
        "VM_MAYEXEC",
        "misuse",
    ),
    "invalid_claim_is_ignored": Mutation(
        "queue.h",
        "claim - queue->tail - 1 < topic_queue_get_length(queue)",
        "claim != queue->tail",
        "ring -t a_cursor_outside_the_queue_claims_nothing",
    ),
    "each_loss_is_counted": Mutation("policy.c", "queue->evicted += count;", "", "chaos"),
    "history_has_no_gap": Mutation(
        "history.c",
        "history->replay_count - 1)",
        "history->replay_count)",
        "history -t late_subscriber_receives_the_newest_messages_that_fit",
    ),
    "reading_needs_permission": Mutation("admission.c", "return -EACCES;", "return 0;", "access"),
    "a_blocked_publisher_is_woken": Mutation(
        "attach.c",
        "if (unblocked)\n",
        "if (unblocked && enabled != ep->enabled)\n",
        "block -t pollout_waiter_is_woken_when_the_subscriber_leaves",
    ),
    "a_kill_returns_loans": Mutation(
        "publisher.c",
        "topic_loan_cancel(pub, id + 1);",
        "continue;",
        "stress -t killing_a_process_returns_its_buffers_to_the_pool",
    ),
    "held_message_outlives_its_topic": Mutation(
        "subscriber.c",
        "leave_pool(sub, true,",
        "leave_pool(sub, false,",
        "lifetime -t a_message_that_is_held_outlives_its_topic_and_a_reattachment",
    ),
    "a_flush_revokes_the_credit": Mutation(
        "submission.c",
        "WRITE_ONCE(head->closed, 1);",
        "",
        "submission -t closing_the_topic_delivers_the_committed_entries_only",
    ),
    "a_count_is_limited_to_the_credit": Mutation(
        "submission.c",
        "min(count, grant->limit)",
        "min_t(u32, count, TOPIC_SUBMISSION_ENTRIES)",
        "submission_validation -t count_beyond_the_credit_is_clamped",
    ),
    "an_entry_size_is_checked": Mutation(
        "submission.c",
        "size - min_size > range",
        "size - min_size > range + 1",
        "submission_validation -t an_entry_above_max_size_ends_the_flush",
    ),
    "publish_times_are_clamped": Mutation(
        "submission.c",
        "now_ns = ktime_get_ns();",
        "now_ns = U64_MAX;",
        "submission_validation -t flushed_publish_times_are_monotonic_and_not_in_the_future",
    ),
    "invalid_entry_claim_is_ignored": Mutation(
        "submission.c",
        "claimed <= count ? claimed : 0",
        "min(claimed, count)",
        "submission_validation -t a_claim_beyond_the_committed_entries_is_ignored",
    ),
    "stale_entry_claim_is_ignored": Mutation(
        "credit.c",
        "pending->claim_base = claim_base;",
        "",
        "submission_validation -t claim_after_the_flush_stays_invalid_under_the_next_credit",
    ),
    "credit_is_limited_to_free_space": Mutation(
        "credit.c",
        "min(credit->count, room)",
        "min(credit->count, room + 1)",
        "model",
    ),
    "entries_evicted_ahead_are_counted": Mutation(
        "policy.c", "queue->evicted += skip_count;", "", "model"
    ),
    "the_submission_ring_has_one_owner": Mutation(
        "credit.c",
        "return -EBUSY;",
        "ret = 0;",
        "submission_validation -t second_publisher_gets_credit_only_after_the_first_is_released",
    ),
    "subscribers_cannot_write_entries": Mutation(
        "mmap.c",
        "is_publisher || to_subscriber(ep)->client",
        "is_publisher || vma->vm_pgoff < POOL_PGOFF",
        "submission_validation -t a_subscriber_cannot_write_the_ring",
    ),
    "blocked_waiter_prevents_credit": Mutation(
        "credit.c",
        " && waitqueue_active(&ep->wait)",
        " && false",
        "poll -t an_epoll_allows_credit_only_between_a_wake_up_and_its_next_poll",
    ),
    "a_poll_revokes_the_credit": Mutation(
        "subscriber_file.c",
        "topic_subscriber_poll(sub)",
        "!topic_queue_is_empty(&sub->queue)",
        "poll -t an_epoll_allows_credit_only_between_a_wake_up_and_its_next_poll",
    ),
}
