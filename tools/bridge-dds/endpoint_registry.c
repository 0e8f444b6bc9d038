// SPDX-License-Identifier: MIT
#include <pthread.h>
#include <sys/eventfd.h>

#include "endpoint_registry.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct registered_endpoint *endpoints;
static int change_fd = -1;

int endpoint_registry_open_fd(void)
{
	change_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return change_fd;
}

void endpoint_registry_add(struct registered_endpoint *endpoint)
{
	pthread_mutex_lock(&lock);
	endpoint->next = endpoints;
	endpoint->link = &endpoints;
	if (endpoints)
		endpoints->link = &endpoint->next;
	endpoints = endpoint;
	pthread_mutex_unlock(&lock);
	eventfd_write(change_fd, 1);
}

void endpoint_registry_remove(struct registered_endpoint *endpoint)
{
	if (!endpoint->entity)
		return;
	pthread_mutex_lock(&lock);
	*endpoint->link = endpoint->next;
	if (endpoint->next)
		endpoint->next->link = endpoint->link;
	pthread_mutex_unlock(&lock);
	free(endpoint->history_dds_name);
	*endpoint = (struct registered_endpoint){};
	eventfd_write(change_fd, 1);
}

void endpoint_registry_list(bool is_writer, struct buffer *guids)
{
	pthread_mutex_lock(&lock);
	for (struct registered_endpoint *endpoint = endpoints; endpoint; endpoint = endpoint->next)
		if (endpoint->is_writer == is_writer)
			dds_get_guid(endpoint->entity, buffer_append(guids, dds_guid_t));
	pthread_mutex_unlock(&lock);
}

/* A keyless topic has one instance. Samples that a reader has yet to acknowledge are not affected. */
void endpoint_registry_clear_history(const char *dds_name)
{
	pthread_mutex_lock(&lock);
	for (struct registered_endpoint *endpoint = endpoints; endpoint;
	     endpoint = endpoint->next) {
		if (endpoint->history_dds_name && !strcmp(endpoint->history_dds_name, dds_name)) {
			dds_unregister_instance(endpoint->entity, "");
			dds_write_flush(endpoint->entity);
		}
	}
	pthread_mutex_unlock(&lock);
}
