/* SPDX-License-Identifier: MIT */
/* topicdev.Loan: pool memory that is filled and then sent without a copy. */
#ifndef TOPICDEV_PYTHON_LOAN_H
#define TOPICDEV_PYTHON_LOAN_H

#include "endpoint.h"

extern PyTypeObject loan_type, loan_memory_type;

struct loan_settings {
	size_t size;
	bool initialize; /* with zeros and the defaults of the type */
};

/* Parses the arguments of a loan() method, whose defaults come from @encoder. */
int parse_loan_arguments(PyObject *const *args, Py_ssize_t arg_count, PyObject *keywords,
			 const struct encoder *encoder, struct loan_settings *settings);

PyObject *loan_create(struct handle *publisher, const struct loan_settings *settings);

/* The buffer of a request or of a reply, which the library has lent to @owner. */
struct service_loan {
	PyObject *owner; /* a Client or a Request, whose method _commit_loan() sends the Loan */
	struct handle *handle; /* of the client or the server */
	PyObject *type; /* the Type of the payload, or None */
	void *buffer;
	void (*cancel)(struct handle *handle, void *buffer); /* may be NULL */
};

/* Returns a Loan of @loan->buffer. A failure cancels the buffer. */
PyObject *loan_create_for_service(const struct service_loan *loan,
				  const struct loan_settings *settings);

/*
 * Ends @loan, a Loan of @owner, and sets the data and the size of @message. Returns the object that
 * owns that data. Unless that is a copy, the caller must send the data or cancel it.
 */
PyObject *loan_take_payload(PyObject *loan, PyObject *owner, struct topicdev_outgoing *message);

#endif
