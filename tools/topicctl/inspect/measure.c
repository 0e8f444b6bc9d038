// SPDX-License-Identifier: MIT
/* topicctl hz, bw and delay: statistics over a window of the newest messages. */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "cli/command.h"
#include "cli/interruptible_output.h"
#include "cli/output.h"
#include "cli/report.h"
#include "cli/ros_options.h"
#include "cli/stop.h"
#include "listing/topic_json.h"
#include "sample_window.h"
#include "subscription.h"
#include "util/units.h"

#define MAX_WINDOW_SIZE 10000000

/* A remote host's wall clock may be slightly ahead. */
#define MIN_PLAUSIBLE_DELAY_NS (-NS_PER_SECOND)
#define MAX_PLAUSIBLE_DELAY_NS (3600 * NS_PER_SECOND)
/* A source time this close to another clock is taken to be on that clock. */
#define MAX_MATCHING_DELAY_NS (60 * NS_PER_SECOND)

enum delay_origin {
	FROM_PUBLISH,
	FROM_SOURCE,
	FROM_WALL_SOURCE,
};

static const char *const origin_names[] = { "publish", "source", "wall-source", NULL };

static struct {
	uint64_t window_size;
	uint64_t count;
	int64_t interval_ns;
	int64_t timeout_ns;
	int origin;
} options = { .window_size = 1000, .interval_ns = NS_PER_SECOND, .timeout_ns = TOPICDEV_FOREVER };

struct meter;

/* The quantity that one command measures. */
struct metric {
	size_t min_samples;
	/* Returns NAN if @message gives no value. */
	double (*get_value)(const struct meter *meter, const struct topicdev_message *message);
	void (*print)(const struct statistics *statistics);
	void (*append_json)(struct buffer *json, const struct statistics *statistics);
};

struct meter {
	const struct metric *metric;
	struct subscription subscription;
	struct sample_window window;
	uint64_t reported_sample_count; /* window.total_count at the last report */
	uint64_t report_count;
};

/* Returns the index of the message just received, counting the lost messages before it. */
static uint64_t get_stream_index(const struct meter *meter)
{
	return meter->window.total_count + meter->subscription.lost_count;
}

static void record_sample(struct meter *meter, const struct topicdev_message *message)
{
	struct sample sample = {
		.stream_index = get_stream_index(meter),
		.time_ns = message->publish_time_ns,
		.value = meter->metric->get_value(meter, message),
	};

	sample_window_add(&meter->window, sample);
}

static int check_source_time(const struct subscription *subscription,
			     const struct topicdev_message *message)
{
	if (subscription->topic->clock == TOPICDEV_CLOCK_DEVICE)
		return report_error(
			"the source times of '%s' are on a device clock, which cannot be compared with this computer's clocks",
			subscription->topic_name);
	if (!message->source_time_ns)
		return report_error("the messages of '%s' have no source time",
				    subscription->topic_name);
	return EXIT_SUCCESS;
}

static void print_report(const struct meter *meter, const struct statistics *statistics)
{
	uint64_t sample_count = MIN(meter->window.total_count, options.window_size);

	if (common_options.json) {
		struct buffer json = {};

		buffer_add_string(&json, "{");
		json_append_text(&json, "topic", meter->subscription.topic_name);
		meter->metric->append_json(&json, statistics);
		json_append_count(&json, "window", sample_count);
		json_append_count(&json, "lost", meter->subscription.lost_count);
		buffer_add_string(&json, "}");
		json_print_line(&json);
		buffer_free(&json);
		return;
	}
	meter->metric->print(statistics);
	printf("  window %" PRIu64, sample_count);
	if (meter->subscription.lost_count)
		printf("  lost %" PRIu64, meter->subscription.lost_count);
	putchar('\n');
}

/* Returns false if there is nothing new to report. */
static bool report_new_samples(struct meter *meter)
{
	struct statistics statistics;

	if (meter->window.total_count == meter->reported_sample_count ||
	    meter->window.total_count < meter->metric->min_samples)
		return false;
	meter->reported_sample_count = meter->window.total_count;
	statistics = sample_window_compute_statistics(&meter->window);
	/* The messages of one batch have the same publish time, so they alone give no rate. */
	if (!statistics.value_count || (meter->metric->min_samples > 1 && !isfinite(statistics.hz)))
		return false;
	print_report(meter, &statistics);
	meter->report_count++;
	return true;
}

