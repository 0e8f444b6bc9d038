// SPDX-License-Identifier: MIT
/* The input is IDL. It is parsed as "ros2idl" text, with the same invariants as .msg text. */
#include "schema_checks.h"

#define HEADER "================\nIDL: " ROOT_NAME "\n"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = check_alloc(malloc(strlen(HEADER) + size));

	memcpy(mempcpy(text, HEADER, strlen(HEADER)), data, size);
	check_schema_text(text, strlen(HEADER) + size);
	free(text);
	return 0;
}
