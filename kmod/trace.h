/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM topic

#if !defined(TOPIC_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define TOPIC_TRACE_H

#include <linux/tracepoint.h>

#include "endpoint.h"

/* clang-format off */
#define TOPIC_TRACE_FIELDS			\
	__string(topic, ep->entry->address.name)	\
	__field(u64, endpoint)			\
	__field(u64, sequence)			\
	__field(u32, size)

#define TOPIC_TRACE_ASSIGN()						\
	do {								\
		topic_assign_str(topic, ep->entry->address.name);	\
		__entry->endpoint = ep->id;				\
		__entry->sequence = record->sequence;			\
		__entry->size = record->size;				\
	} while (0)

DECLARE_EVENT_CLASS(topic_message,
	TP_PROTO(const struct topic_endpoint *ep, const struct topic_record *record),
	TP_ARGS(ep, record),
	TP_STRUCT__entry(TOPIC_TRACE_FIELDS),
	TP_fast_assign(TOPIC_TRACE_ASSIGN();),
	TP_printk("topic=%s endpoint=%llu sequence=%llu size=%u",
		  __get_str(topic), __entry->endpoint, __entry->sequence, __entry->size)
);

DEFINE_EVENT(topic_message, topic_publish,
	TP_PROTO(const struct topic_endpoint *ep, const struct topic_record *record),
	TP_ARGS(ep, record)
);

DEFINE_EVENT(topic_message, topic_deliver,
	TP_PROTO(const struct topic_endpoint *ep, const struct topic_record *record),
	TP_ARGS(ep, record)
);

TRACE_DEFINE_ENUM(TOPIC_POLICY_REJECT_NEWEST);
TRACE_DEFINE_ENUM(TOPIC_POLICY_DROP_OLDEST);
TRACE_DEFINE_ENUM(TOPIC_POLICY_KEEP_LATEST);

TRACE_EVENT(topic_drop,
	TP_PROTO(const struct topic_endpoint *ep, const struct topic_record *record, u32 policy),
	TP_ARGS(ep, record, policy),
	TP_STRUCT__entry(TOPIC_TRACE_FIELDS __field(u32, policy)),
	TP_fast_assign(TOPIC_TRACE_ASSIGN(); __entry->policy = policy;),
	TP_printk("topic=%s endpoint=%llu sequence=%llu size=%u reason=%s",
		  __get_str(topic), __entry->endpoint, __entry->sequence, __entry->size,
		  __print_symbolic(__entry->policy,
				   { TOPIC_POLICY_REJECT_NEWEST, "rejected" },
				   { TOPIC_POLICY_DROP_OLDEST, "dropped" },
				   { TOPIC_POLICY_KEEP_LATEST, "overwritten" }))
);

/* The last of @count messages. A mapped reader's are seen when the kernel reads its cursor. */
TRACE_EVENT(topic_receive,
	TP_PROTO(const struct topic_endpoint *ep, const struct topic_record *record, u32 count),
	TP_ARGS(ep, record, count),
	TP_STRUCT__entry(TOPIC_TRACE_FIELDS __field(u32, count)),
	TP_fast_assign(TOPIC_TRACE_ASSIGN(); __entry->count = count;),
	TP_printk("topic=%s endpoint=%llu sequence=%llu size=%u count=%u",
		  __get_str(topic), __entry->endpoint, __entry->sequence, __entry->size,
		  __entry->count)
);

/* clang-format on */
#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
