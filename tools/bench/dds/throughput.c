// SPDX-License-Identifier: MIT
/*
 * throughput bridged|direct|direct-batched SIZE SECONDS SENDER_NETNS RECEIVER_NETNS
 *
 * Streams numbered messages from one network namespace to another, and prints the nanoseconds per
 * message. The mode "bridged" publishes in the topicdev domain $SENDER_DOMAIN, subscribes in
 * $RECEIVER_DOMAIN, and requires a bridge on each side. The other modes use a reliable Cyclone DDS
 * writer and reader. A lost or corrupted message fails the run.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <topicdev.h>
#include <dds/dds.h>
#include <payload.h>

#define TOPIC "throughput"
#define BATCH_SIZE 256
#define NS_PER_SECOND INT64_C(1000000000)
#define TIMEOUT_NS (60 * NS_PER_SECOND)

/*
 * A bridge applies no backpressure, so in the bridged mode the receiver grants the sender one credit
 * for each chunk of messages that it has verified. Cyclone has its own flow control.
 */
#define CREDITS 4
#define CHUNK_MESSAGES 512
#define CHUNK_BYTES (1 << 20)

struct shared_state {
	sem_t credits;
	atomic_bool finished;
};

static struct shared_state *shared;
static size_t message_size;
static uint64_t duration_ns, chunk_length;

static int check_topicdev(int result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s", topicdev_last_error());
	return result;
}

static int check_dds(int result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s", dds_strretcode(result));
	return result;
}

static void write_number(unsigned char *bytes, uint64_t number)
{
	memcpy(bytes, &number, sizeof(number));
	memcpy(bytes + message_size - sizeof(number), &number, sizeof(number));
}

static unsigned char *allocate_payload(void)
{
	unsigned char *bytes = malloc(message_size);

	if (!bytes)
		err(EXIT_FAILURE, "allocate");
	return memset(bytes, 0xa5, message_size);
}

/* Verifies and counts a message. Timing starts after a warm-up of duration_ns / 3. */
static void record_message(const unsigned char *bytes, size_t length)
{
	static uint64_t received_count, first_ns, start_ns, start_count;
	uint64_t now_ns;

	if (length != message_size || memcmp(bytes, &received_count, sizeof(received_count)) != 0 ||
	    memcmp(bytes + message_size - sizeof(received_count), &received_count,
		   sizeof(received_count)) != 0)
		errx(EXIT_FAILURE, "message %" PRIu64 " is lost or corrupted", received_count);
	if (++received_count % chunk_length || shared->finished)
		return;
	sem_post(&shared->credits);

	now_ns = topicdev_now_ns();
	first_ns = first_ns ?: now_ns;
	if (!start_ns && now_ns - first_ns >= duration_ns / 3) {
		start_ns = now_ns;
		start_count = received_count;
	} else if (start_ns && now_ns - start_ns >= duration_ns) {
		printf("%.1f\n",
		       (double)(now_ns - start_ns) / (double)(received_count - start_count));
		shared->finished = true;
		sem_post(&shared->credits);
	}
}

static void send_bridged(void)
{
	const struct topicdev_publisher_options options = { .domain = getenv("SENDER_DOMAIN") };
	struct topicdev_publisher *publisher;
	unsigned char *bytes = allocate_payload();

	check_topicdev(topicdev_publisher_open(&publisher, TOPIC, &options));
	check_topicdev(topicdev_wait_subscribers(publisher, 1, TIMEOUT_NS));
	for (uint64_t number = 0; !shared->finished; number++) {
		if (number % chunk_length == 0)
			sem_wait(&shared->credits);
		write_number(bytes, number);
		check_topicdev(topicdev_publish(publisher, bytes, message_size, NULL));
	}
	free(bytes);
}

static void receive_bridged(void)
{
	const struct topicdev_subscriber_options options = { .domain = getenv("RECEIVER_DOMAIN"),
							     .depth = CREDITS * chunk_length };
	const struct topicdev_message *messages[BATCH_SIZE];
	struct topicdev_subscriber *subscriber;

	check_topicdev(topicdev_subscriber_open(&subscriber, TOPIC, &options));
	while (!shared->finished) {
		int count = check_topicdev(
			topicdev_receive_batch(subscriber, messages, BATCH_SIZE, TIMEOUT_NS));

		for (int i = 0; i < count; i++) {
			record_message(messages[i]->data, messages[i]->size);
			topicdev_release(messages[i]);
		}
	}
}

