// SPDX-License-Identifier: MIT
#include <string.h>

#include "cli/report.h"
#include "selection.h"
#include "topic_name.h"
#include "util/text.h"

struct selection selection = { .end_ns = INT64_MAX };

static int compile_patterns(const char *option, const struct string_list *list, regex_t *patterns)
{
	for (size_t i = 0; i < list->count; i++) {
		int error = regcomp(&patterns[i], list->items[i], REG_EXTENDED | REG_NOSUB);
		char cause[128];

		if (error) {
			regerror(error, &patterns[i], cause, sizeof(cause));
			return report_usage_error("%s: '%s' is not a regular expression: %s",
						  option, list->items[i], cause);
		}
	}
	return 0;
}

int selection_prepare(void)
{
	size_t count = selection.include.count + selection.exclude.count;

	if (selection.end_ns < selection.start_ns)
		return report_usage_error("--end is before --start");
	selection.patterns = check_alloc(calloc(count + 1, sizeof(regex_t)));
	return compile_patterns("--include", &selection.include, selection.patterns) ?:
		       compile_patterns("--exclude", &selection.exclude,
					selection.patterns + selection.include.count);
}

/*
 * A pattern that contains a slash is also tried on "/name", so that "^/camera" matches. Other
 * patterns are not, because "^[^c]" would then match every topic.
 */
static bool matches_any(const struct string_list *sources, const regex_t *patterns,
			const char *topic)
{
	const char *name = topicdev_canonical_name(topic);
	char *absolute_name = text_format("/%s", name);
	bool matched = false;

	for (size_t i = 0; i < sources->count && !matched; i++)
		matched = !regexec(&patterns[i], name, 0, NULL, 0) ||
			  (strchr(sources->items[i], '/') &&
			   !regexec(&patterns[i], absolute_name, 0, NULL, 0));
	free(absolute_name);
	return matched;
}

bool selection_has_name(const char *topic)
{
	for (size_t i = 0; i < selection.topics.count; i++)
		if (!compare_topic_names(selection.topics.items[i], topic))
			return true;
	return false;
}

bool selection_excludes(const char *topic)
{
	return matches_any(&selection.exclude, selection.patterns + selection.include.count, topic);
}

bool selection_matches(const char *topic)
{
	if (selection_excludes(topic))
		return false;
	if (!selection.topics.count && !selection.include.count)
		return true;
	return selection_has_name(topic) ||
	       matches_any(&selection.include, selection.patterns, topic);
}
