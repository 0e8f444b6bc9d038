// SPDX-License-Identifier: MIT
#include "command.h"
#include "flow_control.h"
#include "user_data.h"

const char *flow_control_get_user_data(bool is_blocking, bool is_paused)
{
	if (!is_blocking)
		return "";
	return is_paused ? FLOW_BLOCKING_KEY "=1;" FLOW_PAUSED_KEY "=1;" : FLOW_BLOCKING_KEY "=1;";
}

/* Cyclone does not announce a QoS that has not changed. */
static void announce_state(struct flow_control *control)
{
	dds_qos_t *qos = dds_create_qos();

	user_data_set(qos, NULL,
		      flow_control_get_user_data(control->is_blocking, control->is_paused));
	dds_set_qos(control->reader, qos);
	dds_delete_qos(qos);
}

void flow_control_configure(struct flow_control *control, dds_entity_t reader, bool is_blocking)
{
	pthread_mutex_lock(&control->lock);
	control->reader = reader;
	control->is_blocking = is_blocking;
	control->is_paused = control->is_paused && is_blocking;
	announce_state(control);
	pthread_mutex_unlock(&control->lock);
}

static bool needs_change(const struct flow_control *control, size_t queued_bytes)
{
	if (control->is_paused)
		return queued_bytes <= dds_options.queue_bytes / 4;
	return control->is_blocking && queued_bytes > dds_options.queue_bytes / 2;
}

void flow_control_update(struct flow_control *control, const atomic_size_t *queued_bytes)
{
	if (!needs_change(control, *queued_bytes))
		return;
	pthread_mutex_lock(&control->lock);
	/* Checks again, because another thread may have emptied the queue before is_paused was set. */
	while (needs_change(control, *queued_bytes)) {
		control->is_paused = !control->is_paused;
		announce_state(control);
	}
	pthread_mutex_unlock(&control->lock);
}
