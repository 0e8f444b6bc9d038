/* SPDX-License-Identifier: MIT */
/* The fixture of the tests that change the module's parameters. */
#ifndef LIMITS_FIXTURE_H
#define LIMITS_FIXTURE_H

#include "test.h"

static const char *const parameters[] = {
	PARAMETER_DIRECTORY "max_size",	     PARAMETER_DIRECTORY "max_depth",
	PARAMETER_DIRECTORY "max_history",   PARAMETER_DIRECTORY "max_topics",
	PARAMETER_DIRECTORY "max_endpoints", PARAMETER_DIRECTORY "max_watches",
	PARAMETER_DIRECTORY "quota_mib",
};

/* Tests run as ALICE. The teardown restores any module parameters that they change. */
FIXTURE(limit)
{
	long saved[ARRAY_SIZE(parameters)];
};

FIXTURE_SETUP(limit)
{
	for (size_t i = 0; i < ARRAY_SIZE(parameters); i++)
		self->saved[i] = parse_field(read_file("%s", parameters[i]), NULL);
	raise_file_limit();
	get_device_fd();
	set_fs_credentials(ALICE, ALICE);
}

FIXTURE_TEARDOWN_PARENT(limit)
{
	for (size_t i = 0; i < ARRAY_SIZE(parameters); i++)
		check_result(write_number(parameters[i], self->saved[i]));
	get_device_fd();
	set_fs_credentials(ALICE, ALICE);
	EXPECT_EQ(0, get_limits().quota_used);
}

static inline void set_as_root(const char *path, long value)
{
	set_fs_credentials(0, 0);
	check_result(write_number(path, value));
	set_fs_credentials(ALICE, ALICE);
}

static inline const char *format_topic_name(int number)
{
	static char name[16];

	snprintf(name, sizeof(name), "n%d", number);
	return name;
}

#endif
