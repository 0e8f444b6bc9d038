/* SPDX-License-Identifier: MIT */
/* Assertions on the results of libtopicdev calls. */
#ifndef TESTS_LIBRARY_ASSERT_H
#define TESTS_LIBRARY_ASSERT_H

#include <kselftest_harness.h>
#include <topicdev.h>

#define ASSERT_OK(call) ASSERT_LE(0, (call)) TH_LOG("%s", topicdev_last_error())

/* Asserts that @call returns -@code, with an error message that contains @text. */
#define ASSERT_ERROR(code, text, call)                                          \
	do {                                                                    \
		ASSERT_EQ(-(code), (call)) TH_LOG("%s", topicdev_last_error()); \
		ASSERT_NE(NULL, strstr(topicdev_last_error(), (text)))          \
		TH_LOG("%s", topicdev_last_error());                            \
	} while (0)

#endif
