// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/report.h"
#include "egress.h"
#include "util/frame_notice.h"

#define MIN_DISCARD_LIMIT 1024

static int open_subscriber(struct egress *egress, struct route *route)
{
	const struct topicdev_subscriber_options options = {
		.type = route->schema ? &route->type : NULL,
		.policy = TOPICDEV_DROP_OLDEST,
		.depth = egress->depth,
		.follow = true,
		.append_planes = true,
		.unaligned_frames = true,
	};

	return subscriber_chain_open(&route->subscribers, route->topic, &options);
}

int egress_open(struct egress *egress)
{
	egress->batch =
		check_alloc(malloc(BATCH_BYTES + egress->max_size + TOPICDEV_PACKET_OVERHEAD));
	for (size_t i = 0; i < egress->routes.count; i++)
		if (open_subscriber(egress, &egress->routes.items[i]))
			return report_library_error("cannot subscribe to %s",
						    egress->routes.items[i].topic);
	return EXIT_SUCCESS;
}

void egress_close(struct egress *egress)
{
	free(egress->batch);
}

void egress_resubscribe(struct egress *egress)
{
	for (size_t i = 0; i < egress->routes.count; i++)
		if (!egress->routes.items[i].subscribers.count)
			open_subscriber(egress, &egress->routes.items[i]);
}

/* Returns the next message of @route, or NULL. Closes the route's subscribers at their end. */
static const struct topicdev_message *receive_message(struct egress *egress, struct route *route)
{
	struct subscriber_chain *chain = &route->subscribers;
	const struct topicdev_message *message;

	while (chain->count) {
		int result = subscriber_chain_receive(chain, &message);

		if (result > 0) {
			egress->stats->unsent += message->lost;
			return message;
		}
		if (result == -EAGAIN || result == -EINTR)
			break;
		if (result == -EOVERFLOW) {
			egress->stats->unsent +=
				topicdev_subscriber_take_loss(subscriber_chain_get_current(chain));
		} else if (result) {
			report_library_error("not sending %s", route->topic);
			egress->has_failed = true;
			if (!is_refusal_error(result))
				subscriber_chain_close(chain);
		} else if (!subscriber_chain_advance(chain)) {
			subscriber_chain_close(chain);
		}
	}
	return NULL;
}

void egress_discard_backlog(struct egress *egress)
{
	for (size_t i = 0; i < egress->routes.count; i++) {
		struct route *route = &egress->routes.items[i];
		/* Without a limit, a fast publisher could keep this loop running. */
		uint32_t limit = MAX(egress->depth, MIN_DISCARD_LIMIT);
		const struct topicdev_message *message;

		for (; limit && (message = receive_message(egress, route)); limit--) {
			topicdev_release(message);
			egress->stats->unsent++;
		}
	}
}

static void pack_message(struct egress *egress, struct route *route,
			 const struct topicdev_message *message)
{
	uint64_t time_us = message->source_time_ns / 1000;
	size_t metadata_size;

	if (needs_frame_notice(message, &route->has_reported_frames, &metadata_size))
		report_notice("%s " APPENDED_PLANES_NOTICE, route->topic, metadata_size);
	if (route->type.size ? message->size != route->type.size :
			       message->size > route->max_size) {
		egress->stats->unsent_wrong_length++;
		route_warn_about_size(route, "did not send a message of", route->topic,
				      message->size);
		return;
	}
	/* Unix time does not fit in the 48-bit timestamp of a packet. */
	if (!message->source_time_ns || time_us > TOPICDEV_PACKET_MAX_TIMESTAMP)
		time_us = message->publish_time_ns / 1000 & TOPICDEV_PACKET_MAX_TIMESTAMP;
	egress->batch_size += topicdev_packet_pack(
		route->key, time_us, message->data, message->size,
		egress->batch + egress->batch_size, route->max_size + TOPICDEV_PACKET_OVERHEAD);
	egress->packet_ends[egress->packet_count++] = egress->batch_size;
}

/* Serves the routes round-robin, so that a busy topic cannot starve the others. */
void egress_fill_batch(struct egress *egress)
{
	struct route *routes = egress->routes.items, *ready[TOPICDEV_PACKET_MAX_TOPICS];
	size_t ready_count = 0, message_count = 0;

	for (size_t i = 0; i < egress->routes.count; i++) {
		struct route *route =
			&routes[(egress->next_route_index + i) % egress->routes.count];

		if (!route->idle)
			ready[ready_count++] = route;
	}
	while (ready_count) {
		size_t round_size = ready_count;

		ready_count = 0;
		for (size_t i = 0; i < round_size; i++) {
			const struct topicdev_message *message = receive_message(egress, ready[i]);

			if (!message)
				continue;
			pack_message(egress, ready[i], message);
			topicdev_release(message);
			egress->next_route_index = ready[i] - routes + 1;
			if (++message_count == BATCH_PACKETS || egress->batch_size >= BATCH_BYTES)
				return;
			ready[ready_count++] = ready[i];
		}
	}
}

void egress_clear_batch(struct egress *egress)
{
	egress->stats->unsent += egress->packet_count - egress->written_packet_count;
	egress->batch_size = 0;
	egress->written_size = 0;
	egress->packet_count = 0;
	egress->written_packet_count = 0;
}

int egress_write_batch(struct egress *egress, int fd)
{
	ssize_t length = write(fd, egress->batch + egress->written_size,
			       egress->batch_size - egress->written_size);

	if (length < 0)
		return errno == EAGAIN || errno == EINTR ? 0 : errno;
	egress->written_size += length;
	while (egress->written_packet_count < egress->packet_count &&
	       egress->packet_ends[egress->written_packet_count] <= egress->written_size) {
		egress->written_packet_count++;
		egress->stats->sent++;
	}
	if (egress->written_size == egress->batch_size)
		egress_clear_batch(egress);
	return 0;
}

void egress_shut_down(struct egress *egress)
{
	for (size_t i = 0; i < egress->routes.count; i++) {
		struct route *route = &egress->routes.items[i];

		route->idle = false;
		subscriber_chain_shut_down(&route->subscribers);
	}
}
