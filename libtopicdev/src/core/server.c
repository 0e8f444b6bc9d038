// SPDX-License-Identifier: MIT
/* Opening, closing and controlling a server. */
#include <stdlib.h>

#include "device.h"
#include "publisher.h"
#include "request.h"
#include "status.h"

static int create_endpoint(struct topicdev_server *server, const char *service,
			   const struct topicdev_server_options *options)
{
	static const struct td_msg_type no_msg_type;
	struct topic_create args = { .contract.service = 1 };
	struct td_joined_type joined = {};
	struct topicdev_publisher_options publisher_options = {
		.domain = options->domain,
		.name = options->name,
		.node = options->node,
		.type = &joined.type,
		.group = options->group,
		.max_size = options->max_size,
		.mode = options->mode,
		.multi_publisher = true,
		.replace = options->replace,
		.withheld = options->withheld,
		.layout_hash = options->layout_hash,
		.weak = options->weak,
	};
	int ret = td_join_service_type(&server->type, &joined, options->request_type,
				       options->reply_type);

	ret = ret   ?:
		      td_create_topic(&server->handle, &args, service, &publisher_options,
				      &no_msg_type);
	free(joined.schema);
	server->address = args.address;
	return td_explain_service_refusal(ret, &server->type, options->domain, service);
}

int topicdev_server_open(struct topicdev_server **server, const char *service,
			 const struct topicdev_server_options *options)
{
	static const struct topicdev_server_options defaults;
	struct topicdev_server *created = calloc(1, sizeof(*created));
	int ret;

	*server = NULL;
	if (!created)
		return td_fail_no_memory();
	options = options ?: &defaults;
	created->handle.fd = -1;
	pthread_mutex_init(&created->lock, NULL);
	pthread_mutex_init(&created->pool_cache.lock, NULL);
	ret = td_check_reserved(options->reserved) ?: create_endpoint(created, service, options);
	if (ret)
		topicdev_server_close(created);
	else
		*server = created;
	return ret;
}

void topicdev_server_close(struct topicdev_server *server)
{
	if (!server)
		return;
	td_free_pool_cache(&server->pool_cache, !td_handle_is_inherited(&server->handle));
	td_device_close_handle(&server->handle);
	td_free_requests(server);
	td_free_service_type(&server->type);
	free(server);
}

int topicdev_server_shutdown(struct topicdev_server *server)
{
	return td_ioctl(server->handle.fd, TOPIC_IOC_SHUTDOWN, 0, "leave", server->address.name);
}

int topicdev_server_set_offered(struct topicdev_server *server, bool offered)
{
	return td_ioctl(server->handle.fd, TOPIC_IOC_ENABLE, offered,
			offered ? "offer" : "stop offering", server->address.name);
}

int topicdev_server_fd(const struct topicdev_server *server)
{
	return td_handle_get_fd(&server->handle);
}

int topicdev_server_peers(struct topicdev_server *server, struct topicdev_peers *peers)
{
	return td_get_peers(server->handle.fd, server->address.name, peers);
}

int topicdev_server_status(struct topicdev_server *server, struct topicdev_status *status)
{
	return td_get_status(server->handle.fd, server->address.name, status);
}

int topicdev_server_topic(struct topicdev_server *server, struct topicdev_topic **topic)
{
	return td_describe_topic(server->handle.fd, &server->address, topic);
}
