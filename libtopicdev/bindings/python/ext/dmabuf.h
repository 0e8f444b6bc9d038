/* SPDX-License-Identifier: MIT */
/* A publisher's dma-bufs. _dmabufs.py has the objects that stand for their indexes. */
#ifndef TOPICDEV_PYTHON_DMABUF_H
#define TOPICDEV_PYTHON_DMABUF_H

#include "endpoint.h"

/* Publisher.publish() with the arguments @dmabufs and @array. @message has the metadata. */
PyObject *publish_frame(PyObject *self, struct handle *handle,
			const struct topicdev_outgoing *message, PyObject *dmabufs, PyObject *array,
			int64_t timeout_ns);

PyObject *publisher_register_dmabuf(PyObject *self, PyObject *file);
PyObject *publisher_unregister_dmabuf(PyObject *self, PyObject *args);

/* Returns the mask of the buffers that have become idle. */
PyObject *publisher_reclaim_dmabufs(PyObject *self, PyObject *timeout);

#endif
