// SPDX-License-Identifier: MIT
/* Links against the installed library and its liburing dependency. Runs without the module. */
#include <linux/topic.h>
#include <stdio.h>
#include <topicdev.h>

int main(void)
{
	printf("%s\n", topicdev_qos_preset("latched")->durable ? "durable" : "volatile");
	return topicdev_reader_close(NULL);
}
