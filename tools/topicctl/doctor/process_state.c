// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "findings.h"
#include "process_state.h"

bool is_process_stopped(int32_t pid)
{
	char path[32], line[128] = "";
	const char *name_end;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "re");
	if (!file)
		return false;
	name_end = fgets(line, sizeof(line), file) ? strrchr(line, ')') : NULL;
	fclose(file);
	return name_end && !strncmp(name_end, ") T", strlen(") T"));
}

void add_resume_fix(int32_t pid)
{
	add_fix("kill -CONT %d  # the process is stopped", pid);
}
