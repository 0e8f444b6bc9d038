// SPDX-License-Identifier: MIT
/* Taking requests, and replying to them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "atomic.h"
#include "deadline.h"
#include "device.h"
#include "loan.h"
#include "publish_error.h"
#include "request.h"

/* A payload up to this size is copied out of the pool, where the client could still change it. */
#define MAX_COPIED_SIZE 4096

static int check_open(const struct td_request *request)
{
	if (unlikely(td_handle_is_inherited(&request->server->handle)))
		return td_fail_inherited();
	if (unlikely(!request->is_open))
		return td_fail(EALREADY, "the request to '%s' has already ended",
			       request->server->address.name);
	return 0;
}

static __always_inline bool must_keep_payload(const struct td_request *request,
					      bool has_unsent_loan)
{
	/* Pairs with topicdev_request_release(). */
	return (request->public.in_pool || has_unsent_loan) && load_acquire(&request->retain_count);
}

/* Returns the result of TOPIC_IOC_SERVE, or a negative errno value without an error message. */
static __always_inline int send_reply(struct td_request *request, struct topic_serve *args,
				      const void *data, size_t size)
{
	bool is_loaned = request->loan && request->loan == data;
	bool keeps_payload = must_keep_payload(request, request->loan && !is_loaned);
	struct topic_serve reply = *args;
	int ret;

	reply.id = request->record.id;
	reply.data = is_loaned ? 0 : (uintptr_t)data;
	reply.size = td_clamp_size(size);
	reply.flags |= (is_loaned ? TOPIC_CALL_LOANED : 0) | (keeps_payload ? TOPIC_CALL_KEEP : 0);
	ret = ioctl(request->server->handle.fd, TOPIC_IOC_SERVE, &reply);
	if (unlikely(ret < 0))
		return -errno;
	request->is_open = false;
	request->is_kept = keeps_payload;
	return ret;
}

/* The length of @text, or of its longest prefix of whole UTF-8 characters within @max_length. */
static size_t get_truncated_length(const char *text, size_t max_length)
{
	size_t length = strnlen(text, max_length);

	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	return length;
}

/* Ends @request even if @text exceeds max_size or the quota. Returns whether it was too late. */
static bool send_error(struct td_request *request, const char *text)
{
	static const size_t max_lengths[] = { TOPICDEV_MAX_ERROR_TEXT, TOPIC_INLINE_SIZE, 0 };
	struct topic_serve args = { .flags = TOPIC_CALL_ERROR };
	int ret = -1;

	for (size_t i = 0; ret < 0 && i < sizeof(max_lengths) / sizeof(max_lengths[0]); i++)
		ret = send_reply(request, &args, text, get_truncated_length(text, max_lengths[i]));
	if (ret < 0) {
		request->is_open = false;
		ioctl(request->server->handle.fd, TOPIC_IOC_CANCEL, &request->record.id);
	}
	return ret > 0 && ret & TOPIC_SERVED_LATE;
}

/* Ends @request with the calling thread's error message, after @prefix. */
static __attribute__((cold)) void send_last_error(struct td_request *request, const char *prefix)
{
	char text[TOPICDEV_MAX_ERROR_TEXT + 2];

	snprintf(text, sizeof(text), "%s: %s", prefix, topicdev_last_error());
	send_error(request, text);
}

static __attribute__((cold)) int fail_reply(const struct td_request *request, int code, size_t size)
{
	const struct topicdev_server *server = request->server;

	if (code == EMSGSIZE)
		return td_fail_max_size(server->handle.fd, server->address.name, "reply", size);
	if (code == ECANCELED)
		return td_fail(code, "the caller of '%s' has stopped waiting",
			       server->address.name);
	return td_fail_ioctl(code, "reply on", server->address.name);
}

static __attribute__((noinline)) int encode_and_send_reply(struct td_request *request,
							   struct topic_serve *args,
							   const void *data, size_t size)
{
	bool is_loaned = request->loan && request->loan == data;
	struct td_payload payload;
	int ret;

	if (is_loaned && size > request->loan_size)
		return td_fail(EMSGSIZE, "a reply of %zu bytes does not fit in its loan of %zu",
			       size, request->loan_size);
	payload.data = data;
	payload.size = size;
	payload.allocation = NULL;
	ret = td_encode_payload(&request->server->type.reply, &payload, is_loaned, "reply");
	if (!ret) {
		ret = send_reply(request, args, payload.data, payload.size);
		if (ret < 0)
			fail_reply(request, -ret, payload.size);
	}
	free(payload.allocation);
	return ret;
}

