// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cli/report.h"
#include "cli/stop.h"
#include "guard.h"
#include "keyboard.h"
#include "publishers.h"
#include "recording/latched.h"
#include "recording/selection.h"
#include "util/units.h"

#define PROGRESS_INTERVAL_NS (100 * NS_PER_MS)

/* The delay between iterations of --loop if all messages have the same log time. */
#define DEFAULT_LOOP_GAP_NS NS_PER_SECOND

#define DEFAULT_TIMEOUT_NS (10 * NS_PER_SECOND)

static struct {
	struct string_list files, remaps;
	double rate;
	uint64_t subscriber_count;
	int64_t timeout_ns;
	bool fast, lockstep, close, loop, paused, force;
} config = { .timeout_ns = DEFAULT_TIMEOUT_NS };

struct player {
	struct recording input;
	struct routing_table routing_table;
	struct publishers publishers;
	struct lockstep lockstep;
	int keyboard_fd; /* standard input, or -1 */
	double rate;
	bool paused;
	bool stepping;
	bool failed;
	int64_t next_progress_time;

	/* Playback was at log time @anchor_time at the monotonic time @anchor_clock. */
	uint64_t anchor_time;
	int64_t anchor_clock;
};

static bool is_paced(void)
{
	return !config.fast && !config.lockstep;
}

/* Returns the log time that playback has reached at the monotonic time @now. */
static uint64_t get_position(const struct player *player, int64_t now)
{
	double elapsed = (double)MAX(now - player->anchor_clock, 0) * player->rate;

	if (player->paused || !is_paced())
		return player->anchor_time;
	return player->anchor_time + (uint64_t)MIN(elapsed, 0x1p62);
}

/* Returns the monotonic time at which to publish a message that has @log_time. */
static int64_t get_due_time(const struct player *player, uint64_t log_time)
{
	double delay_ns = (double)(log_time - MIN(log_time, player->anchor_time)) / player->rate;

	if (player->paused)
		return player->stepping ? 0 : NO_DEADLINE;
	return !is_paced() ? 0 : player->anchor_clock + (int64_t)MIN(delay_ns, 0x1p62);
}

static void move_anchor(struct player *player, uint64_t log_time, int64_t clock)
{
	player->anchor_time = log_time;
	player->anchor_clock = clock;
}

static void show_progress(const struct player *player, uint64_t log_time)
{
	const struct mcap_time_range *time_range = &player->input.time_range;

	report_progress(
		"%s  %s of %s  at %gx%s", player->paused ? "paused " : "playing",
		format_duration((double)(log_time - MIN(log_time, time_range->start))).text,
		format_duration((double)(time_range->end - time_range->start)).text, player->rate,
		player->keyboard_fd < 0 ? "" : "  (space: pause, s: step, + -: rate, q: quit)");
}

static void read_key(struct player *player, uint64_t next_log_time)
{
	int64_t now = get_monotonic_ns();
	char key = 0;
	ssize_t count = read(player->keyboard_fd, &key, 1);

	if (count < 0 && errno == EINTR)
		return;
	move_anchor(player, MIN(get_position(player, now), next_log_time), now);
	player->next_progress_time = 0;
	if (count <= 0) {
		player->keyboard_fd = -1;
		player->failed =
			player->paused && report_error("play: standard input ended while paused");
	} else if (key == ' ') {
		player->paused = !player->paused;
	} else if (key == 's') {
		player->paused = true;
		player->stepping = true;
	} else if (key == '+' || key == '-') {
		player->rate = MIN(MAX(player->rate * (key == '+' ? 2 : 0.5), 1e-6), 1e6);
	}
	if (key == 'q' || player->failed)
		stop_request();
}

/* Handles keys until the message at @log_time is due. Returns false if a stop is requested. */
static bool wait_until_due(struct player *player, uint64_t log_time)
{
	for (int64_t now = get_monotonic_ns(); !stop_requested(); now = get_monotonic_ns()) {
		int64_t due_time = get_due_time(player, log_time);
		bool progress_due = now >= player->next_progress_time;

		if (progress_due) {
			show_progress(player, MIN(get_position(player, now), log_time));
			player->next_progress_time = now + PROGRESS_INTERVAL_NS;
		}
		/* If messages are already due, poll the keyboard only at progress updates. */
		if (now >= due_time && (!progress_due || player->stepping))
			break;
		if (wait_for_fd(player->keyboard_fd, POLLIN,
				MIN(due_time, player->next_progress_time)) == WAIT_READY)
			read_key(player, log_time);
	}
	if (player->stepping || !is_paced())
		player->anchor_time = log_time;
	player->stepping = false;
	return !stop_requested();
}

