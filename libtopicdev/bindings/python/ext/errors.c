// SPDX-License-Identifier: MIT
#include "errors.h"

#include <topicdev/service.h>

PyObject *closed_error;
static PyObject *server_error;

static int add_closed_error(PyObject *module)
{
	/* Deriving from EOFError lets close() end a loop that receives until the end of stream. */
	AUTO_DECREF PyObject *bases = PyTuple_Pack(2, PyExc_ValueError, PyExc_EOFError);

	if (!bases)
		return -1;
	closed_error = PyErr_NewExceptionWithDoc("topicdev.ClosedError",
						 "The object was closed before or during the call.",
						 bases, NULL);
	return PyModule_AddObjectRef(module, "ClosedError", closed_error);
}

int add_exception_classes(PyObject *module)
{
	server_error = PyErr_NewExceptionWithDoc(
		"topicdev.ServerError",
		"The server ended a call with an error. The errno is EREMOTEIO.\n\n"
		"Attributes:\n"
		"    text: The description that the server sent.",
		PyExc_OSError, NULL);
	return PyModule_AddObjectRef(module, "ServerError", server_error) ?:
									    add_closed_error(module);
}

static PyObject *decode_error_text(const char *text)
{
	return PyUnicode_DecodeUTF8(text, strlen(text), "backslashreplace");
}

static PyObject *create_server_error(void)
{
	AUTO_DECREF PyObject *text = decode_error_text(topicdev_last_server_error());
	AUTO_DECREF PyObject *exception =
		text ? PyObject_CallFunction(server_error, "iN", EREMOTEIO,
					     decode_error_text(topicdev_last_error())) :
		       NULL;

	if (!exception || PyObject_SetAttrString(exception, "text", text))
		return NULL;
	return Py_NewRef(exception);
}

PyObject *create_os_error(int error)
{
	if (error == -EREMOTEIO)
		return create_server_error();
	/* The OSError constructor selects the subclass that corresponds to the errno. */
	return PyObject_CallFunction(PyExc_OSError, "iN", -error,
				     decode_error_text(topicdev_last_error()));
}

PyObject *raise_os_error(int error)
{
	AUTO_DECREF PyObject *exception = create_os_error(error);

	if (exception)
		PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
	return NULL;
}

PyObject *raise_value_error(void)
{
	return PyErr_Format(PyExc_ValueError, "%s", topicdev_last_error());
}

PyObject *raise_closed_error(void)
{
	PyErr_SetString(closed_error, "the handle is closed");
	return NULL;
}

PyObject *check_result(int result)
{
	return result < 0 ? raise_os_error(result) : Py_NewRef(Py_None);
}

PyObject *fetch_exception(void)
{
	AUTO_DECREF PyObject *type = NULL, *traceback = NULL;
	PyObject *exception;

	PyErr_Fetch(&type, &exception, &traceback);
	PyErr_NormalizeException(&type, &exception, &traceback);
	if (traceback)
		PyException_SetTraceback(exception, traceback);
	return exception;
}

void restore_exception(PyObject *exception)
{
	PyErr_Restore(Py_NewRef(Py_TYPE(exception)), exception,
		      PyException_GetTraceback(exception));
}

void set_exception_attribute(const char *name, uint64_t value)
{
	PyObject *exception = fetch_exception();
	AUTO_DECREF PyObject *integer = PyLong_FromUnsignedLongLong(value);

	if (integer)
		PyObject_SetAttrString(exception, name, integer);
	restore_exception(exception);
}

void add_field_context(PyObject *field_name)
{
	bool is_type_error = PyErr_ExceptionMatches(PyExc_TypeError);

	if (is_type_error || PyErr_ExceptionMatches(PyExc_ValueError) ||
	    PyErr_ExceptionMatches(PyExc_OverflowError)) {
		AUTO_DECREF PyObject *cause = fetch_exception();

		PyErr_Format(is_type_error ? PyExc_TypeError : PyExc_ValueError, "field %R: %S",
			     field_name, cause);
	}
}
