// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "cli/command.h"
#include "format.h"
#include "table.h"
#include "topic_text.h"

#define ADD_PROPERTY(table, label, ...) \
	(table_add_cell(table, label), table_add_cell(table, __VA_ARGS__))

static struct short_text format_size_limit(uint64_t bytes, struct short_text unlimited_text)
{
	return bytes ? format_size((double)bytes) : unlimited_text;
}

static void add_type_property(struct table *table, const char *label,
			      const struct topicdev_type *type)
{
	table_add_cell(table, "%s", label);
	table_add_cell(table, *type->encoding ? "%s (%s)" : "%s", *type->name ? type->name : "-",
		       type->encoding);
}

static void add_access_property(struct table *table, const struct topicdev_topic *topic)
{
	ADD_PROPERTY(table, "Access", "%s:%s %04o", format_user(topic->owner).text,
		     format_group(topic->group).text, topic->mode);
}

static void add_service_properties(struct table *table, const struct topicdev_topic *service)
{
	struct topicdev_type request, reply;

	ADD_PROPERTY(table, "Type", "%s", *service->type.name ? service->type.name : "-");
	if (!topicdev_split_service_type(&service->type, &request, &reply)) {
		add_type_property(table, "Request", &request);
		add_type_property(table, "Reply", &reply);
	}
	if (service->max_size)
		ADD_PROPERTY(table, "Size", "up to %s",
			     format_size((double)service->max_size).text);
	add_access_property(table, service);
	if (service->messages)
		ADD_PROPERTY(table, "Traffic", "%" PRIu64 " call%s taken, the last made %s ago",
			     service->messages, get_plural_suffix(service->messages),
			     format_age(service->last_publish_ns).text);
	else
		ADD_PROPERTY(table, "Traffic", "no calls taken yet");
}

static void add_topic_properties(struct table *table, const struct topicdev_topic *topic)
{
	const struct topicdev_type *type = &topic->type;

	add_type_property(table, "Type", type);
	if (type->hash)
		ADD_PROPERTY(table, "Hash", "%016" PRIx64, type->hash);
	if (type->size)
		ADD_PROPERTY(table, "Size", "%u bytes each", type->size);
	else if (topic->max_size)
		ADD_PROPERTY(table, "Size", "up to %s", format_size((double)topic->max_size).text);
	if (type->alignment)
		ADD_PROPERTY(table, "Alignment", "%u", type->alignment);
	ADD_PROPERTY(table, "Contract", "%s, history %u, %s",
		     topic->multi_publisher ? "many publishers" : "one publisher", topic->history,
		     topic->allow_blocking ? "subscribers may block" : "subscribers may not block");
	ADD_PROPERTY(table, "Clock", "%s", topicdev_clock_name(topic->clock) ?: "unknown");
	add_access_property(table, topic);
	if (topic->messages)
		ADD_PROPERTY(table, "Traffic", "%" PRIu64 " message%s, %s, the last %s ago",
			     topic->messages, get_plural_suffix(topic->messages),
			     format_size((double)topic->bytes).text,
			     format_age(topic->last_publish_ns).text);
	else
		ADD_PROPERTY(table, "Traffic", "no messages yet");
	ADD_PROPERTY(
		table, "Pool", "%s of %s", format_size((double)topic->pool_bytes).text,
		format_size_limit(topic->ceiling, (struct short_text){ "the owner's quota" }).text);
}

void print_topic_contract(FILE *out, const struct topicdev_topic *topic)
{
	struct table table = { .alignment = "ll" };

	table_add_cell(&table, topic->service ? "Service" : "Topic");
	table_add_cell(&table, "%s", topic->name);
	if (*topic->domain)
		ADD_PROPERTY(&table, "Domain", "%s", topic->domain);
	if (!topic->id)
		ADD_PROPERTY(&table, "State", "no %s has created it",
			     get_role_names(topic->service)->publisher);
	else if (topic->service)
		add_service_properties(&table, topic);
	else
		add_topic_properties(&table, topic);
	table_print(&table, out);
}

static void add_name_and_pid(struct table *table, const struct topicdev_status *endpoint)
{
	table_add_cell(table, "%s%s%s", endpoint->node, *endpoint->node ? "/" : "", endpoint->name);
	table_add_cell(table, endpoint->pid ? "%d" : "-", endpoint->pid);
}

static void add_publisher_row(struct table *table, const struct topicdev_status *publisher,
			      const struct endpoint_list *)
{
	add_name_and_pid(table, publisher);
	table_add_cell(table, "%s", format_user(publisher->uid).text);
	table_add_cell(table, "%" PRIu64, publisher->published);
	table_add_cell(table, "%" PRIu64, publisher->overflowed);
	table_add_cell(table, "%u", publisher->held);
	table_add_cell(table, "%s", endpoint_describe_state(publisher));
}

static void add_queue_cells(struct table *table, const struct topicdev_status *subscriber)
{
	bool is_watching = subscriber->passive && subscriber->state == TOPICDEV_ATTACHED;

	table_add_cell(table, "%s", topicdev_policy_name(subscriber->policy));
	table_add_cell(table, "%" PRIu64 "/%u", subscriber->queued, subscriber->depth);
	table_add_cell(table, "%s", format_age(subscriber->oldest_queued_ns).text);
	table_add_cell(table, "%" PRIu64, subscriber->received);
	table_add_cell(table, "%" PRIu64, subscriber_count_lost(subscriber));
	table_add_cell(table, "%s%s",
		       is_watching ? "watching" : endpoint_describe_state(subscriber),
		       subscriber_is_weak(subscriber) ? " (weak)" : "");
}

