// SPDX-License-Identifier: GPL-2.0
/* Listing and describing. Each entry is a snapshot, taken under the lock and copied outside it. */
#include <linux/uaccess.h>

#include "abi.h"
#include "discovery.h"
#include "status.h"
#include "submission.h"

static bool is_waiting(const struct topic_endpoint *ep)
{
	return ep->state == TOPIC_STATE_WAITING || ep->state == TOPIC_STATE_REFUSED;
}

static void count_endpoint(const struct topic_endpoint *ep, struct topic_info *info)
{
	if (is_waiting(ep))
		info->waiting++;
	else if (ep->state == TOPIC_STATE_ATTACHED && ep->enabled && ep->passive)
		info->passive++;
}

/* @topic is at @entry or has been, or is NULL. Returns whether there is anything to list. */
static bool fill_info(struct topic_entry *entry, struct topic *topic, struct topic_info *info)
{
	struct topic_endpoint *ep;

	lockdep_assert_held(&topic_registry_lock);
	memset(info, 0, sizeof(*info));
	info->address = entry->address;
	if (topic == entry->topic)
		list_for_each_entry(ep, &entry->endpoints[TOPIC_ROLE_SUBSCRIBER], link)
			count_endpoint(ep, info);
	if (!topic)
		return info->waiting;

	topic_contract_export(&info->contract, &topic->contract);
	info->id = topic->id;
	info->schema_size = topic_schema_get_size(topic->schema);
	spin_lock(&entry->lock);
	topic_flush(entry);
	info->messages = topic->sequence;
	info->bytes = topic->bytes;
	info->last_publish_ns = topic->last_publish_ns;
	if (topic == entry->topic) {
		info->pool_bytes = topic->pool->allocated_bytes;
		info->pool_span_pages = topic->pool->end;
		info->publishers = topic->visible_counts[TOPIC_ROLE_PUBLISHER];
		info->subscribers = topic->visible_counts[TOPIC_ROLE_SUBSCRIBER];
	}
	spin_unlock(&entry->lock);
	return true;
}

static int copy_describe_args(struct topic_describe *args, void __user *argp, size_t size,
			      bool has_address)
{
	int ret = topic_copy_in(args, sizeof(*args), argp, size);

	if (!ret && has_address)
		ret = topic_check_address(&args->info.address);
	return ret ?: args->reserved ? -EINVAL : 0;
}

/* Drops the reference to @schema. */
static int copy_description_out(void __user *argp, size_t size, const struct topic_describe *args,
				struct topic_schema *schema)
{
	bool faulted = schema && copy_to_user(u64_to_user_ptr(args->schema), schema->data,
					      min(args->schema_size, schema->size));

	topic_schema_put(schema);
	return faulted ? -EFAULT : topic_copy_out(argp, size, args, sizeof(*args));
}

/* Describes @ep's topic, or without @ep the one at the address given. */
long topic_describe_ioctl(struct topic_endpoint *ep, void __user *argp, size_t size)
{
	struct topic_schema *schema = NULL;
	struct topic *topic = NULL;
	struct topic_describe args;
	struct topic_entry *entry;
	int ret = copy_describe_args(&args, argp, size, !ep);

	if (ret)
		return ret;
	mutex_lock(&topic_registry_lock);
	entry = ep ? ep->entry : topic_entry_find(&args.info.address);
	if (entry) {
		topic = ep ? ep->topic : entry->topic;
		fill_info(entry, topic, &args.info);
	}
	if (topic)
		schema = topic_schema_get(topic->schema);
	mutex_unlock(&topic_registry_lock);
	return topic || ep ? copy_description_out(argp, size, &args, schema) : -ENOENT;
}

/* Prefers the caller's own subscribers, so that another user cannot choose the type for them. */
static struct topic_subscriber *find_waiting_with_schema(struct topic_entry *entry)
{
	struct topic_subscriber *sub, *oldest = NULL;

