/* SPDX-License-Identifier: MIT */
/* The state of the interactive monitor, which keys.c changes and screen.c draws. */
#ifndef TOPICCTL_MONITOR_VIEW_H
#define TOPICCTL_MONITOR_VIEW_H

#include "detail.h"
#include "model.h"

struct view {
	struct model model;
	struct detail detail;
	int selected_index; /* both are indices into model.visible_rows */
	int top_index;
	bool editing_pattern;
	bool paused;
	bool showing_help;
};

#endif
