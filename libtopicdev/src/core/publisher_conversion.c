// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "atomic.h"
#include "base/error.h"
#include "publisher_conversion.h"

size_t td_get_converted_capacity(const struct topicdev_publisher *publisher)
{
	const struct topicdev_schema *schema = publisher->type.schema;

	return publisher->type.is_struct ? topicdev_cdr_size_max(schema) :
					   topicdev_schema_root(schema)->size;
}

static int check_size(const struct topicdev_publisher *publisher, size_t size)
{
	const struct topicdev_definition *root = topicdev_schema_root(publisher->type.schema);

	if (publisher->type.is_struct && size != root->size)
		return td_fail(EMSGSIZE, "a message of %zu bytes is not a %s, whose struct has %u",
			       size, root->name, root->size);
	if (size > 2ULL * TOPICDEV_SCHEMA_MAX_SIZE)
		return td_fail(EMSGSIZE, "a message of %zu bytes is too large for a %s", size,
			       root->name);
	return 0;
}

static uint64_t get_loan_bit(const struct td_loan *loan)
{
	return 1ULL << (loan - loan->publisher->loans);
}

int td_convert_outgoing(const struct topicdev_publisher *publisher,
			const struct topicdev_outgoing *message, void *buffer)
{
	const struct td_loan *loan = (const struct td_loan *)message->loan;
	const void *data = loan ? loan->public.data : message->data;
	const struct topicdev_schema *schema = publisher->type.schema;
	size_t capacity = td_get_converted_capacity(publisher);
	int ret = check_size(publisher, message->size);

	if (ret)
		return ret;
	if (loan && !(load_relaxed(&publisher->private_loan_mask) & get_loan_bit(loan)))
		return td_fail(ENOENT, "the loan from '%s' was already committed or cancelled",
			       publisher->address.name);
	if (!data && message->size)
		return td_fail(EFAULT, "cannot publish on '%s': data is NULL",
			       publisher->address.name);
	if (publisher->type.is_struct)
		ret = topicdev_struct_to_cdr(schema, data, message->size, buffer, capacity);
	else
		ret = topicdev_cdr_to_struct(schema, data, message->size, buffer, capacity);
	if (ret < 0)
		return td_fail(-ret, "cannot convert a message for '%s': %s",
			       publisher->address.name, topicdev_last_error());
	return ret;
}

/* Marks an element of publisher->loans as in use, and returns it; or NULL if all are in use. */
static struct td_loan *claim_private_loan(struct topicdev_publisher *publisher)
{
	for (uint64_t mask = load_relaxed(&publisher->private_loan_mask); ~mask;) {
		unsigned int index = __builtin_ctzll(~mask);

		/* Pairs with the release in td_return_private_loan(). */
		if (__atomic_compare_exchange_n(&publisher->private_loan_mask, &mask,
						mask | 1ULL << index, false, __ATOMIC_ACQUIRE,
						__ATOMIC_RELAXED))
			return &publisher->loans[index];
	}
	return NULL;
}

int td_borrow_private_loan(struct topicdev_publisher *publisher, size_t size,
			   struct topicdev_loan **loan)
{
	size_t page_size = getpagesize();
	struct td_loan *private_loan;
	int ret = td_handle_get_fd(&publisher->handle);

	ret = ret < 0 ? ret : check_size(publisher, size);
	if (ret)
		return ret;
	private_loan = claim_private_loan(publisher);
	if (!private_loan)
		return td_fail(ENOBUFS,
			       "no buffer is available for '%s': the publisher holds %d loans",
			       publisher->address.name, TOPIC_MAX_LOANS);
	private_loan->publisher = publisher;

	/* A buffer is kept for the next loan, so that a steady stream does not allocate. */
	if (!private_loan->public.data || private_loan->capacity < size) {
		free(private_loan->public.data);
		private_loan->capacity = roundup(MAX(size, 1), page_size);
		private_loan->public.data = aligned_alloc(page_size, private_loan->capacity);
	}
	if (!private_loan->public.data) {
		td_return_private_loan(private_loan);
		return td_fail_no_memory();
	}
	private_loan->public.size = size;
	*loan = &private_loan->public;
	return 0;
}

void td_return_private_loan(struct td_loan *loan)
{
	__atomic_fetch_and(&loan->publisher->private_loan_mask, ~get_loan_bit(loan),
			   __ATOMIC_RELEASE);
}

void td_free_private_loans(struct topicdev_publisher *publisher)
{
	for (unsigned int i = 0; publisher->converts && i < TOPIC_MAX_LOANS; i++)
		free(publisher->loans[i].public.data);
}
