// SPDX-License-Identifier: MIT
#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include <topicdev/base.h>

#include "cli/report.h"
#include "discovery_range.h"
#include "names.h"
#include "settings.h"
#include "util/units.h"

#define MIN_RATE_HZ 1e-6
#define WILDCARDS "*?[\\"

static bool matches_pattern(const char *pattern, const char *topic)
{
	return !fnmatch(topicdev_canonical_name(pattern), topic, 0);
}

static bool matches_any(const struct string_list *patterns, const char *topic)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (matches_pattern(patterns->items[i], topic))
			return true;
	return false;
}

bool settings_allow_egress(const char *topic)
{
	return matches_any(&dds_options.out, topic) || matches_any(&dds_options.both, topic);
}

bool settings_allow_ingress(const char *topic)
{
	return matches_any(&dds_options.in, topic) || matches_any(&dds_options.both, topic);
}

bool settings_allow_export(const char *service)
{
	return matches_any(&dds_options.exports, service);
}

bool settings_allow_import(const char *service)
{
	return matches_any(&dds_options.imports, service);
}

bool settings_is_best_effort(const char *topic)
{
	return matches_any(&dds_options.best_effort, topic);
}

bool settings_is_struct(const char *topic)
{
	return matches_any(&dds_options.structs, topic);
}

bool settings_is_latched(const char *topic)
{
	return matches_any(&dds_options.latched, topic);
}

/* Returns the pattern, which the caller frees, or NULL if @text is not PATTERN=HZ. */
static char *parse_rate(const char *text, double *rate_hz)
{
	const char *equals = strrchr(text, '=');

	if (!equals || equals == text || !parse_frequency(equals + 1, rate_hz) ||
	    *rate_hz < MIN_RATE_HZ)
		return NULL;
	return check_alloc(strndup(text, equals - text));
}

int64_t settings_get_rate_interval_ns(const char *topic)
{
	for (size_t i = 0; i < dds_options.rates.count; i++) {
		double rate_hz;
		char *pattern = parse_rate(dds_options.rates.items[i], &rate_hz);
		bool matches = pattern && matches_pattern(pattern, topic);

		free(pattern);
		if (matches)
			return (int64_t)(NS_PER_SECOND / rate_hz);
	}
	return 0;
}

/* Compares only the text before the first wildcards, so some disjoint patterns pass. */
static bool may_overlap(const char *first, const char *second)
{
	size_t first_length, second_length;

	first = topicdev_canonical_name(first);
	second = topicdev_canonical_name(second);
	first_length = strcspn(first, WILDCARDS);
	second_length = strcspn(second, WILDCARDS);
	if (!first[first_length])
		return matches_pattern(second, first);
	if (!second[second_length])
		return matches_pattern(first, second);
	return !strncmp(first, second, MIN(first_length, second_length));
}

static bool may_overlap_any(const char *pattern, const struct string_list *patterns)
{
	for (size_t i = 0; patterns && i < patterns->count; i++)
		if (may_overlap(pattern, patterns->items[i]))
			return true;
	return false;
}

/* @out and @in are the lists of the directions that @option applies to, or NULL. */
static int check_pattern(const char *option, const char *pattern, const struct string_list *out,
			 const struct string_list *in)
{
	if (may_overlap_any(pattern, &dds_options.both) || may_overlap_any(pattern, out) ||
	    may_overlap_any(pattern, in))
		return 0;
	return report_usage_error("--%s: '%s' matches no topic of %s%s%s or --both", option,
				  pattern, out ? "--out" : "", out && in ? ", " : "",
				  in ? "--in" : "");
}

static int check_patterns(const char *option, const struct string_list *patterns,
			  const struct string_list *out, const struct string_list *in)
{
	int status = 0;

	for (size_t i = 0; !status && i < patterns->count; i++)
		status = check_pattern(option, patterns->items[i], out, in);
	return status;
}

static int check_rates(void)
{
	int status = 0;

	for (size_t i = 0; !status && i < dds_options.rates.count; i++) {
		double rate_hz;
		char *pattern = parse_rate(dds_options.rates.items[i], &rate_hz);

		if (!pattern)
			return report_usage_error(
				"--rate: '%s' is not PATTERN=HZ with a positive rate",
				dds_options.rates.items[i]);
		status = check_pattern("rate", pattern, &dds_options.out, NULL);
		free(pattern);
	}
	return status;
}

int settings_validate(void)
{
	const char *ros_domain = getenv("ROS_DOMAIN_ID");
	struct dds_options *options = &dds_options;

	if (!options->out.count && !options->in.count && !options->both.count &&
	    !options->exports.count && !options->imports.count)
		return report_usage_error(
			"no topics to forward: use --out, --in or --both, or for services --export or --import");
	if (options->node_name && ros_name_get_error(options->node_name))
		return report_usage_error("--node: '%s' is invalid in ROS 2: %s",
					  options->node_name,
					  ros_name_get_error(options->node_name));
	if (options->domain == BRIDGE_DOMAIN_UNSET && ros_domain && *ros_domain &&
	    (!parse_count(ros_domain, &options->domain) || options->domain > BRIDGE_DOMAIN_MAX))
		return report_usage_error("ROS_DOMAIN_ID: '%s' is not a number from 0 to %d",
					  ros_domain, BRIDGE_DOMAIN_MAX);
	for (size_t i = 0; i < options->msg_paths.count; i++)
		if (access(options->msg_paths.items[i], X_OK))
			return report_errno("search %s", options->msg_paths.items[i]);
	return check_rates() ?:
		       check_patterns("best-effort", &options->best_effort, &options->out, &options->in) ?:
		       check_patterns("latched", &options->latched, &options->out, NULL) ?:
		       check_patterns("struct", &options->structs, NULL, &options->in)	 ?:
		       discovery_range_init();
}
