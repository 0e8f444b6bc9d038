// SPDX-License-Identifier: MIT
#include "user_data.h"
#include "util/buffer.h"

void user_data_set(dds_qos_t *qos, const char *type_hash, const char *extra)
{
	struct buffer text = {};

	buffer_add_string(&text, BRIDGE_KEY "=bridge;");
	if (type_hash && *type_hash) {
		buffer_add_string(&text, TYPE_HASH_KEY "=");
		buffer_add_string(&text, type_hash);
		buffer_add_string(&text, ";");
	}
	buffer_add_string(&text, extra ?: "");
	dds_qset_userdata(qos, text.data, text.size);
	buffer_free(&text);
}

char *user_data_get_value(const dds_qos_t *qos, const char *key)
{
	char *value = NULL, *rest;
	void *data = NULL;
	size_t size;

	/* Cyclone returns a copy with a terminating NUL. */
	if (!dds_qget_userdata(qos, &data, &size))
		return NULL;
	for (rest = data; rest && !value;) {
		char *entry = strsep(&rest, ";");

		if (!strcmp(strsep(&entry, "="), key) && entry)
			value = check_alloc(strdup(entry));
	}
	dds_free(data);
	return value;
}

bool user_data_has_key(const dds_qos_t *qos, const char *key)
{
	char *value = user_data_get_value(qos, key);
	bool found = value;

	free(value);
	return found;
}
