// SPDX-License-Identifier: MIT
/* Opening, closing and controlling a publisher. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "address.h"
#include "contract.h"
#include "deadline.h"
#include "device.h"
#include "loan.h"
#include "publisher.h"
#include "publisher_conversion.h"
#include "refusal.h"
#include "schema/unused_bytes.h"
#include "status.h"

/* Whether an attached subscriber is the reason why the caller's topic was not replaced. */
static bool is_replacement_prevented_by_subscriber(const struct topic_create *args)
{
	bool has_subscriber = false, has_publisher = false;
	struct topicdev_status *endpoints;
	int count;

	if (args->contract.owner != geteuid())
		return false;
	count = topicdev_endpoints(args->address.domain, args->address.name, &endpoints);
	for (int i = 0; i < count; i++) {
		const struct topicdev_status *endpoint = &endpoints[i];

		if (endpoint->state != TOPICDEV_ATTACHED || endpoint->passive || endpoint->weak)
			continue;
		has_publisher |= endpoint->role == TOPICDEV_PUBLISHER;
		has_subscriber |= endpoint->role == TOPICDEV_SUBSCRIBER;
	}
	free(endpoints);
	return has_subscriber && !has_publisher;
}

static int fail_create(const struct td_msg_type *type, int code, const struct topic_create *args,
		       const struct topic_contract *required)
{
	const char *action = required->service ? "serve" : "publish on";
	const char *topic = args->address.name;
	bool is_prevented;
	int ret;

	if (code == EBUSY)
		return td_fail(
			code,
			"cannot %s '%s': it has a publisher, and was not created with multi_publisher",
			action, topic);
	if (code == EPERM)
		return td_fail(code, "cannot create '%s' for group %u, which the caller is not in",
			       topic, required->group);
	if (code == ENOSPC)
		return td_fail(
			code,
			"cannot %s '%s': %s has no room for the loans and the history at max_size",
			action, topic,
			required->ceiling ? "the ceiling" : "the user's memory quota");
	is_prevented = args->conflict && is_replacement_prevented_by_subscriber(args);
	ret = td_fail_refused(&(struct td_refusal){ .code = code,
						    .action = action,
						    .address = &args->address,
						    .type = type,
						    .conflict = args->conflict,
						    .required = required,
						    .actual = &args->contract });
	if (!is_prevented)
		return ret;
	return td_fail(code,
		       "%s; an attached %s cannot follow the change, so close it or set replace",
		       topicdev_last_error(), args->contract.service ? "client" : "subscriber");
}

static void invalidate_after_fork(struct td_handle *handle)
{
	struct topicdev_publisher *publisher = (struct topicdev_publisher *)handle;

	publisher->spare_loan = NULL;
	td_credit_invalidate_after_fork(&publisher->credit);
}

static uint32_t get_create_flags(const struct topicdev_publisher_options *options)
{
	return (options->replace ? TOPIC_CREATE_REPLACE : TOPIC_CREATE_AUTO_REPLACE) |
	       (options->withheld ? TOPIC_CREATE_DISABLED : 0) |
	       (options->wait_rejecting ? TOPIC_CREATE_WAIT_REJECTING : 0) |
	       (options->wait_active ? TOPIC_CREATE_WAIT_ACTIVE : 0) |
	       (options->weak ? TOPIC_CREATE_WEAK : 0);
}

static int open_handle(struct td_handle *handle, struct topic_create *args,
		       const struct td_msg_type *type)
{
	struct topic_contract required = args->contract;
	int device = td_device_get(handle);
	int ret;

	if (device < 0)
		return device;
	ret = td_handle_open(handle, device, TOPIC_IOC_CREATE, args);
	return ret ? fail_create(type, -ret, args, &required) : 0;
}

int td_create_topic(struct td_handle *handle, struct topic_create *args, const char *topic,
		    const struct topicdev_publisher_options *options,
		    const struct td_msg_type *type)
{
	char *schema = NULL;
	int ret = td_set_address(&args->address, options->domain, topic);

	ret = ret ?: td_set_label(&args->label, options->name, options->node);
	ret = ret ?: td_set_publisher_contract(&args->contract, options);
	ret = ret ?: td_join_schema(options->type, &schema);
	if (ret >= 0) {
		args->flags = get_create_flags(options);
		args->schema = (uintptr_t)schema;
		args->schema_size = ret;
		td_set_alternate_hash(&args->contract, type);
		ret = open_handle(handle, args, type);
	}
	free(schema);
	return ret;
}

static bool has_unused_bytes(const struct td_msg_type *type)
{
	return type->schema && type->is_struct &&
	       td_has_unused_bytes(topicdev_schema_root(type->schema));
}

static void init_publisher(struct topicdev_publisher *publisher, const struct topic_create *args,
			   uint64_t declared_hash)
{
	uint64_t alternate_hash = td_get_alternate_hash(&publisher->type, declared_hash);

	td_credit_init(&publisher->credit, &args->contract);
	publisher->fixed_size = args->contract.fixed_size;
	publisher->max_size = args->contract.max_size;
	publisher->may_block =
		args->contract.blocking ||
		args->flags & (TOPIC_CREATE_WAIT_REJECTING | TOPIC_CREATE_WAIT_ACTIVE);
	publisher->pool.protection = PROT_READ | PROT_WRITE;
	publisher->address = args->address;
	publisher->converts = alternate_hash && alternate_hash == args->contract.type_hash;
	publisher->rewrites_messages = publisher->converts || has_unused_bytes(&publisher->type);
	pthread_mutex_init(&publisher->pool_lock, NULL);
}