static int advance_nodes(struct player *player, uint64_t log_time)
{
	return config.lockstep ? lockstep_advance_to(&player->lockstep, log_time) : 0;
}

static int publish_latched(void *context, const struct mcap_stream *stream,
			   const struct mcap_message *message)
{
	struct player *player = context;

	return advance_nodes(player, message->log_time) ?:
		       publishers_publish(&player->publishers, stream, message);
}

static int play_once(struct player *player, int64_t start_clock, struct mcap_time_range *played)
{
	int status = restore_latched_messages(&player->input, publish_latched, player);
	struct mcap_cursor *cursor = mcap_cursor_open(&player->input.query);
	const struct mcap_stream *stream;
	struct mcap_message message;

	*played = (struct mcap_time_range){};
	while (!status && (stream = mcap_cursor_next(cursor, &message))) {
		if (!played->message_count)
			move_anchor(player, player->input.query.first_time ?: message.log_time,
				    MAX(start_clock, get_monotonic_ns()));
		status = advance_nodes(player, message.log_time);
		if (status || !wait_until_due(player, message.log_time))
			break;
		status = publishers_publish(&player->publishers, stream, &message);
		mcap_time_range_add(played, message.log_time);
	}
	mcap_cursor_close(cursor);
	return status || player->failed;
}

static int play_recording(struct player *player)
{
	struct mcap_time_range played;
	int64_t start_clock = 0;
	int status;

	/* The default timer slack would delay each message by up to 50 us. */
	prctl(PR_SET_TIMERSLACK, 1);
	player->keyboard_fd = keyboard_open() || config.paused ? STDIN_FILENO : -1;
	player->rate = config.rate ?: 1;
	player->paused = config.paused;
	player->lockstep.is_playing = true;
	report_notice("ready: %s",
		      config.paused ? "paused; press space to play or s to step" : "playing");

	do {
		double gap_ns = DEFAULT_LOOP_GAP_NS;

		status = play_once(player, start_clock, &played);
		if (played.end > played.start)
			gap_ns = (double)(played.end - played.start) /
				 (double)(played.message_count - 1);
		start_clock = get_monotonic_ns() + (int64_t)MIN(gap_ns / player->rate, 0x1p60);
		lockstep_rewind(&player->lockstep, player->input.query.first_time ?: played.start,
				(uint64_t)MIN(gap_ns, 0x1p60));
	} while (config.loop && played.message_count && !status && !stop_requested());

	player->lockstep.is_playing = false;
	if (config.lockstep && !status)
		status = lockstep_advance_by(&player->lockstep, 0);
	status |= lockstep_report_departures(&player->lockstep);
	if (config.close)
		status |= publishers_close_topics(&player->publishers);
	return publishers_report(&player->publishers) || status;
}

static int prepare_playback(struct player *player)
{
	if (!config.force && check_domain_unused())
		return EXIT_FAILURE;
	publishers_open(&player->publishers);
	if (!config.subscriber_count)
		return 0;
	return publishers_wait_for_subscribers(&player->publishers, config.subscriber_count);
}

static int prepare_lockstep(struct player *player)
{
	const struct routing_table *table = &player->routing_table;
	int64_t count = option_is_given("wait-subscribers") ? (int64_t)config.subscriber_count : -1;
	struct lockstep *lockstep = &player->lockstep;

	lockstep->timeout_ns = config.timeout_ns;
	player->publishers.lockstep = lockstep;
	/* The check comes first, because the session would stop a robot's clock. */
	if ((!config.force && check_domain_has_only_nodes(table)) ||
	    lockstep_open(lockstep, table,
			  MAX(player->input.query.first_time, player->input.time_range.start)))
		return EXIT_FAILURE;
	mark_node_outputs(table);
	publishers_open(&player->publishers);
	if (lockstep_wait_for_subscribers(lockstep, table, count))
		return EXIT_FAILURE;
	mark_node_outputs(table);
	publishers_yield_to_nodes(&player->publishers);
	return 0;
}

