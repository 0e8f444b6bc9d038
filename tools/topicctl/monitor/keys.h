/* SPDX-License-Identifier: MIT */
#ifndef TOPICCTL_MONITOR_KEYS_H
#define TOPICCTL_MONITOR_KEYS_H

#include "view.h"

/* Applies @key, a result of getch(), to @view. */
void handle_key(struct view *view, int key);

#endif