int topicdev_publisher_open(struct topicdev_publisher **publisher, const char *topic,
			    const struct topicdev_publisher_options *options)
{
	static const struct topicdev_publisher_options defaults;
	struct topicdev_publisher *created = calloc(1, sizeof(*created));
	struct topic_create args = {};
	int ret;

	*publisher = NULL;
	if (!created)
		return td_fail_no_memory();
	options = options ?: &defaults;
	created->handle.fd = -1;
	created->handle.invalidate = invalidate_after_fork;

	ret = td_check_reserved(options->reserved);
	ret = ret ?: td_parse_endpoint_type(&created->type, options->type);
	ret = ret ?: td_create_topic(&created->handle, &args, topic, options, &created->type);
	if (ret) {
		td_device_close_handle(&created->handle);
		topicdev_schema_free(created->type.schema);
		free(created);
		return ret;
	}
	init_publisher(created, &args, options->type ? options->type->hash : 0);
	*publisher = created;
	return 0;
}

void topicdev_publisher_close(struct topicdev_publisher *publisher)
{
	if (!publisher)
		return;
	td_pool_free(&publisher->pool, !td_handle_is_inherited(&publisher->handle));
	td_credit_destroy(&publisher->credit);
	td_device_close_handle(&publisher->handle);
	td_free_private_loans(publisher);
	if (publisher->dmabufs)
		topicdev_schema_free(publisher->dmabufs->topic_type.schema);
	free(publisher->dmabufs);
	topicdev_schema_free(publisher->type.schema);
	free(publisher);
}

static int run_ioctl(struct topicdev_publisher *publisher, unsigned long command, uintptr_t arg,
		     const char *action)
{
	return td_ioctl(publisher->handle.fd, command, arg, action, publisher->address.name);
}

int topicdev_close_topic(struct topicdev_publisher *publisher)
{
	td_cancel_spare_loan(publisher);
	return run_ioctl(publisher, TOPIC_IOC_CLOSE_TOPIC, 0, "close");
}

int topicdev_publisher_shutdown(struct topicdev_publisher *publisher)
{
	td_cancel_spare_loan(publisher);
	return run_ioctl(publisher, TOPIC_IOC_SHUTDOWN, 0, "leave");
}

int topicdev_set_offered(struct topicdev_publisher *publisher, bool offered)
{
	return run_ioctl(publisher, TOPIC_IOC_ENABLE, offered, offered ? "offer" : "stop offering");
}

int topicdev_publisher_skip_stalled(struct topicdev_publisher *publisher)
{
	return run_ioctl(publisher, TOPIC_IOC_SKIP_STALLED, 0, "skip the stalled subscribers of");
}

int topicdev_wait_subscribers(struct topicdev_publisher *publisher, unsigned int count,
			      int64_t timeout_ns)
{
	uint64_t deadline_ns = td_get_deadline(timeout_ns);
	struct topicdev_status status;
	struct topicdev_peers peers;
	int ret;

	do {
		ret = topicdev_publisher_peers(publisher, &peers);
		ret = ret ?: topicdev_publisher_status(publisher, &status);
		if (ret)
			return ret;
		if (peers.present >= count)
			return (int)peers.present;
		if (status.state != TOPICDEV_ATTACHED)
			return td_fail_ioctl(EPIPE, "wait for subscribers of",
					     publisher->address.name);
		ret = td_wait_for_fd(publisher->handle.fd, POLLPRI, timeout_ns, deadline_ns,
				     "subscribers");
	} while (!ret);
	return ret;
}

int topicdev_publisher_populate(struct topicdev_publisher *publisher, size_t size,
				unsigned int count)
{
	struct topic_populate args = { .size = td_clamp_size(size), .count = count };
	struct topic_describe description = {};
	int ret;

	if (publisher->converts) {
		size = td_get_converted_capacity(publisher);
		args.size = td_clamp_size(size);
	}
	if (ioctl(publisher->handle.fd, TOPIC_IOC_POPULATE, &args)) {
		if (errno == ENOSPC)
			return td_fail(ENOSPC,
				       "%u buffers of %zu bytes do not fit in the pool of '%s'",
				       count, size, publisher->address.name);
		return td_fail_ioctl(errno, "populate", publisher->address.name);
	}
	if (size <= TOPIC_SUBMISSION_MAX_SIZE)
		td_credit_populate(&publisher->credit, publisher->handle.fd);
	ret = run_ioctl(publisher, TOPIC_IOC_DESCRIBE, (uintptr_t)&description, "populate");
	if (ret)
		return ret;
	pthread_mutex_lock(&publisher->pool_lock);
	ret = td_pool_populate(&publisher->pool, publisher->handle.fd,
			       description.info.pool_span_pages);
	pthread_mutex_unlock(&publisher->pool_lock);
	return ret;
}

int topicdev_publisher_fd(const struct topicdev_publisher *publisher)
{
	return td_handle_get_fd(&publisher->handle);
}

int topicdev_publisher_peers(struct topicdev_publisher *publisher, struct topicdev_peers *peers)
{
	return td_get_peers(publisher->handle.fd, publisher->address.name, peers);
}

int topicdev_publisher_status(struct topicdev_publisher *publisher, struct topicdev_status *status)
{
	int ret = td_get_status(publisher->handle.fd, publisher->address.name, status);

	/* The caller does not know about the spare loan. */
	if (!ret && status->held && __atomic_load_n(&publisher->spare_loan, __ATOMIC_RELAXED))
		status->held--;
	return ret;
}

int topicdev_publisher_topic(struct topicdev_publisher *publisher, struct topicdev_topic **topic)
{
	return td_describe_topic(publisher->handle.fd, &publisher->address, topic);
}
