/* SPDX-License-Identifier: MIT */
/* Conversion of a Python value or a Loan to the payload of a request or of a reply. */
#ifndef TOPICDEV_PYTHON_SERVICE_PAYLOAD_H
#define TOPICDEV_PYTHON_SERVICE_PAYLOAD_H

#include "loan.h"
#include "payload.h"
#include "value_encode.h"

#define DOC_SERVICE_LOAN_ARGUMENTS                                                                    \
	"size: The size in bytes. The default is the fixed size of the type.\n"                       \
	"    initialize: If True, the loan starts as zeros and the .msg defaults. If False, it\n"     \
	"        may contain an earlier request or reply. The default is True only for a struct.\n\n" \
	"Raises:\n"                                                                                   \
	"    TypeError: size is omitted and the type has no fixed size.\n"                            \
	"    ValueError: size is negative."

struct service_payload {
	struct topicdev_outgoing message; /* only data and size are set */
	char buffer[SMALL_VALUE_SIZE];
};

/*
 * Returns an object that keeps @payload->message valid. If @value is a Loan, it must be one of
 * @loan_owner, and it ends as in loan_take_payload().
 */
static inline PyObject *set_service_payload(struct encoder *encoder, PyObject *value,
					    PyObject *loan_owner, struct service_payload *payload)
{
	if (Py_IS_TYPE(value, &loan_type))
		return loan_take_payload(value, loan_owner, &payload->message);
	if (encoder->value_layout && Py_IS_TYPE(value, encoder->value_layout->class)) {
		AUTO_DECREF PyObject *layout = Py_NewRef(encoder->value_layout);
		Py_ssize_t size = try_encode_value((struct value_layout *)layout, value,
						   payload->buffer, sizeof(payload->buffer));

		payload->message.data = payload->buffer;
		payload->message.size = size;
		if (size)
			return size < 0 ? NULL : Py_NewRef(value);
	}
	return set_payload(encoder, value, &payload->message);
}

/* Releases the GIL if the library takes long to copy @payload. Pass the result to end_copy(). */
static inline PyThreadState *begin_copy(const struct service_payload *payload)
{
	return payload->message.size > MAX_COPY_WITH_GIL ? PyEval_SaveThread() : NULL;
}

static inline void end_copy(PyThreadState *thread)
{
	if (thread)
		PyEval_RestoreThread(thread);
}

#endif
