// SPDX-License-Identifier: MIT
/* Borrowing and cancelling loans. */
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

#include "loan.h"
#include "publish_error.h"
#include "publisher_conversion.h"

#define MIN_PAGE_SIZE 4096

int td_map_loan(struct topicdev_publisher *publisher, const struct topic_publish *args,
		struct td_loan **loan)
{
	void *data = td_pool_find(&publisher->pool, args->loan_offset, args->loan_size);

	if (!data) {
		int ret;

		pthread_mutex_lock(&publisher->pool_lock);
		ret = td_pool_extend_mapping(&publisher->pool, publisher->handle.fd,
					     args->loan_offset + args->loan_size);
		pthread_mutex_unlock(&publisher->pool_lock);
		if (ret) {
			ioctl(publisher->handle.fd, TOPIC_IOC_CANCEL_LOAN, (uintptr_t)args->loan);
			return ret;
		}
		data = td_pool_find(&publisher->pool, args->loan_offset, args->loan_size);
	}
	*loan = &publisher->loans[args->loan - 1];
	**loan = (struct td_loan){ .public.data = data,
				   .publisher = publisher,
				   .id = args->loan,
				   .capacity = args->loan_size };
	return 0;
}

void topicdev_cancel(struct topicdev_loan *loan)
{
	struct td_loan *full_loan = (struct td_loan *)loan;

	if (!loan)
		return;
	if (!full_loan->id)
		td_return_private_loan(full_loan);
	else
		ioctl(full_loan->publisher->handle.fd, TOPIC_IOC_CANCEL_LOAN,
		      (uintptr_t)full_loan->id);
}

void td_cancel_spare_loan(struct topicdev_publisher *publisher)
{
	topicdev_cancel((struct topicdev_loan *)td_swap_spare_loan(publisher, NULL));
}

/* An oversized loan would use more of each subscriber's max_bytes than the message needs. */
static bool is_suitable_size(const struct td_loan *loan, size_t size)
{
	return size <= loan->capacity && size >= loan->publisher->fixed_size &&
	       (size > loan->capacity / 2 || loan->capacity <= MIN_PAGE_SIZE);
}

int topicdev_borrow(struct topicdev_publisher *publisher, size_t size, struct topicdev_loan **loan)
{
	struct td_loan *full_loan = td_swap_spare_loan(publisher, NULL);

	*loan = NULL;
	if (!full_loan || !is_suitable_size(full_loan, size)) {
		struct topic_publish args = { .flags = TOPIC_PUBLISH_LOAN,
					      .loan_size = td_clamp_size(size) };
		int ret;

		/* A converting publisher never has a spare loan. */
		if (publisher->converts)
			return td_borrow_private_loan(publisher, size, loan);
		topicdev_cancel((struct topicdev_loan *)full_loan);
		if (ioctl(publisher->handle.fd, TOPIC_IOC_PUBLISH, &args) < 0)
			return td_fail_publish(publisher, errno, size);
		ret = td_map_loan(publisher, &args, &full_loan);
		if (ret)
			return ret;
	}
	full_loan->public.size = size;
	*loan = &full_loan->public;
	return 0;
}

int topicdev_borrow_initialized(struct topicdev_publisher *publisher, size_t size,
				struct topicdev_loan **loan)
{
	const struct topicdev_definition *root =
		publisher->type.schema && publisher->type.is_struct ?
			topicdev_schema_root(publisher->type.schema) :
			NULL;
	int ret = topicdev_borrow(publisher, size, loan);

	if (ret)
		return ret;
	if (root && size == root->size) {
		topicdev_struct_init(root, (*loan)->data, size);
		((struct td_loan *)*loan)->has_struct = true;
	} else {
		memset((*loan)->data, 0, size);
	}
	return 0;
}