static int run_meter(struct meter *meter)
{
	int64_t next_report_ns = get_deadline_ns(options.interval_ns);
	int64_t idle_deadline_ns = get_deadline_ns(options.timeout_ns);
	bool idle_reported = true;

	while (meter->report_count < (options.count ?: UINT64_MAX)) {
		const struct topicdev_message *message;
		enum receive_result result;

		result = subscription_receive(&meter->subscription, &message,
					      MIN(next_report_ns, idle_deadline_ns));
		if (result == RECEIVE_ERROR)
			return EXIT_FAILURE;
		if (result == RECEIVE_MESSAGE) {
			if (options.origin != FROM_PUBLISH &&
			    check_source_time(&meter->subscription, message))
				return EXIT_FAILURE;
			record_sample(meter, message);
			idle_deadline_ns = get_deadline_ns(options.timeout_ns);
		} else if (result == RECEIVE_END || get_monotonic_ns() >= idle_deadline_ns) {
			subscription_report_trailing_loss(&meter->subscription);
			report_new_samples(meter);
			break;
		}
		if (get_monotonic_ns() < next_report_ns)
			continue;

		if (report_new_samples(meter)) {
			idle_reported = false;
		} else if (!idle_reported) {
			report_notice("no new messages");
			idle_reported = true;
		}
		if (!flush_output())
			return EXIT_FAILURE;
		next_report_ns = get_deadline_ns(options.interval_ns);
	}
	if (!meter->report_count && !stop_requested())
		return report_error("too few messages on '%s' to measure: %" PRIu64,
				    meter->subscription.topic_name, meter->window.total_count);
	return EXIT_SUCCESS;
}

static int run_measurement(const struct metric *metric, const char *topic_name,
			   const char *subscriber_name)
{
	struct topicdev_subscriber_options subscriber_options = { .name = subscriber_name,
								  .passive = true,
								  .dmabufs = true };
	struct meter meter = { .metric = metric };
	int status;

	if (!options.interval_ns)
		return report_usage_error("--interval must be greater than zero");
	if (subscription_open(&meter.subscription, topic_name, subscriber_options))
		return EXIT_FAILURE;
	sample_window_init(&meter.window, options.window_size);
	status = run_meter(&meter);
	status |= finish_interruptible_output();
	sample_window_free(&meter.window);
	subscription_close(&meter.subscription);
	return status;
}

#define MEASURE_OPTIONS                                                            \
	OPTION_COUNT("window", 'w', "N", &options.window_size, 2, MAX_WINDOW_SIZE, \
		     "measure the newest N messages (default: 1000)"),             \
		OPTION_DURATION("interval", 'i', "TIME", &options.interval_ns,     \
				"print a report every TIME (default: 1s)"),        \
		OPTION_COUNT("count", 'n', "N", &options.count, 1, UINT64_MAX,     \
			     "exit after N reports"),                              \
		OPTION_DURATION("timeout", 't', "TIME", &options.timeout_ns,       \
				"exit after TIME without a message")

static const struct command_option measure_options[] = { MEASURE_OPTIONS, {} };

static const struct option_rule measure_rules[] = {
	RULE_UNSUPPORTED("wall-time", 0, "omit it; this command uses the system's clocks"),
	ROS_UNSUPPORTED_RULES,
	{},
};

static void print_min_median_max(const struct statistics *statistics)
{
	printf("min %s  median %s  max %s", format_duration(statistics->min).text,
	       format_duration(statistics->median).text, format_duration(statistics->max).text);
}

static void json_append_times(struct buffer *json, const struct statistics *statistics)
{
	json_append_number(json, "mean_ns", round(statistics->mean));
	json_append_number(json, "stddev_ns", round(statistics->stddev));
	json_append_number(json, "min_ns", statistics->min);
	json_append_number(json, "median_ns", statistics->median);
	json_append_number(json, "p99_ns", statistics->p99);
	json_append_number(json, "max_ns", statistics->max);
}

/* After a loss, the time since the previous message spans several publish intervals. */
static double get_interval(const struct meter *meter, const struct topicdev_message *message)
{
	const struct sample *previous = sample_window_get_last(&meter->window);

	if (!previous || previous->stream_index + 1 != get_stream_index(meter))
		return NAN;
	return (double)(message->publish_time_ns - previous->time_ns);
}

static void print_hz(const struct statistics *statistics)
{
	printf("%.3f Hz  ", statistics->hz);
	print_min_median_max(statistics);
	printf("  stddev %s", format_duration(statistics->stddev).text);
}

static void json_append_hz(struct buffer *json, const struct statistics *statistics)
{
	json_append_number(json, "hz", statistics->hz);
	json_append_times(json, statistics);
}

static int run_hz(int operand_count, char **operands)
{
	static const struct metric hz = { 2, get_interval, print_hz, json_append_hz };

	(void)operand_count;
	return run_measurement(&hz, operands[0], "topicctl hz");
}

const struct command hz_command = {
	.name = "hz",
	.operands = "TOPIC",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Measure a topic's rate and jitter",
	.description =
		"Prints the message rate and statistics of the intervals between messages. The command "
		"uses the kernel's publish times and counts the messages that it loses, so its own "
		"scheduling delays do not affect the result.",
	.options = measure_options,
	.rules = measure_rules,
	.examples =
		(const struct command_example[]){
			{ "Check a sensor's rate over its last 200 messages",
			  "topicctl hz imu --window 200" },
			{},
		},
	.run = run_hz,
};

static double get_size(const struct meter *meter, const struct topicdev_message *message)
{
	const struct topicdev_frame *frame = topicdev_get_frame(message);
	uint64_t size = message->size;

	(void)meter;
	for (unsigned int i = 0; frame && i < frame->plane_count; i++)
		size += frame->planes[i].size;
	return (double)size;
}

