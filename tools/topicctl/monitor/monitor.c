// SPDX-License-Identifier: MIT
/* topicctl monitor */
#include <curses.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/interruptible_output.h"
#include "cli/output.h"
#include "cli/report.h"
#include "cli/stop.h"
#include "keys.h"
#include "listing/topic_json.h"
#include "screen.h"
#include "util/units.h"

#define FIRST_MESSAGE_POLL_MS 100
#define MAX_WAIT_MS 1000
#define MIN_INTERVAL_NS (10 * NS_PER_MS)
/* The first sample comes early, so that rates appear soon after the start. */
#define FIRST_INTERVAL_NS (250 * NS_PER_MS)

static struct {
	int64_t interval_ns;
	uint64_t count;
	int sort_key;
	bool all_domains;
} options = { .interval_ns = NS_PER_SECOND };

/* The selection follows its topic when the order changes, unless the first row is selected. */
static int update_view(struct view *view)
{
	struct model *model = &view->model;
	struct topicdev_topic selected = {};
	const struct topicdev_topic *selected_topic = NULL;
	int err;

	if (view->selected_index > 0 && view->selected_index < model->visible_count) {
		selected.domain = strdupa(model->visible_rows[view->selected_index]->topic->domain);
		selected.name = strdupa(model->visible_rows[view->selected_index]->topic->name);
	}
	err = model_update(model);
	if (selected.name)
		selected_topic = topic_list_find(&model->list, selected.domain, selected.name);
	for (int i = 0; selected_topic && i < model->visible_count; i++)
		if (model->visible_rows[i]->topic == selected_topic)
			view->selected_index = i;
	if (view->detail.name)
		detail_update(&view->detail);
	return err;
}

static bool is_waiting_for_first_message(const struct view *view)
{
	return view->detail.subscriber && !view->detail.topic_id && !view->paused;
}

/* The loop waits in getch(), because only getch() reports a terminal resize immediately. */
static int run_interactive(struct view *view)
{
	int64_t next_sample_ns = get_deadline_ns(MIN(options.interval_ns, FIRST_INTERVAL_NS));
	struct pollfd terminal = { .fd = STDIN_FILENO };
	int err = 0;

	if (!screen_open())
		return report_error("use the terminal: its type, '%s', is unknown",
				    getenv("TERM") ?: "");
	/* With no events requested, poll() reports only a hangup or an error of the terminal. */
	while (!err && !stop_requested() && poll(&terminal, 1, 0) <= 0) {
		bool needs_message = is_waiting_for_first_message(view);
		int key;

		if (needs_message)
			detail_update(&view->detail);
		screen_draw(view);
		timeout((int)MIN(MAX(next_sample_ns - get_monotonic_ns(), 0) / NS_PER_MS + 1,
				 needs_message ? FIRST_MESSAGE_POLL_MS : MAX_WAIT_MS));
		key = getch();
		if (key != ERR)
			handle_key(view, key);
		if (get_monotonic_ns() >= next_sample_ns) {
			err = view->paused ? 0 : update_view(view);
			next_sample_ns = get_deadline_ns(options.interval_ns);
		}
	}
	screen_close();
	detail_close(&view->detail);
	return err ? report_library_error("list topics") : EXIT_SUCCESS;
}

static void print_sample(const struct model *model)
{
	struct buffer json = {};

	for (int i = 0; i < model->visible_count; i++) {
		const struct row *row = model->visible_rows[i];

		buffer_add_string(&json, "{");
		json_append_topic(&json, row->topic);
		json_append_count(&json, "time", model->list.time_ns);
		json_append_rate(&json, row->rate);
		json_append_number(&json, "queue_fill", row->queue_fill);
		json_append_count(&json, "lag_ns", row->lag_ns);
		json_append_count(&json, "lost", row->lost_count);
		if (row->topic->service)
			json_append_count(&json, "queued_calls", row->queued_call_count);
		buffer_add_string(&json, "}");
		json_print_line(&json);
	}
	buffer_free(&json);
}

static int run_json_stream(struct model *model)
{
	begin_interruptible_output();
	for (uint64_t i = 0; i < (options.count ?: UINT64_MAX) && flush_output(); i++) {
		if (wait_for_fd(-1, 0, get_deadline_ns(options.interval_ns)) == WAIT_STOPPED)
			break;
		if (model_update(model))
			return report_library_error("list topics");
		print_sample(model);
	}
	return finish_interruptible_output();
}

static int run_monitor(int operand_count, char **operands)
{
	struct view view = {};
	int status;

	if (options.interval_ns < MIN_INTERVAL_NS)
		return report_usage_error("--interval must be at least 10ms");
	if (!common_options.json && (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)))
		return report_usage_error(
			"the live view requires a terminal; --json prints the same data");

	view.model.sort_key = options.sort_key;
	view.model.filter = (struct topicdev_filter){
		.domain = options.all_domains ? NULL : common_options.domain,
		.prefix = operand_count ? operands[0] : NULL,
		.all_domains = options.all_domains,
	};
	stop_on_signals();
	if (model_update(&view.model))
		return report_library_error("list topics");
	status = common_options.json ? run_json_stream(&view.model) : run_interactive(&view);
	model_close(&view.model);
	return status;
}

const struct command monitor_command = {
	.name = "monitor",
	.operands = "[PREFIX]",
	.max_operands = 1,
	.summary = "Show a live view of all topics, like top",
	.description =
		"Shows each topic's rate and its trend, the fullest queue, the greatest lag and the number of lost "
		"messages, and marks the topics that are currently losing messages. Enter shows a "
		"topic's endpoints and latest message, / filters, s sorts, ? lists the keys and q "
		"quits. The list does not subscribe to any topic. While a topic is open, the monitor is "
		"a watcher (a passive subscriber) of that topic.",
	.options =
		(const struct command_option[]){
			OPTION_FLAG("all-domains", 'A', &options.all_domains,
				    "show the topics of all domains"),
			OPTION_DURATION("interval", 'i', "TIME", &options.interval_ns,
					"take a sample every TIME (default: 1s)"),
			OPTION_CHOICE("sort", 's', "KEY", &options.sort_key, sort_key_names,
				      "the initial sort column"),
			OPTION_COUNT("count", 'n', "N", &options.count, 1, UINT64_MAX,
				     "with --json, exit after N samples"),
			{},
		},
	.rules =
		(const struct option_rule[]){
			RULE_CONFLICT("all-domains", "domain"),
			RULE_REQUIRES("count", "json"),
			{},
		},
	.examples =
		(const struct command_example[]){
			{ "Show the topics with the most losses first",
			  "topicctl monitor --sort lost" },
			{ "Log the statistics",
			  "topicctl monitor --json --interval 10s >health.jsonl" },
			{},
		},
	.run = run_monitor,
};