static dds_entity_t open_endpoint(typeof(dds_create_writer) *create, bool batched)
{
	dds_domainid_t domain = strtol(getenv("ROS_DOMAIN_ID") ?: "0", NULL, 10);
	dds_entity_t participant = check_dds(dds_create_participant(domain, NULL, NULL));
	dds_entity_t topic =
		check_dds(dds_create_topic(participant, &Payload_desc, TOPIC, NULL, NULL));
	dds_qos_t *qos = dds_create_qos();
	dds_entity_t endpoint;

	dds_qset_reliability(qos, DDS_RELIABILITY_RELIABLE, TIMEOUT_NS);
	dds_qset_history(qos, DDS_HISTORY_KEEP_ALL, 0);
	/* Must be called after the participant is created, and before the writer is. */
	dds_write_set_batch(batched);
	endpoint = check_dds(create(participant, topic, qos, NULL));
	dds_delete_qos(qos);
	return endpoint;
}

static void send_direct(bool batched)
{
	dds_entity_t writer = open_endpoint(dds_create_writer, batched);
	Payload message = {
		{ ._maximum = message_size, ._length = message_size, ._buffer = allocate_payload() }
	};

	while (!dds_get_matched_subscriptions(writer, NULL, 0))
		dds_sleepfor(DDS_MSECS(10));
	for (uint64_t number = 0; !shared->finished; number++) {
		write_number(message.bytes._buffer, number);
		check_dds(dds_write(writer, &message));
	}
	free(message.bytes._buffer);
}

/* The samples are static, so that Cyclone reuses their buffers. */
static void on_data(dds_entity_t reader, void *unused)
{
	static Payload payloads[BATCH_SIZE];
	static void *samples[BATCH_SIZE];
	static dds_sample_info_t infos[BATCH_SIZE];
	int count;

	(void)unused;
	for (int i = 0; !samples[BATCH_SIZE - 1]; i++)
		samples[i] = &payloads[i];
	count = dds_take(reader, samples, infos, BATCH_SIZE, BATCH_SIZE);
	for (int i = 0; i < count; i++)
		if (infos[i].valid_data)
			record_message(payloads[i].bytes._buffer, payloads[i].bytes._length);
}

/* A listener is Cyclone's fastest receive path, because it runs on the socket's thread. */
static void receive_direct(void)
{
	dds_listener_t *listener = dds_create_listener(NULL);

	dds_lset_data_available(listener, on_data);
	dds_set_listener(open_endpoint(dds_create_reader, false), listener);
	while (!shared->finished)
		dds_sleepfor(DDS_MSECS(100));
	dds_delete_listener(listener);
	dds_delete(DDS_CYCLONEDDS_HANDLE);
}

static void enter_network_namespace(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || setns(fd, CLONE_NEWNET))
		err(EXIT_FAILURE, "enter %s", path);
	close(fd);
}

int main(int argc, char **argv)
{
	bool bridged;
	pid_t sender;

	if (argc != 6)
		errx(EXIT_FAILURE, "usage: throughput MODE SIZE SECONDS NETNS NETNS");
	bridged = !strcmp(argv[1], "bridged");
	message_size = strtoul(argv[2], NULL, 10);
	duration_ns = (uint64_t)(strtod(argv[3], NULL) * NS_PER_SECOND);
	if (message_size < 2 * sizeof(uint64_t) || message_size > CHUNK_BYTES)
		errx(EXIT_FAILURE, "SIZE must be from 16 to %d", CHUNK_BYTES);
	chunk_length = CHUNK_BYTES / message_size < CHUNK_MESSAGES ? CHUNK_BYTES / message_size :
								     CHUNK_MESSAGES;
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	if (shared == MAP_FAILED || sem_init(&shared->credits, true, CREDITS))
		err(EXIT_FAILURE, "share memory");

	sender = fork();
	if (sender < 0)
		err(EXIT_FAILURE, "fork");
	enter_network_namespace(argv[sender ? 5 : 4]);
	if (!sender) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (bridged)
			send_bridged();
		else
			send_direct(!strcmp(argv[1], "direct-batched"));
		_exit(EXIT_SUCCESS);
	}
	if (bridged)
		receive_bridged();
	else
		receive_direct();
	waitpid(sender, NULL, 0);
	return EXIT_SUCCESS;
}
