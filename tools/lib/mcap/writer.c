// SPDX-License-Identifier: MIT
/*
 * The calling thread fills jobs and queues them. Each worker dequeues a job with a ticket number
 * and compresses it in parallel with the other workers. The workers then write in ticket order, so
 * the file has the order of the queue.
 */
#include <pthread.h>
#include <sched.h>
#include <search.h>
#include <sys/mman.h>

#include "crc.h"
#include "file_series.h"
#include "util/text.h"
#include "writer.h"

#define MAX_WORKERS 4
#define CHUNK_SIZE (2 << 20) /* a huge page */
#define COPY_BLOCK_SIZE (128 << 10) /* stays in the CPU's cache between two passes */

/* The Message records of one chunk, or a single record of another type. */
struct job {
	struct job *next;
	struct buffer records;
	uint32_t crc; /* of @records, or 0 if the worker is to compute it */
	bool is_mapped; /* @records is from mmap(), and must not grow */
	bool is_chunk;
	bool new_file;
};

/* A schema or a channel that has been written. */
struct definition {
	struct buffer key; /* the record, with 0 in its ID field */
	int id;
};

struct mcap_writer {
	struct mcap_series series; /* owned by the worker that holds @current_ticket */
	size_t chunk_size;
	pthread_t workers[MAX_WORKERS];
	int worker_count;

	/* Used only by the calling thread. */
	struct job *current_job; /* the chunk being filled, or NULL */
	uint64_t next_split_time; /* a log time, or 0 before the first message */
	void *definitions; /* a tsearch() tree */
	int last_schema_id;
	int last_channel_id;

	pthread_mutex_t lock; /* protects the members below */
	pthread_cond_t job_queued, job_written;
	struct job *queue_head, **queue_tail;
	struct job *free_jobs;
	size_t pending_bytes; /* capacity of the jobs that are queued or in progress */
	size_t free_bytes; /* capacity of @free_jobs */
	uint64_t next_ticket, current_ticket;
	bool closing;
};

static void free_job(struct job *job)
{
	if (job->is_mapped)
		munmap(job->records.data, job->records.capacity);
	else
		buffer_free(&job->records);
	free(job);
}

/*
 * Keeps mappings for reuse, to avoid the page faults of new ones. Requires @writer->lock, and
 * releases it while freeing a job.
 */
static void recycle_job(struct mcap_writer *writer, struct job *job)
{
	if (!job->is_mapped || writer->free_bytes > writer->series.options.buffer_size / 4) {
		pthread_mutex_unlock(&writer->lock);
		free_job(job);
		pthread_mutex_lock(&writer->lock);
		return;
	}
	writer->free_bytes += job->records.capacity;
	job->next = writer->free_jobs;
	writer->free_jobs = job;
}

/* Requires @writer->lock, and releases it while compressing and while writing. */
static void process_job(struct mcap_writer *writer, struct job *job, struct mcap_chunk *chunk)
{
	struct span records = make_buffer_span(&job->records);
	uint64_t ticket = writer->next_ticket++;

	pthread_mutex_unlock(&writer->lock);
	if (job->is_chunk)
		mcap_chunk_build(chunk, writer->series.options.compression, records, job->crc);

	pthread_mutex_lock(&writer->lock);
	while (writer->current_ticket != ticket)
		pthread_cond_wait(&writer->job_written, &writer->lock);
	pthread_mutex_unlock(&writer->lock);

	if (job->is_chunk)
		mcap_series_write_chunk(&writer->series, chunk, job->new_file);
	else
		mcap_series_write_record(&writer->series, records);

	pthread_mutex_lock(&writer->lock);
	writer->pending_bytes -= job->records.capacity;
	writer->current_ticket++;
	pthread_cond_broadcast(&writer->job_written);
	recycle_job(writer, job);
}

