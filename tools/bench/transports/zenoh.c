// SPDX-License-Identifier: MIT
/*
 * Zenoh in peer mode over Unix sockets, with large messages in its shared memory. Messages are
 * handled in Zenoh's callbacks, which saves the switch to another thread that a channel would add.
 * With variant=lowlatency a publish writes to the socket itself, instead of a batching thread.
 */
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../bench.h"

#define SOCKET_DIRECTORY "/tmp/zenoh"
#define KEY_SIZE (2 * NAME_SIZE)
/* Zenoh's default threshold. Its implicit shared memory would add a copy, so loans are used. */
#define MIN_SHARED_SIZE 3072
/* A burst is being filled, another may not be released yet, and a third allows for fragmentation. */
#define BURSTS_PER_POOL 3
#define POOL_OVERHEAD_SIZE (64 << 10)

/* See zenoh/src/lib.rs. */
struct zenoh_callback {
	void (*function)(void *context, const void *data, size_t size);
	void *context;
};

void *zenoh_open_session(const char *json5);
void zenoh_close_session(void *session);
void *zenoh_create_pool(size_t size);
void *zenoh_declare_publisher(void *session, const char *key);
bool zenoh_has_subscriber(void *sender);
void zenoh_put(void *sender, const void *data, size_t size);
void *zenoh_loan(void *sender, void *pool, size_t size);
void zenoh_commit(void *sender);
void zenoh_declare_subscriber(void *session, const char *key, struct zenoh_callback callback);
void zenoh_declare_token(void *session, const char *key);
void zenoh_watch_tokens(void *session, const char *key, struct zenoh_callback callback);

struct publisher {
	const struct job *job;
	void *pool;
	void *senders[MAX_TOPICS];
	atomic_uint token_counts[MAX_TOPICS];
};

struct subscriber {
	/* Serialises the callbacks, and blocks them until dispatch() has set @handle. */
	pthread_mutex_t lock;
	message_fn *handle;
	void *context;
	atomic_uint done;
};

static void *session;

static pid_t create_socket_directory(const struct job *job)
{
	check_errno(mkdir(SOCKET_DIRECTORY, 0700), SOCKET_DIRECTORY);
	return 0;
}

static void remove_zenoh_files(void)
{
	remove_files(SOCKET_DIRECTORY);
	remove_files("/dev/shm/*.zenoh");
}

/* Scouting is off: each session connects to those of the publishers that opened before it. */
static char *format_config(const struct job *job, bool listens)
{
	bool low_latency = streq(job->variant, "lowlatency");
	glob_t sockets = {};
	char *config;
	size_t size;
	FILE *text = open_memstream(&config, &size);

	if (!text)
		err(1, "open_memstream");
	fprintf(text,
		"{mode: 'peer', scouting: {multicast: {enabled: false}, gossip: {enabled: false}},"
		"transport: {unicast: {lowlatency: %s, qos: {enabled: false}}},",
		low_latency ? "true" : "false");
	fputs("connect: {endpoints: [", text);
	glob(SOCKET_DIRECTORY "/*.socket", 0, NULL, &sockets);
	for (size_t i = 0; i < sockets.gl_pathc; i++)
		fprintf(text, "'unixsock-stream/%s',", sockets.gl_pathv[i]);
	globfree(&sockets);
	fputs("]}, listen: {endpoints: [", text);
	if (listens)
		fprintf(text, "'unixsock-stream/" SOCKET_DIRECTORY "/%d.socket'", getpid());
	fputs("]}}", text);
	check_errno(fclose(text), "cannot format Zenoh's configuration");
	return config;
}

/* A process advertises before it subscribes, so its first handle decides whether it listens. */
static void open_session(const struct job *job, bool listens)
{
	char *config;
	int lock_fd;

	if (session)
		return;
	/* Two publishers that opened concurrently would not see each other's sockets. */
	lock_fd = check_errno(open(SOCKET_DIRECTORY, O_RDONLY | O_CLOEXEC), SOCKET_DIRECTORY);
	check_errno(flock(lock_fd, listens ? LOCK_EX : LOCK_SH), "flock");
	config = format_config(job, listens);
	session = zenoh_open_session(config);
	free(config);
	close(lock_fd);
}

