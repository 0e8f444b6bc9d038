// SPDX-License-Identifier: MIT
#include <string.h>

#include "command.h"

const char *command_get_name_in_group(const struct command *command, const char *group)
{
	size_t length = strlen(group);

	if (strncmp(command->name, group, length) != 0 || command->name[length] != ' ')
		return NULL;
	return command->name + length + 1;
}
