// SPDX-License-Identifier: MIT
#include "calls.h"

static void *make_payload(uint32_t size, uint64_t tag)
{
	void *payload = malloc(size + 1);

	require(payload);
	fill_payload(payload, size, tag);
	return payload;
}

int try_call(int client, uint64_t id, uint32_t size, uint64_t deadline_ns, uint32_t flags)
{
	void *payload = flags & TOPIC_CALL_LOANED ? NULL : make_payload(size, id);
	struct topic_call args = { .id = id,
				   .data = (uintptr_t)payload,
				   .deadline_ns = deadline_ns,
				   .size = size,
				   .flags = flags };
	int ret = try_ioctl(client, TOPIC_IOC_CALL, &args);

	free(payload);
	return ret;
}

void submit_call(int client, uint64_t id, uint32_t size)
{
	check_result(try_call(client, id, size, 0, 0));
}

int read_outcome(int client, struct topic_record *record)
{
	struct {
		struct topic_record record;
		char payload[2 * POOLED_SIZE];
	} buffer;
	long ret = -EMSGSIZE;

	/* A buffer that is larger than the first record by less than a header gets no second one. */
	for (size_t size = sizeof(*record); ret == -EMSGSIZE && size <= sizeof(buffer);
	     size += sizeof(*record))
		ret = to_negative_errno(read(client, &buffer, size));
	if (ret <= 0)
		return ret ?: -EPIPE;
	*record = buffer.record;
	require(is_payload_valid(buffer.payload, record->size, REPLY_TAG(record->sequence)));
	return record->outcome;
}

bool has_outcome(int client, uint64_t id, int outcome)
{
	struct topic_record record = {};
	int actual = read_outcome(client, &record);

	if (actual == outcome && record.sequence == id)
		return true;
	fprintf(stderr, "# call %llu has the outcome %d\n", record.sequence, actual);
	return false;
}

int try_take_request(int server, struct topic_request *request)
{
	struct topic_serve args = { .request = (uintptr_t)request };
	int ret = try_ioctl(server, TOPIC_IOC_SERVE, &args);

	return ret < 0 ? ret : 0;
}

char *map_client_pool(int server, uint64_t request_id)
{
	int fd = check_result(try_ioctl(server, TOPIC_IOC_OPEN_POOL, &request_id));
	char *pool = map_pool_writable(fd);

	close(fd);
	return pool;
}

bool is_request_valid(int server, const struct topic_request *request, uint64_t id)
{
	bool is_valid;
	char *pool;

	if (request->size <= TOPIC_INLINE_SIZE)
		return is_payload_valid(request->payload, request->size, id);
	pool = map_client_pool(server, request->id);
	is_valid = is_payload_valid(pool + request->reference.offset, request->size, id);
	munmap(pool, POOL_MAP_SIZE);
	return is_valid;
}

struct topic_request take_request(int server, uint64_t id)
{
	struct topic_request request;

	check_result(try_take_request(server, &request));
	require(is_request_valid(server, &request, id));
	return request;
}

int try_reply(int server, uint64_t request_id, uint64_t id, uint32_t size, uint32_t flags)
{
	void *payload = flags & TOPIC_CALL_LOANED ? NULL : make_payload(size, REPLY_TAG(id));
	struct topic_serve args = {
		.id = request_id, .data = (uintptr_t)payload, .size = size, .flags = flags
	};
	int ret = try_ioctl(server, TOPIC_IOC_SERVE, &args);

	free(payload);
	return ret;
}
