// SPDX-License-Identifier: MIT
/* The error messages of <topicdev/gen/cdr_primitives.h>, whose functions return the error codes. */
#include <inttypes.h>
#include <string.h>

#include <topicdev/cdr.h>

#include "base/error.h"

void topicdev_cdr_set_error(enum topicdev_cdr_error cause, uint64_t actual, uint64_t limit)
{
	switch (cause) {
	case TOPICDEV_CDR_SHORT_HEADER:
		td_fail(0, "the message has %" PRIu64 " bytes, too few for a CDR header", actual);
		break;
	case TOPICDEV_CDR_ENCAPSULATION:
		td_fail(0, "the encapsulation %02" PRIx64 " %02" PRIx64 " is not plain CDR", actual,
			limit);
		break;
	case TOPICDEV_CDR_TRUNCATED:
		td_fail_const(0, "the message is truncated");
		break;
	case TOPICDEV_CDR_UNTERMINATED:
		td_fail_const(0, "the string is not NUL-terminated");
		break;
	case TOPICDEV_CDR_STRING_BOUND:
		td_fail(0, "%" PRIu64 " bytes exceed the bound of %" PRIu64, actual, limit);
		break;
	case TOPICDEV_CDR_ITEM_BOUND:
		td_fail(0, "%" PRIu64 " items exceed the bound of %" PRIu64, actual, limit);
		break;
	case TOPICDEV_CDR_ITEM_SPACE:
		td_fail(0, "%" PRIu64 " items cannot fit in the remaining %" PRIu64 " bytes",
			actual, limit);
		break;
	case TOPICDEV_CDR_ARRAY_LENGTH:
		td_fail(0, "expected %" PRIu64 " items, not %" PRIu64, limit, actual);
		break;
	case TOPICDEV_CDR_CODE_UNIT:
		td_fail(0, "0x%" PRIx64 " is not a UTF-16 code unit", actual);
		break;
	case TOPICDEV_CDR_BUFFER_FULL:
		td_fail_const(0, "the CDR message exceeds the buffer's capacity");
		break;
	case TOPICDEV_CDR_IN_PLACE:
		td_fail_const(0, "an array can be filled in place only in a loan");
		break;
	}
}

void topicdev_cdr_add_error_field(const char *name)
{
	static const char prefix[] = "field '";
	const char *message = topicdev_last_error();

	if (!strncmp(message, prefix, strlen(prefix)))
		td_fail(0, "%s%s.%s", prefix, name, message + strlen(prefix));
	else
		td_fail(0, "%s%s': %s", prefix, name, message);
}
