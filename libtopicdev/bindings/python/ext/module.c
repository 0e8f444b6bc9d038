// SPDX-License-Identifier: MIT
/* Initialization of the extension module. */
#include "arguments.h"
#include "client.h"
#include "clock.h"
#include "discovery.h"
#include "interned.h"
#include "listener.h"
#include "loan.h"
#include "message.h"
#include "node.h"
#include "number_array.h"
#include "plane.h"
#include "pool_region.h"
#include "publisher.h"
#include "rate.h"
#include "request.h"
#include "result.h"
#include "scalar.h"
#include "schema.h"
#include "server.h"
#include "struct.h"
#include "subscriber.h"
#include "task.h"
#include "value.h"
#include "value_decode.h"
#include "value_encode.h"
#include "watch.h"

static PyTypeObject *const types[] = {
	&handle_type,
	&endpoint_type,
	&client_type,
	&server_type,
	&request_type,
	&publisher_type,
	&result_type,
	&loan_type,
	&loan_memory_type,
	&subscriber_type,
	&message_type,
	&plane_type,
	&node_type,
	&task_type,
	&watch_type,
	&listener_type,
	&schema_type,
	&scalar_layout_type,
	&field_descriptor_type,
	&struct_type,
	&rate_type,
	&value_type,
	&value_layout_type,
	&array_exporter_type,
	&array_placeholder_type,
	NULL,
};

static PyMethodDef *const function_tables[] = {
	argument_functions, clock_functions,	    discovery_functions,    message_functions,
	schema_functions,   value_decode_functions, value_encode_functions, NULL,
};

PyDoc_STRVAR(get_library_version_doc,
	     "get_library_version($module, /)\n--\n\n"
	     "Return the version of the libtopicdev in this package, as 'major.minor.patch'.");

static PyObject *get_library_version(PyObject *module UNUSED, PyObject *args UNUSED)
{
	return PyUnicode_FromString(topicdev_version());
}

static PyMethodDef functions[] = {
	{ "get_library_version", get_library_version, METH_NOARGS, get_library_version_doc },
	{},
};

static struct PyModuleDef definition = {
	PyModuleDef_HEAD_INIT,
	.m_name = "topicdev._native",
	.m_size = -1,
	.m_methods = functions,
};

static int add_constants(PyObject *module)
{
	AUTO_DECREF PyObject *fair_share = PyLong_FromUnsignedLongLong(TOPICDEV_FAIR_SHARE);

	return PyModule_AddObjectRef(module, "FAIR_SHARE", fair_share) ?:
		       PyModule_AddIntConstant(module, "MAX_CALLS", TOPICDEV_MAX_CALLS);
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
	AUTO_DECREF PyObject *module = PyModule_Create(&definition);

	if (!module || intern_names())
		return NULL;
	for (PyTypeObject *const *type = types; *type; type++)
		if (PyModule_AddType(module, *type))
			return NULL;
	for (PyMethodDef *const *table = function_tables; *table; table++)
		if (PyModule_AddFunctions(module, *table))
			return NULL;
	if (add_exception_classes(module) || add_constants(module) || install_fork_handlers())
		return NULL;
	return Py_NewRef(module);
}