static void print_bw(const struct statistics *statistics)
{
	printf("%s/s  mean %s  min %s  max %s", format_size(statistics->hz * statistics->mean).text,
	       format_size(statistics->mean).text, format_size(statistics->min).text,
	       format_size(statistics->max).text);
}

static void json_append_bw(struct buffer *json, const struct statistics *statistics)
{
	json_append_rate(json,
			 (struct topic_rate){ statistics->hz, statistics->hz * statistics->mean });
	json_append_number(json, "mean_size", statistics->mean);
	json_append_number(json, "min_size", statistics->min);
	json_append_number(json, "max_size", statistics->max);
}

static int run_bw(int operand_count, char **operands)
{
	static const struct metric bw = { 2, get_size, print_bw, json_append_bw };

	(void)operand_count;
	return run_measurement(&bw, operands[0], "topicctl bw");
}

const struct command bw_command = {
	.name = "bw",
	.operands = "TOPIC",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Measure a topic's bandwidth and message sizes",
	.description =
		"Prints the bytes per second and the message sizes. The command does not read "
		"payloads, so its cost does not depend on the message size.",
	.options = measure_options,
	.rules = measure_rules,
	.examples =
		(const struct command_example[]){
			{ "Print one report", "topicctl bw camera/front --count 1" },
			{},
		},
	.run = run_bw,
};

static int64_t get_source_delay_ns(enum topicdev_clock clock,
				   const struct topicdev_message *message)
{
	return (int64_t)(topicdev_clock_now_ns(clock) - message->source_time_ns);
}

static void report_implausible_delay(const struct subscription *subscription, int64_t delay_ns,
				     enum topicdev_clock clock_in_use)
{
	const char *stated_name = topicdev_clock_name(subscription->topic->clock);
	static uint64_t reported_topic_id;

	if (reported_topic_id == subscription->topic->id)
		return;
	reported_topic_id = subscription->topic->id;
	if (clock_in_use != subscription->topic->clock)
		report_ordered_notice(
			"'%s' states the %s clock, but its source times match the %s clock, so measuring on that; set the publisher's clock option to %s",
			subscription->topic_name, stated_name, topicdev_clock_name(clock_in_use),
			topicdev_clock_name(clock_in_use));
	else
		report_ordered_notice(
			"a delay of %s is implausible: '%s' states the %s clock; check the publisher's clock option, that its source times are in nanoseconds, and that it is not a replay",
			format_duration((double)delay_ns).text, subscription->topic_name,
			stated_name);
}

static double get_delay(const struct meter *meter, const struct topicdev_message *message)
{
	enum topicdev_clock clock = meter->subscription.topic->clock;
	enum topicdev_clock other_clock =
		clock == TOPICDEV_CLOCK_MONOTONIC ? TOPICDEV_CLOCK_UNIX : TOPICDEV_CLOCK_MONOTONIC;
	int64_t delay_ns, other_delay_ns;

	if (options.origin == FROM_PUBLISH)
		return (double)(int64_t)(topicdev_now_ns() - message->publish_time_ns);
	delay_ns = get_source_delay_ns(clock, message);
	if (delay_ns >= MIN_PLAUSIBLE_DELAY_NS && delay_ns <= MAX_PLAUSIBLE_DELAY_NS)
		return (double)delay_ns;
	other_delay_ns = get_source_delay_ns(other_clock, message);
	if (other_delay_ns >= 0 && other_delay_ns <= MAX_MATCHING_DELAY_NS) {
		clock = other_clock;
		delay_ns = other_delay_ns;
	}
	report_implausible_delay(&meter->subscription, delay_ns, clock);
	return (double)delay_ns;
}

static void print_delay(const struct statistics *statistics)
{
	printf("mean %s  ", format_duration(statistics->mean).text);
	print_min_median_max(statistics);
	printf("  p99 %s", format_duration(statistics->p99).text);
}

static int run_delay(int operand_count, char **operands)
{
	static const struct metric delay = { 1, get_delay, print_delay, json_append_times };

	(void)operand_count;
	return run_measurement(&delay, operands[0], "topicctl delay");
}

const struct command delay_command = {
	.name = "delay",
	.operands = "TOPIC",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Measure the latency of messages",
	.description =
		"Prints the time from the publication of a message until this command receives it. "
		"With --from source or --from wall-source, it measures from the source time that the "
		"publisher set, such as a sensor's capture time. Both use the clock that the topic "
		"states, and fail if that is a device clock. An implausible delay is reported with its likely cause.",
	.options =
		(const struct command_option[]){
			MEASURE_OPTIONS,
			OPTION_CHOICE("from", 0, "TIME", &options.origin, origin_names,
				      "the timestamp to measure from"),
			{},
		},
	.rules = measure_rules,
	.examples =
		(const struct command_example[]){
			{ "Measure the transport latency", "topicctl delay imu" },
			{ "Measure from the capture of a frame",
			  "topicctl delay camera/front --from source" },
			{},
		},
	.run = run_delay,
};