static void *run_worker(void *argument)
{
	struct mcap_writer *writer = argument;
	struct mcap_chunk chunk = {};
	struct sched_param parameters = {};

	/* With SCHED_BATCH, a worker that wakes up does not preempt the calling thread. */
	pthread_setschedparam(pthread_self(), SCHED_BATCH, &parameters);

	pthread_mutex_lock(&writer->lock);
	while (writer->queue_head || !writer->closing) {
		struct job *job = writer->queue_head;

		if (!job) {
			pthread_cond_wait(&writer->job_queued, &writer->lock);
			continue;
		}
		writer->queue_head = job->next;
		if (!writer->queue_head)
			writer->queue_tail = &writer->queue_head;
		process_job(writer, job, &chunk);
	}
	pthread_mutex_unlock(&writer->lock);
	mcap_chunk_free(&chunk);
	return NULL;
}

static void submit_job(struct mcap_writer *writer, struct job *job)
{
	job->next = NULL;
	pthread_mutex_lock(&writer->lock);
	while (writer->pending_bytes &&
	       writer->pending_bytes + job->records.capacity > writer->series.options.buffer_size)
		pthread_cond_wait(&writer->job_written, &writer->lock);
	writer->pending_bytes += job->records.capacity;
	*writer->queue_tail = job;
	writer->queue_tail = &job->next;
	pthread_mutex_unlock(&writer->lock);
	pthread_cond_signal(&writer->job_queued);
}

/* Unlike malloc(), mmap() provides huge pages and returns a backlog's memory to the kernel. */
static struct job *create_chunk_job(size_t size)
{
	struct job *job = check_alloc(calloc(1, sizeof(*job)));
	void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	job->is_chunk = true;
	job->is_mapped = true;
	job->records.data = check_alloc(data == MAP_FAILED ? NULL : data);
	job->records.capacity = size;
	madvise(data, size, MADV_HUGEPAGE);
	return job;
}

static void begin_chunk(struct mcap_writer *writer, size_t first_record_size)
{
	/* Rounding to huge pages also lets large messages of varying size reuse a mapping. */
	size_t size = first_record_size > CHUNK_SIZE ? roundup(first_record_size, CHUNK_SIZE) :
						       MAX(first_record_size, writer->chunk_size);
	struct job *job;

	pthread_mutex_lock(&writer->lock);
	job = writer->free_jobs;
	if (job) {
		writer->free_jobs = job->next;
		writer->free_bytes -= job->records.capacity;
	}
	pthread_mutex_unlock(&writer->lock);

	if (job && job->records.capacity < size) {
		free_job(job);
		job = NULL;
	}
	writer->current_job = job ?: create_chunk_job(size);
	writer->current_job->records.size = 0;
	writer->current_job->crc = 0;
	writer->current_job->new_file = false;
}

static int choose_worker_count(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return MAX_WORKERS;
	return MIN(CPU_COUNT(&cpus), MAX_WORKERS);
}

/* Returns 0 or -errno. */
static int start_workers(struct mcap_writer *writer)
{
	for (int count = choose_worker_count(); writer->worker_count < count;
	     writer->worker_count++) {
		int error = pthread_create(&writer->workers[writer->worker_count], NULL, run_worker,
					   writer);

		if (error)
			return -error;
	}
	return 0;
}

struct mcap_writer *mcap_writer_open(const struct mcap_writer_options *options,
				     struct mcap_write_error *error)
{
	struct mcap_writer *writer = check_alloc(calloc(1, sizeof(*writer)));
	struct mcap_write_totals totals;
	int thread_error;

	writer->chunk_size = MIN(CHUNK_SIZE, (options->split_size ?: UINT64_MAX) / 4);
	writer->queue_tail = &writer->queue_head;
	pthread_mutex_init(&writer->lock, NULL);
	pthread_cond_init(&writer->job_queued, NULL);
	pthread_cond_init(&writer->job_written, NULL);

	mcap_series_open(&writer->series, options);
	thread_error = writer->series.failed ? 0 : start_workers(writer);
	if (!writer->series.failed && !thread_error)
		return writer;

	mcap_writer_close(writer, &totals, error);
	if (!error->code)
		*error = (struct mcap_write_error){ thread_error, text_format("start a thread") };
	return NULL;
}

void mcap_writer_add_record(struct mcap_writer *writer, struct span record)
{
	struct job *job = check_alloc(calloc(1, sizeof(*job)));

	put_bytes(&job->records, record);
	submit_job(writer, job);
}