static int run_play(int count, char **operands)
{
	struct string_list files = config.files;
	struct player player = {};
	int status;

	if (!files.count == !count)
		return report_usage_error("expected files, either as arguments or each after -f");
	if (!config.timeout_ns)
		return report_usage_error("--timeout must be more than 0");
	if (count)
		files = (struct string_list){ (const char **)operands, count };

	status = recording_open(&player.input, files.items, files.count, MCAP_TRUST_INDEX);
	if (status)
		return status;
	for (size_t i = 0; i < player.input.query.reader_count; i++)
		if (player.input.query.readers[i]->corruption)
			report_notice("%s is corrupt or truncated; only intact chunks are played",
				      player.input.query.readers[i]->path);

	stop_on_signals();
	status = routing_table_build(&player.routing_table, &player.input, &config.remaps);
	player.publishers = (struct publishers){ .routing_table = &player.routing_table,
						 .lossless = config.fast };
	if (!status)
		status = config.lockstep ? prepare_lockstep(&player) : prepare_playback(&player);
	if (!status && !stop_requested())
		status = play_recording(&player);
	lockstep_close(&player.lockstep);
	publishers_close(&player.publishers);
	routing_table_free(&player.routing_table);
	return recording_close(&player.input) ?: status;
}

static const struct command_option options[] = {
	OPTION_LIST("file", 'f', "FILE", &config.files, "play FILE"),
	OPTION_NUMBER("rate", 'r', "X", &config.rate, "play X times as fast"),
	OPTION_FLAG("fast", 0, &config.fast,
		    "play as fast as the subscribers receive, without losing messages"),
	OPTION_FLAG("lockstep", 0, &config.lockstep,
		    "let the nodes finish each message before the next, on the recording's clock"),
	OPTION_DURATION(
		"timeout", 0, "TIME", &config.timeout_ns,
		"with --lockstep, fail if the nodes need over TIME for a message (default 10s)"),
	OPTION_FLAG("close", 0, &config.close,
		    "close the topics at the end, which ends their streams"),
	OPTION_FLAG("loop", 'l', &config.loop, "repeat until interrupted"),
	SELECTION_OPTIONS,
	OPTION_LIST("remap", 'm', "FROM=TO", &config.remaps,
		    "publish the topic FROM under the name TO"),
	OPTION_COUNT("wait-subscribers", 'w', "N", &config.subscriber_count, 0, INT32_MAX,
		     "wait for N subscribers on each topic, or with --lockstep in the domain"),
	OPTION_FLAG("paused", 'p', &config.paused,
		    "start paused, and read keys from standard input even if it is a pipe"),
	OPTION_FLAG("force", 0, &config.force, "play even if the domain has publishers"),
	{},
};

static const struct option_rule rules[] = {
	RULE_CONFLICT("fast", "rate"),
	RULE_CONFLICT("lockstep", "fast rate"),
	RULE_REQUIRES("timeout", "lockstep"),
	RULE_UNSUPPORTED("topics", 0, "use -t TOPIC for each topic"),
	RULE_UNSUPPORTED("clock", 0, "--lockstep runs the nodes on the recording's clock"),
	{},
};

static const struct command_example examples[] = {
	{ "Replay in a separate domain while a robot is running",
	  "topicctl play -f run.mcap --domain replay" },
	{ "Loop ten seconds of one topic at half speed",
	  "topicctl play -f run.mcap -t imu --start 1m --end 1m10s --rate 0.5 --loop" },
	{ "Play all parts of a split recording into nodes, with the same result each time",
	  "topicctl play run_*.mcap --lockstep --close" },
	{},
};

const struct command play_command = {
	.name = "play",
	.operands = "[FILE]...",
	.max_operands = UNLIMITED_OPERANDS,
	.summary = "Replay the messages of MCAP files",
	.description =
		"Publish the messages of MCAP files with their original timing, types and contracts. Each message has its original source time. With --start, a topic that has a history first gets the messages that it held at that time. FILE may also be a directory of .mcap files, or a ROS 2 bag in MCAP or SQLite.\n"
		"With --lockstep, the nodes and receive loops of the domain run one at a time, in a fixed order, and their timers, rates and deadlines follow the recording. Topics without a subscriber are skipped, and the publishers of those nodes do not count as a running robot.\n"
		"Every topic is opened before any message is published. A domain that already has publishers is refused. A topic or message that cannot be played, or a subscriber that is refused, is named, and the exit status is 1. On a terminal, space pauses, s steps, + and - change the rate, and q quits.",
	.options = options,
	.rules = rules,
	.examples = examples,
	.run = run_play,
};
