// SPDX-License-Identifier: MIT
#include <errno.h>
#include <unistd.h>

#include "cli/report.h"
#include "describe_error.h"
#include "listing/topic_list.h"

int report_describe_error(const char *topic_name, int err)
{
	/* A missing device node also gives ENOENT, which the library's message explains. */
	if (err == -ENOENT && !access(DEVICE_PATH, F_OK))
		return report_error(
			"there is no topic '%s', and no service of that name; run 'topicctl doctor TOPIC' to find the cause",
			topic_name);
	return report_library_error("describe '%s'", topic_name);
}
