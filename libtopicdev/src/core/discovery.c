// SPDX-License-Identifier: MIT
/* Lists and describes topics and endpoints. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "address.h"
#include "device.h"
#include "status.h"

/* Reads all entries of a listing into *@entries, which the caller frees. Returns their count. */
static int read_listing(struct topic_list *args, unsigned long command, size_t entry_size,
			void **entries)
{
	int device = td_device_open();
	size_t count = 0, capacity;
	int ret = device;

	*entries = NULL;
	args->entry_size = entry_size;
	for (capacity = 32; ret >= 0; capacity *= 2) {
		char *resized = reallocarray(*entries, capacity, entry_size);

		if (!resized) {
			ret = td_fail_no_memory();
			break;
		}
		*entries = resized;
		args->entries = (uintptr_t)(resized + count * entry_size);
		args->count = capacity - count;
		ret = td_ioctl(device, command, (uintptr_t)args, "list topics", NULL);
		count += ret;
		if (count < capacity)
			break;
	}
	if (device >= 0)
		close(device);
	return ret < 0 ? ret : (int)count;
}

static int convert_topics(const struct topic_info *infos, int count, struct topicdev_topic **topics)
{
	size_t size = count * sizeof(**topics) + 1;
	char *strings;

	for (int i = 0; i < count; i++)
		size += td_get_topic_strings_size(&infos[i]);
	*topics = malloc(size);
	if (!*topics)
		return td_fail_no_memory();
	strings = (char *)(*topics + count);
	for (int i = 0; i < count; i++)
		strings = td_convert_topic(*topics + i, &infos[i], strings);
	return count;
}

int topicdev_list(const struct topicdev_filter *filter, struct topicdev_topic **topics)
{
	struct topic_list args = {};
	void *infos = NULL;
	int ret = td_set_filter(&args.filter, filter);

	*topics = NULL;
	ret = ret ?: read_listing(&args, TOPIC_IOC_LIST_TOPICS, sizeof(struct topic_info), &infos);
	if (ret >= 0)
		ret = convert_topics(infos, ret, topics);
	free(infos);
	return ret;
}

static int convert_endpoints(const struct topic_status *statuses, int count,
			     struct topicdev_status **endpoints)
{
	*endpoints = calloc(count + 1, sizeof(**endpoints));
	if (!*endpoints)
		return td_fail_no_memory();
	for (int i = 0; i < count; i++)
		td_convert_status(*endpoints + i, &statuses[i]);
	return count;
}

int topicdev_endpoints(const char *domain, const char *name, struct topicdev_status **endpoints)
{
	struct topic_list args = {};
	void *statuses = NULL;
	int ret = td_set_address(&args.filter.prefix, domain, name);

	*endpoints = NULL;
	if (ret)
		return ret;
	ret = read_listing(&args, TOPIC_IOC_LIST_ENDPOINTS, sizeof(struct topic_status), &statuses);
	if (ret >= 0)
		ret = convert_endpoints(statuses, ret, endpoints);
	free(statuses);
	return ret;
}

static int describe_by_name(unsigned long command, const char *domain, const char *name,
			    struct topicdev_topic **topic)
{
	struct topic_address address = {};
	int ret = td_set_address(&address, domain, name);
	int device = ret ?: td_device_open();

	*topic = NULL;
	if (device < 0)
		return device;
	ret = td_read_description(device, command, &address, topic);
	close(device);
	return ret;
}

int topicdev_describe(const char *domain, const char *name, struct topicdev_topic **topic)
{
	return describe_by_name(TOPIC_IOC_DESCRIBE, domain, name, topic);
}

int topicdev_describe_required(const char *domain, const char *name, struct topicdev_topic **topic)
{
	int ret = describe_by_name(TOPIC_IOC_DESCRIBE_REQUIRED, domain, name, topic);

	if (ret)
		return ret;
	/* The kernel returns the subscriber's ID. */
	(*topic)->id = 0;
	/* Only a subscriber with the option convert has a schema but requires no encoding. */
	if (!*(*topic)->type.encoding)
		(*topic)->type.encoding = TOPICDEV_ENCODING_CDR;
	return 0;
}
