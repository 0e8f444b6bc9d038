/* SPDX-License-Identifier: MIT */
/*
 * Node tasks whose callbacks are Python callables.
 *
 * The dispatcher waits without the GIL. The first callback of a dispatch reacquires the GIL and
 * keeps it for the remaining callbacks, which avoids a GIL transfer for each message.
 */
#ifndef TOPICDEV_PYTHON_TASK_H
#define TOPICDEV_PYTHON_TASK_H

#include "endpoint.h"

#include <topicdev/node_service.h>

#include "../../../src/node/fusion.h"
#include "../../../src/node/synchronizer.h"

enum callback_id {
	ON_MESSAGE,
	ON_LOST,
	ON_DEADLINE,
	ON_PEER,
	ON_END,
	ON_TICK,
	ON_FUSED,
	ON_STALE,
	ON_ERROR,
	ON_REQUEST,
	ON_OUTCOME,
	CALLBACK_COUNT,
};

/* The library holds a reference to a task from task_finish_add() until it calls on_removed(). */
struct task {
	PyObject ob_base;
	struct topicdev_task *library_task; /* NULL once the removal has begun */
	struct handle *node; /* not a counted reference, because freeing a node removes its tasks */
	struct py_subscriber *subscriber; /* from acquire_receiver(), or NULL */
	struct handle *endpoint; /* a counted reference to a publisher, server or client, or NULL */
	PyObject *callbacks[CALLBACK_COUNT];
	struct py_subscriber *fusion_inputs[TOPICDEV_MAX_INPUTS];
	size_t fusion_input_count;
	uint64_t skip_count; /* of a fusion, as last read from the library */
	struct topicdev_input_stats
		input_stats[TOPICDEV_MAX_INPUTS]; /* likewise, of a synchronizer */
	size_t input_stats_count;
};

extern PyTypeObject task_type;

/* Makes a fusion or a synchronizer store Message objects, so that its callback may keep them. */
extern const struct td_message_wrapper fusion_wrapper;

/*
 * Returns a task and fills @callbacks for the library. @dict maps callback names to callables or
 * None, and may also have a "deadline".
 */
PyObject *task_create(struct handle *node, PyObject *dict, struct topicdev_callbacks *callbacks);

/* As task_create(), for a server or a client. */
PyObject *task_create_for_service(struct handle *node, PyObject *dict,
				  struct topicdev_service_callbacks *callbacks);

/* Returns @task, or raises OSError if @add_result, the library's result, is a negative errno. */
PyObject *task_finish_add(PyObject *task, int add_result);

/* Calls topicdev_node_spin_once(), and stores its result. Fails if a callback raised. */
int dispatch_tasks(struct topicdev_node *node, int64_t timeout_ns, int *result);

#endif