static int compare_definitions(const void *a, const void *b)
{
	return span_compare(make_buffer_span(&((const struct definition *)a)->key),
			    make_buffer_span(&((const struct definition *)b)->key));
}

static void free_definition(void *definition)
{
	buffer_free(&((struct definition *)definition)->key);
	free(definition);
}

static struct definition *begin_definition(enum mcap_opcode opcode)
{
	struct definition *definition = check_alloc(calloc(1, sizeof(*definition)));

	begin_record(&definition->key, opcode);
	put_uint(&definition->key, 0, 2);
	return definition;
}

/*
 * Takes ownership of @definition and returns its ID, or -1 if all IDs are in use. Definitions are
 * written outside chunks, so that a corrupt chunk loses only its own messages.
 */
static int add_definition(struct mcap_writer *writer, struct definition *definition, int *last_id)
{
	struct definition **existing;

	end_record(&definition->key, 0);
	existing = tfind(definition, &writer->definitions, compare_definitions);
	if (existing || *last_id == MCAP_ID_COUNT - 1) {
		free_definition(definition);
		return existing ? (*existing)->id : -1;
	}

	definition->id = ++*last_id;
	store_uint(definition->key.data + MCAP_RECORD_PREFIX_SIZE, definition->id, 2);
	mcap_writer_add_record(writer, make_buffer_span(&definition->key));
	store_uint(definition->key.data + MCAP_RECORD_PREFIX_SIZE, 0, 2);
	check_alloc(tsearch(definition, &writer->definitions, compare_definitions));
	return *last_id;
}

int mcap_writer_add_channel(struct mcap_writer *writer, const struct mcap_channel *channel)
{
	struct definition *definition;
	int schema_id = 0;

	if (channel->schema) {
		definition = begin_definition(MCAP_SCHEMA);
		put_string(&definition->key, channel->schema->name);
		put_string(&definition->key, channel->schema->encoding);
		put_prefixed(&definition->key, channel->schema->data);
		schema_id = add_definition(writer, definition, &writer->last_schema_id);
		if (schema_id < 0)
			return -1;
	}
	definition = begin_definition(MCAP_CHANNEL);
	put_uint(&definition->key, schema_id, 2);
	put_string(&definition->key, channel->topic);
	put_string(&definition->key, channel->encoding);
	put_prefixed(&definition->key, channel->metadata);
	return add_definition(writer, definition, &writer->last_channel_id);
}

void mcap_writer_latch_channel(struct mcap_writer *writer, uint16_t channel_id, const char *key,
			       uint32_t depth)
{
	if (writer->series.latch_cache)
		mcap_latch_cache_add_channel(writer->series.latch_cache, channel_id, key, depth);
}

/* Each file covers options.split_ns of log time, counted from the first message. */
static void begin_period(struct mcap_writer *writer, uint64_t log_time, size_t first_record_size)
{
	uint64_t period = writer->series.options.split_ns;
	uint64_t elapsed =
		writer->next_split_time ? (log_time - writer->next_split_time) % period : 0;

	writer->next_split_time = log_time - elapsed + period;
	mcap_writer_flush(writer);
	begin_chunk(writer, first_record_size);
	writer->current_job->new_file = true;
}

/* Returns @crc updated with the copy, because the publisher can still modify @source. */
static uint32_t copy_with_crc(uint8_t *destination, struct span source, uint32_t crc)
{
	while (source.size) {
		struct span block = take_bytes(&source, MIN(source.size, COPY_BLOCK_SIZE));

		memcpy(destination, block.data, block.size);
		crc = mcap_update_crc(crc, make_span(destination, block.size));
		destination += block.size;
	}
	return crc;
}

void mcap_writer_add_wrapped_message(struct mcap_writer *writer, const struct mcap_message *message,
				     struct span prefix, struct span suffix)
{
	size_t payload_size = prefix.size + message->data.size + suffix.size;
	size_t size = MCAP_MESSAGE_HEADER_SIZE + payload_size;
	uint8_t *position;

