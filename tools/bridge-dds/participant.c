// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include <dds/ddsrt/log.h>
#include <dds/version.h>

#include "cli/clock.h"
#include "command.h"
#include "discovery_range.h"
#include "log.h"
#include "participant.h"
#include "util/alloc.h"
#include "util/text.h"

/* ROS 2 recognizes its participants by this user data. */
#define ROS_ENCLAVE "enclave=/;"

/* Cyclone 11.0 does not export this function. It then prints its warnings itself. */
#pragma weak dds_set_log_sink

struct participant participant;

static void on_log(void *unused, const dds_log_data_t *entry)
{
	(void)unused;
	log_warning("Cyclone DDS", "%.*s", (int)strcspn(entry->message, "\n"), entry->message);
}

static void discard_log(void *unused, const dds_log_data_t *entry)
{
	(void)unused;
	(void)entry;
}

static void set_log_sink(dds_log_write_fn_t callback)
{
	if (dds_set_log_sink)
		dds_set_log_sink(callback, NULL);
}

/* Passes Cyclone a copy of @file, because it rejects a byte order mark and a path with a comma. */
static bool copy_config(const char *path, FILE *file)
{
	char *text = NULL, *uri;
	size_t capacity = 0, size;
	const char *xml;
	bool copied;
	int copy_fd;

	if (getdelim(&text, &capacity, '\0', file) < 0) {
		report_error("read %s: %s", path,
			     ferror(file) ? strerror(errno) : "the file is empty");
		free(text);
		return false;
	}
	xml = text;
	size = strlen(text);
	text_skip_byte_order_mark(&xml, &size);
	copy_fd = memfd_create("cyclonedds.xml", MFD_CLOEXEC);
	copied = copy_fd >= 0 && dprintf(copy_fd, "%s", xml) >= 0;
	if (!copied)
		report_errno("copy %s", path);
	uri = text_format("file:///proc/self/fd/%d", copy_fd);
	setenv("CYCLONEDDS_URI", uri, 1);
	free(uri);
	free(text);
	return copied;
}

static bool load_config(const char *path)
{
	FILE *file = fopen(path, "re");
	bool loaded;

	if (!file) {
		report_errno("read %s", path);
		return false;
	}
	loaded = copy_config(path, file);
	fclose(file);
	return loaded;
}

/* As in ROS 2, the settings of @user_config override those of the discovery range. */
static dds_entity_t create_participant(const char *user_config, bool adds_loopback)
{
	char *range_config = discovery_range_format_config(adds_loopback);
	char *uri = text_format("%s,%s", range_config, user_config);
	dds_qos_t *qos = dds_create_qos();
	dds_entity_t entity;

	setenv("CYCLONEDDS_URI", uri, 1);
	dds_qset_userdata(qos, ROS_ENCLAVE, strlen(ROS_ENCLAVE));
	entity = dds_create_participant(participant.domain, qos, NULL);
	dds_delete_qos(qos);
	free(uri);
	free(range_config);
	return entity;
}

static void join_domain(void)
{
	char *user_config = check_alloc(strdup(getenv("CYCLONEDDS_URI") ?: ""));

	/* This attempt fails if Cyclone or the user selects the loopback interface too. */
	if (discovery_range_is_loopback_only()) {
		set_log_sink(discard_log);
		participant.entity = create_participant(user_config, true);
	}
	set_log_sink(on_log);
	if (participant.entity <= 0)
		participant.entity = create_participant(user_config, false);
	free(user_config);
}

bool participant_join(void)
{
	char *end = stpcpy(participant.partition, "topicdev_");

	if (dds_options.config_path && !load_config(dds_options.config_path))
		return false;
	participant.domain =
		dds_options.domain == BRIDGE_DOMAIN_UNSET ? DDS_DOMAIN_DEFAULT : dds_options.domain;
	join_domain();
	if (participant.entity < 0) {
		report_error("join the DDS domain%s%s: %s", dds_options.config_path ? " with " : "",
			     dds_options.config_path ?: "", dds_strretcode(participant.entity));
		return false;
	}
	if (!discovery_range_filter_sockets()) {
		participant_leave();
		return false;
	}
#if !DDS_VERSION_MAJOR
	/* Later releases have a QoS for this: see endpoint.c. */
	dds_write_set_batch(true);
#endif
	participant.join_time_ns = get_monotonic_ns();
	dds_get_domainid(participant.entity, &participant.domain);
	dds_get_guid(participant.entity, &participant.guid);
	/* The bytes after the GUID prefix are the same for every participant. */
	for (int i = 0; i < GUID_PREFIX_SIZE; i++)
		end += sprintf(end, "%02x", participant.guid.v[i]);
	return true;
}

void participant_leave(void)
{
	dds_delete(participant.entity);
}
