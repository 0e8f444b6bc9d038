// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <dds/ddsrt/mh3.h>

#include "cli/command.h"
#include "cli/report.h"
#include "instance.h"
#include "util/text.h"

#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"
#define LOCK_DOMAIN "topicctl-locks"

uint64_t instance_host_id;

bool instance_init_host_id(void)
{
	FILE *file = fopen(BOOT_ID_PATH, "re");
	char boot_id[40], *key;
	bool succeeded = file && fgets(boot_id, sizeof(boot_id), file);

	if (succeeded) {
		key = text_format("%s%s", boot_id, common_options.domain);
		instance_host_id = (uint64_t)ddsrt_mh3(key, strlen(key), 1) << 32 |
				   ddsrt_mh3(key, strlen(key), 2);
		free(key);
	} else {
		report_errno("read " BOOT_ID_PATH);
	}
	if (file)
		fclose(file);
	return succeeded;
}

struct topicdev_publisher *instance_acquire_lock(uint32_t dds_domain)
{
	const struct topicdev_publisher_options options = { .domain = LOCK_DOMAIN, .mode = 0666 };
	char *name = text_format("bridge-dds/%u/in-%s", dds_domain, common_options.domain);
	struct topicdev_publisher *lock = NULL;
	int err = topicdev_publisher_open(&lock, name, &options);

	free(name);
	if (err == -EBUSY)
		report_error("another bridge already connects the domain '%s' to DDS domain %u",
			     common_options.domain, dds_domain);
	else if (err)
		report_library_error("start the bridge");
	return err ? NULL : lock;
}
