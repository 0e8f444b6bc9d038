// SPDX-License-Identifier: MIT
/* The input is .msg text. */
#include "schema_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_schema_text(data, size);
	return 0;
}