/* Ends the open @request whatever the result, which is that of TOPIC_IOC_SERVE or an error. */
static __always_inline int reply_or_send_error(struct td_request *request, struct topic_serve *args,
					       const void *data, size_t size)
{
	int ret;

	if (likely(!request->loan && td_is_verbatim_payload(&request->server->type.reply, size))) {
		ret = send_reply(request, args, data, size);
		if (unlikely(ret < 0))
			fail_reply(request, -ret, size);
	} else {
		ret = encode_and_send_reply(request, args, data, size);
	}
	if (unlikely(ret < 0))
		send_last_error(request, "the reply failed");
	return ret;
}

static __attribute__((noinline)) int decode_request(struct td_request *request)
{
	struct topicdev_server *server = request->server;
	struct topicdev_request *public = &request->public;
	void *mapped = request->record.payload;
	int ret = 0;

	if (public->size > TOPIC_INLINE_SIZE)
		ret = td_map_client_pool(&server->pool_cache, server->handle.fd, &request->record,
					 &request->pool, request->record.reference.offset,
					 public->size, &mapped);
	public->data = mapped;
	ret = ret   ?:
		      td_decode_payload(&server->type.request, &public->data, &public->size,
					&request->copy, &request->copy_capacity);
	if (ret || public->data != mapped || public->size <= TOPIC_INLINE_SIZE)
		return ret;

	public->in_pool = public->size > MAX_COPIED_SIZE;
	if (public->in_pool)
		return 0;
	ret = td_reserve_buffer(&request->copy, &request->copy_capacity, MAX_COPIED_SIZE);
	if (!ret)
		public->data = memcpy(request->copy, mapped, public->size);
	return ret;
}

/* Opens the request in @request->record. Returns false if it was invalid, and has been answered. */
static __always_inline bool admit_request(struct td_request *request)
{
	const struct topic_request *record = &request->record;

	request->is_open = true;
	request->public = (struct topicdev_request){ .data = record->payload,
						     .size = record->size,
						     .client = record->client,
						     .call_time_ns = record->call_time_ns,
						     .deadline_ns = record->deadline_ns,
						     .pid = (int32_t)record->pid,
						     .uid = record->uid };
	if (record->deadline_ns)
		request->public.deadline_ns -= td_device_get_time_offset_ns();
	if (likely(record->size <= TOPIC_INLINE_SIZE &&
		   td_is_verbatim_payload(&request->server->type.request, record->size)) ||
	    !decode_request(request))
		return true;
	send_last_error(request, "the server cannot read the request");
	td_clear_request(request);
	return false;
}

static int fail_receive(const struct topicdev_server *server, int code)
{
	const char *service = server->address.name;

	switch (code) {
	case EPIPE:
		return 0;
	case EAGAIN:
		return td_fail_const(code, "no request is queued");
	case ETIMEDOUT:
	case EINTR:
		return td_fail(code, "%s waiting for a request to '%s'",
			       code == EINTR ? "interrupted while" : "timed out", service);
	case ENOBUFS:
		return td_fail(code, "the server of '%s' holds %d requests: end one first", service,
			       TOPIC_MAX_CALLS);
	case ENOTCONN:
		return td_fail(code, "cannot serve '%s': the server is not offering it", service);
	default:
		return td_fail_ioctl(code, "serve", service);
	}
}

/* The argument of TOPIC_IOC_SERVE that takes the next request into @request. */
static __always_inline struct topic_serve prepare_take(struct td_request *request,
						       int64_t timeout_ns)
{
	return (struct topic_serve){ .deadline_ns = td_get_deadline(timeout_ns),
				     .flags = timeout_ns ? TOPIC_CALL_WAIT : 0,
				     .request = (uintptr_t)&request->record };
}

/* Returns as topicdev_server_receive() does, and frees @request unless the result is 1. */
static int take_request(struct td_request *request, const struct topic_serve *args,
			const struct topicdev_request **result)
{
	int ret;

	while (ioctl(request->server->handle.fd, TOPIC_IOC_SERVE, args) >= 0) {
		if (admit_request(request)) {
			*result = &request->public;
			return 1;
		}
	}
	ret = fail_receive(request->server, errno);
	td_put_request(request);
	return ret;
}

