/* SPDX-License-Identifier: MIT */
/* Test messages that have a number at both ends, so that a torn message is detected. */
#ifndef NUMBERED_MESSAGE_H
#define NUMBERED_MESSAGE_H

#include <string.h>

#include <topicdev.h>

/* @size must be 4, or at least 8. */
static inline void write_message_number(void *payload, size_t size, uint32_t number)
{
	memcpy(payload, &number, sizeof(number));
	memcpy((char *)payload + size - sizeof(number), &number, sizeof(number));
}

/* Returns -1 if the two numbers differ. */
static inline int64_t get_message_number(const struct topicdev_message *message)
{
	uint32_t first, last;

	memcpy(&first, message->data, sizeof(first));
	memcpy(&last, (const char *)message->data + message->size - sizeof(last), sizeof(last));
	return first == last ? (int64_t)first : -1;
}

#endif