	if (writer->series.options.split_ns && message->log_time >= writer->next_split_time)
		begin_period(writer, message->log_time, size);
	else if (writer->current_job &&
		 writer->current_job->records.size + size > writer->chunk_size)
		mcap_writer_flush(writer);
	if (!writer->current_job)
		begin_chunk(writer, size);

	position = store_message_header(buffer_extend(&writer->current_job->records, size), message,
					payload_size);
	position = mempcpy(position, prefix.data, prefix.size);
	if (size >= writer->chunk_size && writer->series.options.compression == MCAP_UNCOMPRESSED) {
		/*
		 * Writes are serial, so they limit the rate. Computing the CRC here reads the payload
		 * from the cache, and leaves the workers nothing that competes with the write.
		 */
		struct job *job = writer->current_job;

		job->crc = mcap_update_crc(
			0, make_span(job->records.data, position - job->records.data));
		job->crc = copy_with_crc(position, message->data, job->crc);
		job->crc = copy_with_crc(position + message->data.size, suffix, job->crc);
	} else {
		memcpy(mempcpy(position, message->data.data, message->data.size), suffix.data,
		       suffix.size);
	}

	if (size >= writer->chunk_size)
		mcap_writer_flush(writer);
}

void mcap_writer_add_message(struct mcap_writer *writer, const struct mcap_message *message)
{
	mcap_writer_add_wrapped_message(writer, message, make_span("", 0), make_span("", 0));
}

void mcap_writer_add_metadata(struct mcap_writer *writer, const char *name, struct span map)
{
	struct job *job = check_alloc(calloc(1, sizeof(*job)));

	put_metadata(&job->records, name, map);
	submit_job(writer, job);
}

/*
 * Copies a mostly empty job to a smaller allocation. Otherwise a few small messages between two
 * large ones would use a full chunk's share of options.buffer_size.
 */
static struct job *shrink_job(struct mcap_writer *writer, struct job *job)
{
	struct job *copy;

	if (job->records.size >= job->records.capacity / 4)
		return job;
	copy = check_alloc(calloc(1, sizeof(*copy)));
	copy->is_chunk = true;
	copy->new_file = job->new_file;
	put_bytes(&copy->records, make_buffer_span(&job->records));
	pthread_mutex_lock(&writer->lock);
	recycle_job(writer, job);
	pthread_mutex_unlock(&writer->lock);
	return copy;
}

void mcap_writer_flush(struct mcap_writer *writer)
{
	if (writer->current_job)
		submit_job(writer, shrink_job(writer, writer->current_job));
	writer->current_job = NULL;
}

bool mcap_writer_has_failed(const struct mcap_writer *writer)
{
	return writer->series.failed;
}

void mcap_writer_drain(struct mcap_writer *writer)
{
	mcap_writer_flush(writer);
	pthread_mutex_lock(&writer->lock);
	while (writer->pending_bytes)
		pthread_cond_wait(&writer->job_written, &writer->lock);
	pthread_mutex_unlock(&writer->lock);
}

uint64_t mcap_writer_count_discarded(const struct mcap_writer *writer, uint16_t channel_id)
{
	return writer->series.discarded_counts[channel_id];
}

uint64_t mcap_writer_get_written_size(const struct mcap_writer *writer)
{
	return writer->series.written_size;
}

void mcap_writer_close(struct mcap_writer *writer, struct mcap_write_totals *totals,
		       struct mcap_write_error *error)
{
	mcap_writer_flush(writer);
	pthread_mutex_lock(&writer->lock);
	writer->closing = true;
	pthread_cond_broadcast(&writer->job_queued);
	pthread_mutex_unlock(&writer->lock);
	for (int i = 0; i < writer->worker_count; i++)
		pthread_join(writer->workers[i], NULL);

	mcap_series_close(&writer->series);
	*totals = writer->series.totals;
	*error = writer->series.error;

	while (writer->free_jobs) {
		struct job *job = writer->free_jobs;

		writer->free_jobs = job->next;
		free_job(job);
	}
	tdestroy(writer->definitions, free_definition);
	free(writer);
}