static void close_session(void)
{
	zenoh_close_session(session);
}

static void count_token(void *counter, const void *data, size_t size)
{
	increment_counter(counter);
}

static void *advertise(const struct job *job, const char *name)
{
	struct publisher *pub = allocate_zeroed(sizeof(*pub));
	size_t burst_size = 0;
	char key[KEY_SIZE];

	pub->job = job;
	open_session(job, true);
	for (unsigned int i = 0; i < job->topics; i++) {
		struct topic_spec spec = get_topic_spec(job, i);

		snprintf(key, sizeof(key), "%s/%u", name, spec.id);
		pub->senders[i] = zenoh_declare_publisher(session, key);
		snprintf(key, sizeof(key), "%s/%u/*", name, spec.id);
		zenoh_watch_tokens(session, key,
				   (struct zenoh_callback){ count_token, &pub->token_counts[i] });
		if (spec.size >= MIN_SHARED_SIZE)
			burst_size += (size_t)job->burst * spec.size;
	}
	if (burst_size)
		pub->pool = zenoh_create_pool(BURSTS_PER_POOL * burst_size + POOL_OVERHEAD_SIZE);
	return pub;
}

/* A publisher's matching status has no count, so each subscription also declares a token. */
static void wait_for_tokens(void *publisher, unsigned int join_count)
{
	struct publisher *pub = publisher;

	for (unsigned int i = 0; i < pub->job->topics; i++) {
		wait_for_counter(&pub->token_counts[i],
				 join_count * get_topic_spec(pub->job, i).subscriber_count);
		while (!zenoh_has_subscriber(pub->senders[i]))
			sched_yield();
	}
}

static void *loan(void *publisher, unsigned int topic, size_t size)
{
	struct publisher *pub = publisher;

	if (!pub->pool)
		errx(2, "a Zenoh loan needs at least %d bytes, not %zu", MIN_SHARED_SIZE, size);
	return zenoh_loan(pub->senders[topic], pub->pool, size);
}

static void commit(void *publisher, unsigned int topic, void *data, size_t size)
{
	zenoh_commit(((struct publisher *)publisher)->senders[topic]);
}

static void publish(void *publisher, unsigned int topic, const void *data, size_t size)
{
	if (size < MIN_SHARED_SIZE)
		zenoh_put(((struct publisher *)publisher)->senders[topic], data, size);
	else
		commit(publisher, topic, memcpy(loan(publisher, topic, size), data, size), size);
}

static void handle_sample(void *context, const void *data, size_t size)
{
	struct subscriber *sub = context;

	pthread_mutex_lock(&sub->lock);
	if (sub->handle(sub->context, make_iovec(data, size)))
		increment_counter(&sub->done);
	pthread_mutex_unlock(&sub->lock);
}

static void *subscribe(const struct job *job, const char *name)
{
	struct subscriber *sub = allocate_zeroed(sizeof(*sub));
	char key[KEY_SIZE];

	pthread_mutex_init(&sub->lock, NULL);
	pthread_mutex_lock(&sub->lock);
	open_session(job, false);
	for (unsigned int i = 0; i < job->topics; i++) {
		unsigned int id = get_topic_spec(job, i).id;

		snprintf(key, sizeof(key), "%s/%u", name, id);
		zenoh_declare_subscriber(session, key,
					 (struct zenoh_callback){ handle_sample, sub });
		snprintf(key, sizeof(key), "%s/%u/%d", name, id, getpid());
		zenoh_declare_token(session, key);
	}
	return sub;
}

static void dispatch(void *subscriber, message_fn *handle, void *context)
{
	struct subscriber *sub = subscriber;

	sub->handle = handle;
	sub->context = context;
	pthread_mutex_unlock(&sub->lock);
	wait_for_counter(&sub->done, 1);
}

const struct transport zenoh_transport = {
	.name = "zenoh",
	.set_up = create_socket_directory,
	.tear_down = remove_zenoh_files,
	.leave = close_session,
	.advertise = advertise,
	.wait_for_subscribers = wait_for_tokens,
	.publish = publish,
	.loan = loan,
	.commit = commit,
	.subscribe = subscribe,
	.dispatch = dispatch,
};