	for_each_subscriber(sub, entry) {
		if (!sub->schema || !is_waiting(&sub->ep))
			continue;
		if (uid_eq(sub->ep.caller.cred->fsuid, current_fsuid()))
			return sub;
		oldest = oldest ?: sub;
	}
	return oldest;
}

long topic_describe_required_ioctl(void __user *argp, size_t size)
{
	struct topic_schema *schema = NULL;
	struct topic_subscriber *sub;
	struct topic_describe args;
	struct topic_entry *entry;
	int ret = copy_describe_args(&args, argp, size, true);

	if (ret)
		return ret;
	mutex_lock(&topic_registry_lock);
	entry = topic_entry_find(&args.info.address);
	sub = entry ? find_waiting_with_schema(entry) : NULL;
	if (sub) {
		schema = topic_schema_get(sub->schema);
		args.info = (struct topic_info){ .address = entry->address,
						 .id = sub->ep.id,
						 .schema_size = schema->size };
		topic_contract_export(&args.info.contract, &sub->required_contract);
	}
	mutex_unlock(&topic_registry_lock);
	return schema ? copy_description_out(argp, size, &args, schema) : -ENOENT;
}

static bool get_next_topic(struct topic_list *args, void *item)
{
	struct topic_entry *entry;

	while ((entry = topic_entry_find_next(&args->filter, &args->cursor)))
		if (fill_info(entry, entry->topic, item))
			return true;
	return false;
}

/* Ids rise along each of an entry's lists, and the subscribers come after all the publishers. */
static u64 get_cursor(const struct topic_endpoint *ep)
{
	return (u64)ep->role << 63 | ep->id;
}

static bool get_next_endpoint(struct topic_list *args, void *item)
{
	struct topic_entry *entry = topic_entry_find(&args->filter.prefix);
	struct topic_endpoint *ep;
	unsigned int role;

	for (role = args->cursor >> 63; entry && role <= TOPIC_ROLE_SUBSCRIBER; role++) {
		ep = entry->last_listed;
		if (!ep || ep->role != role || get_cursor(ep) > args->cursor)
			ep = list_entry(&entry->endpoints[role], struct topic_endpoint, link);
		list_for_each_entry_continue(ep, &entry->endpoints[role], link) {
			if (get_cursor(ep) > args->cursor) {
				args->cursor = get_cursor(ep);
				entry->last_listed = ep;
				topic_endpoint_get_status(ep, item);
				return true;
			}
		}
	}
	return false;
}

static noinline long list_items(void __user *argp, size_t size,
				bool (*next)(struct topic_list *args, void *item), void *item,
				size_t min_item_size, size_t item_size)
{
	struct topic_list args;
	void __user *to;
	u32 count;
	int ret;

	ret = topic_copy_in(&args, sizeof(args), argp, size) ?: topic_check_filter(&args.filter);
	if (ret)
		return ret;
	if (args.entry_size < min_item_size || args.count > INT_MAX)
		return -EINVAL;
	if (next == get_next_endpoint && (args.filter.flags || !args.filter.prefix.name[0]))
		return -EINVAL;

	to = u64_to_user_ptr(args.entries);
	for (count = 0; count < args.count; count++, to += args.entry_size) {
		bool found;

		mutex_lock(&topic_registry_lock);
		found = next(&args, item);
		mutex_unlock(&topic_registry_lock);
		if (!found)
			break;
		ret = topic_copy_out(to, args.entry_size, item,
				     min_t(size_t, item_size, args.entry_size));
		if (ret)
			return ret;
	}
	return topic_copy_out(argp, size, &args, sizeof(args)) ?: (int)count;
}

long topic_list_topics_ioctl(void __user *argp, size_t size)
{
	struct topic_info info;

	return list_items(argp, size, get_next_topic, &info, sizeof(info), sizeof(info));
}

long topic_list_endpoints_ioctl(void __user *argp, size_t size)
{
	struct topic_status status;

	return list_items(argp, size, get_next_endpoint, &status,
			  offsetofend(struct topic_status, label), sizeof(status));
}