int topicdev_server_receive(struct topicdev_server *server, const struct topicdev_request **request,
			    int64_t timeout_ns)
{
	struct td_request *next;
	struct topic_serve args;

	*request = NULL;
	if (td_handle_is_inherited(&server->handle))
		return td_fail_inherited();
	next = td_allocate_request(server);
	if (!next)
		return td_fail_no_memory();
	args = prepare_take(next, timeout_ns);
	return take_request(next, &args, request);
}

int topicdev_reply(const struct topicdev_request *request, const void *data, size_t size)
{
	struct td_request *full_request = (struct td_request *)request;
	struct topic_serve args = {};
	int ret = check_open(full_request);

	if (ret)
		return ret;
	ret = reply_or_send_error(full_request, &args, data, size);
	td_put_request(full_request);
	return ret < 0 ? ret : !!(ret & TOPIC_SERVED_LATE);
}

/* After a reply, TOPIC_IOC_SERVE does not report why it took no request. */
static __attribute__((noinline)) int retry_take(struct td_request *request,
						struct topic_serve *args,
						const struct topicdev_request **result)
{
	const struct topicdev_server *server = request->server;
	bool has_waited = args->flags & TOPIC_CALL_WAIT;
	uint64_t deadline_ns = args->deadline_ns;
	int ret;

	*args = prepare_take(request, 0);
	ret = take_request(request, args, result);
	if (ret != -EAGAIN || !has_waited)
		return ret;
	return fail_receive(
		server, deadline_ns && td_get_local_time_ns() >= deadline_ns ? ETIMEDOUT : EINTR);
}

int topicdev_reply_and_receive(const struct topicdev_request **request, const void *data,
			       size_t size, int64_t timeout_ns)
{
	struct td_request *current = (struct td_request *)*request, *next = current;
	struct topic_serve args;
	int ret = check_open(current);

	*request = NULL;
	if (unlikely(ret))
		return ret;
	/* The kernel has read the reply, which may be the old payload, before it writes the new one. */
	if (unlikely(load_acquire(&current->reference_count) > 1)) {
		next = td_allocate_request(current->server);
		if (!next)
			return MIN(topicdev_reply(&current->public, data, size), 0) ?:
				       td_fail_no_memory();
	}
	args = prepare_take(next, timeout_ns);
	ret = reply_or_send_error(current, &args, data, size);
	if (unlikely(next != current))
		td_put_request(current);
	else if (current->pool)
		td_clear_request(current);

	if (unlikely(ret < 0)) {
		td_put_request(next);
		return ret;
	}
	if (unlikely(!(ret & TOPIC_SERVED_REQUEST)))
		return retry_take(next, &args, request);
	if (unlikely(!admit_request(next)))
		return take_request(next, &args, request);
	*request = &next->public;
	return 1;
}

int topicdev_reply_error(const struct topicdev_request *request, const char *text)
{
	struct td_request *full_request = (struct td_request *)request;
	int ret = check_open(full_request);

	if (ret)
		return ret;
	ret = send_error(full_request, text ?: "");
	td_put_request(full_request);
	return ret;
}

void topicdev_request_drop(const struct topicdev_request *request)
{
	struct td_request *full_request = (struct td_request *)request;

	if (!request || !full_request->is_open)
		return;
	/* TOPIC_IOC_CANCEL would free the payload. */
	if (must_keep_payload(full_request, full_request->loan)) {
		send_error(full_request, "the server dropped the request");
	} else {
		full_request->is_open = false;
		ioctl(full_request->server->handle.fd, TOPIC_IOC_CANCEL, &full_request->record.id);
	}
	td_put_request(full_request);
}

int topicdev_reply_borrow(const struct topicdev_request *request, size_t size, void **buffer)
{
	struct td_request *full_request = (struct td_request *)request;
	struct topic_call_loan args = { .id = full_request->record.id,
					.size = td_clamp_size(size) };
	struct topicdev_server *server = full_request->server;
	int ret = check_open(full_request);

	*buffer = NULL;
	if (ret)
		return ret;
	if (full_request->loan)
		return td_fail(EBUSY, "the request to '%s' already has a loan",
			       server->address.name);
	if (ioctl(server->handle.fd, TOPIC_IOC_BORROW, &args))
		return fail_reply(full_request, errno, size);
	ret = td_map_client_pool(&server->pool_cache, server->handle.fd, &full_request->record,
				 &full_request->pool, args.offset, args.size, buffer);
	full_request->loan = *buffer;
	full_request->loan_size = size;
	return ret;
}
