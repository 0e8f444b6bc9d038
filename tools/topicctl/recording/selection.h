/* SPDX-License-Identifier: MIT */
/* The topics and the time range that the command line selects. */
#ifndef TOPICCTL_SELECTION_H
#define TOPICCTL_SELECTION_H

#include <regex.h>

#include "cli/command.h"

struct selection {
	struct string_list topics, include, exclude;
	int64_t start_ns, end_ns; /* relative to the first message of the recording */
	regex_t *patterns; /* @include compiled, followed by @exclude */
};

extern struct selection selection;

/* clang-format off */
#define PATTERN_OPTIONS \
	OPTION_LIST("include", 'e', "REGEX", &selection.include, \
		    "select the topics whose names match REGEX"), \
	OPTION_LIST("exclude", 'x', "REGEX", &selection.exclude, \
		    "omit the topics whose names match REGEX")

#define SELECTION_OPTIONS \
	OPTION_LIST("topic", 't', "TOPIC", &selection.topics, "select TOPIC"), \
	PATTERN_OPTIONS, \
	OPTION_DURATION("start", 0, "TIME", &selection.start_ns, \
			"start at TIME after the first message"), \
	OPTION_DURATION("end", 0, "TIME", &selection.end_ns, \
			"stop at TIME after the first message")
/* clang-format on */

/* Validates the options and compiles the patterns. Returns 0 or the exit status. */
int selection_prepare(void);

bool selection_has_name(const char *topic);
bool selection_excludes(const char *topic);

/* True if @topic is named or included, and not excluded. With neither list, all are included. */
bool selection_matches(const char *topic);

#endif