static void add_subscriber_row(struct table *table, const struct topicdev_status *subscriber,
			       const struct endpoint_list *)
{
	add_name_and_pid(table, subscriber);
	add_queue_cells(table, subscriber);
}

static void add_group_row(struct table *table, const struct topicdev_status *group,
			  const struct endpoint_list *endpoints)
{
	table_add_cell(table, "%s", group->name);
	table_add_cell(table, "%" PRIu64, count_group_members(endpoints, group->id));
	add_queue_cells(table, group);
}

static void add_member_row(struct table *table, const struct topicdev_status *member,
			   const struct endpoint_list *endpoints)
{
	const struct topicdev_status *group = endpoint_list_find(endpoints, member->group_id);

	add_name_and_pid(table, member);
	table_add_cell(table, "%s", group ? group->name : "-");
	table_add_cell(table, "%" PRIu64, member->received);
	table_add_cell(table, "%s", endpoint_describe_state(member));
}

static void add_server_row(struct table *table, const struct topicdev_status *server,
			   const struct endpoint_list *)
{
	add_name_and_pid(table, server);
	table_add_cell(table, "%s", format_user(server->uid).text);
	table_add_cell(table, "%" PRIu64, server->published);
	table_add_cell(table, "%u", server->held);
	table_add_cell(table, "%" PRIu64, server->queued);
	table_add_cell(table, "%s", format_age(server->oldest_queued_ns).text);
	table_add_cell(table, "%s", endpoint_describe_state(server));
}

static void add_client_row(struct table *table, const struct topicdev_status *client,
			   const struct endpoint_list *)
{
	add_name_and_pid(table, client);
	table_add_cell(table, "%s", format_user(client->uid).text);
	table_add_cell(table, "%" PRIu64, client->published);
	table_add_cell(table, "%" PRIu64, client_count_pending_calls(client));
	table_add_cell(table, "%" PRIu64, client->queued);
	table_add_cell(table, "%s", endpoint_describe_state(client));
}

static void add_pool_holder_row(struct table *table, const struct topicdev_status *subscriber,
				const struct endpoint_list *)
{
	add_name_and_pid(table, subscriber);
	table_add_cell(table, "%s", format_size((double)subscriber->pinned_bytes).text);
	table_add_cell(table, "%s",
		       format_size_limit(subscriber->max_bytes, (struct short_text){ "-" }).text);
	table_add_cell(table, "%u/%u", subscriber->held, subscriber->max_held);
}

static void add_refusal_row(struct table *table, const struct topicdev_status *subscriber,
			    const struct endpoint_list *)
{
	add_name_and_pid(table, subscriber);
	table_add_cell(table, "%s", subscriber_describe_refusal(subscriber));
}

static bool holds_pool_memory(const struct topicdev_status *endpoint)
{
	return endpoint->role == TOPICDEV_SUBSCRIBER && (endpoint->pinned_bytes || endpoint->held);
}

static bool is_refused(const struct topicdev_status *endpoint)
{
	return endpoint->state == TOPICDEV_REFUSED;
}

static const struct endpoint_table {
	const char *headings;
	const char *alignment;
	void (*add_row)(struct table *table, const struct topicdev_status *endpoint,
			const struct endpoint_list *endpoints);
	enum endpoint_kind kind; /* selects the rows if there is no includes_endpoint() */
	bool (*includes_endpoint)(const struct topicdev_status *endpoint);
} endpoint_tables[] = {
	{ "PUBLISHER PID USER PUBLISHED OVERFLOWED LOANS STATE", "lrlrrrl", add_publisher_row,
	  .kind = ENDPOINT_PUBLISHER },
	{ "SERVER PID USER REPLIES OPEN QUEUED LAG STATE", "lrlrrrrl", add_server_row,
	  .kind = ENDPOINT_SERVER },
	{ "SUBSCRIBER PID POLICY QUEUE LAG RECEIVED LOST STATE", "lrlrrrrl", add_subscriber_row,
	  .kind = ENDPOINT_SUBSCRIBER },
	{ "GROUP MEMBERS POLICY QUEUE LAG RECEIVED LOST STATE", "lrlrrrrl", add_group_row,
	  .kind = ENDPOINT_GROUP },
	{ "MEMBER PID GROUP RECEIVED STATE", "lrlrl", add_member_row, .kind = ENDPOINT_MEMBER },
	{ "CLIENT PID USER CALLS PENDING UNREAD STATE", "lrlrrrl", add_client_row,
	  .kind = ENDPOINT_CLIENT },
	{ "POOL-HOLDER PID MEMORY LIMIT UNRELEASED", "lrrrr", add_pool_holder_row,
	  .includes_endpoint = holds_pool_memory },
	{ "REFUSED PID REASON", "lrl", add_refusal_row, .includes_endpoint = is_refused },
};

void print_endpoint_tables(FILE *out, const struct endpoint_list *endpoints, bool is_service)
{
	for (size_t i = 0; i < ARRAY_SIZE(endpoint_tables); i++) {
		const struct endpoint_table *layout = &endpoint_tables[i];
		struct table table = { .alignment = layout->alignment };

		for_each_endpoint(endpoint, endpoints) {
			if (layout->includes_endpoint ?
				    !layout->includes_endpoint(endpoint) :
				    endpoint_get_kind(endpoint, is_service) != layout->kind)
				continue;
			if (!table.cell_count) {
				fputc('\n', out);
				table_add_headings(&table, layout->headings);
			}
			layout->add_row(&table, endpoint, endpoints);
		}
		table_print(&table, out);
	}
}
