// SPDX-License-Identifier: MIT
#include <topicdev/base.h>

#define STRINGIFY(token) #token
#define FORMAT_VERSION(major, minor, patch) \
	STRINGIFY(major) "." STRINGIFY(minor) "." STRINGIFY(patch)

const char *topicdev_version(void)
{
	return FORMAT_VERSION(TOPICDEV_VERSION_MAJOR, TOPICDEV_VERSION_MINOR,
			      TOPICDEV_VERSION_PATCH);
}
