// SPDX-License-Identifier: MIT
/* topicctl doctor */
#include <topicdev.h>
#include <unistd.h>

#include "cli/command.h"
#include "findings.h"
#include "system_checks.h"
#include "topic_checks.h"

static const char *module_path;

static int run_doctor(int operand_count, char **operands)
{
	int status = EXIT_SUCCESS;

	if (!operand_count && option_is_given("domain"))
		return report_usage_error("--domain requires TOPIC");
	if (module_path && access(module_path, R_OK))
		return report_errno("read %s", module_path);
	begin_findings();
	if (check_system(module_path) && operand_count)
		status = check_topic(topicdev_canonical_name(operands[0]));
	return end_findings() ?: status;
}

const struct command doctor_command = {
	.name = "doctor",
	.operands = "[TOPIC]",
	.max_operands = 1,
	.summary = "Diagnose the installation or one topic or service",
	.description =
		"Checks for a kernel module that is missing, unsigned or built for another kernel, and "
		"for missing permissions. With TOPIC, it also checks why a subscriber would receive "
		"nothing: a misspelled name, a different domain, an incompatible type or mode, no "
		"publisher, a full queue, or lag. If TOPIC is a service, it checks why a call would "
		"get no reply. Each problem is printed with a fix and makes the exit "
		"status 1. The command does not change the system.",
	.options =
		(const struct command_option[]){
			OPTION_TEXT("module", 0, "FILE", &module_path,
				    "check this topicdev.ko instead of the installed module"),
			{},
		},
	.examples =
		(const struct command_example[]){
			{ "Check the installation", "topicctl doctor" },
			{ "Find out why a subscriber receives nothing",
			  "topicctl doctor camera/front" },
			{},
		},
	.run = run_doctor,
};
