// SPDX-License-Identifier: MIT
#include <errno.h>
#include <libgen.h>
#include <unistd.h>

#include "launcher.h"
#include "report.h"
#include "util/text.h"

int launch_program(const struct command *command, char **argv)
{
	char *executable = realpath("/proc/self/exe", NULL), *path;

	if (!executable)
		return report_errno("resolve /proc/self/exe");
	path = text_format("%s/../libexec/topicdev/%s", dirname(executable), command->program);
	execv(path, argv);

	if (errno == ENOENT)
		report_error("'%s' was not built or not installed: %s does not exist%s%s",
			     command->name, path,
			     command->program_dependency ? "; building it requires " : "",
			     command->program_dependency ?: "");
	else
		report_errno("execute %s", path);
	free(path);
	free(executable);
	return EXIT_FAILURE;
}
