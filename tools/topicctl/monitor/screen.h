/* SPDX-License-Identifier: MIT */
/* Draws the monitor with curses. */
#ifndef TOPICCTL_MONITOR_SCREEN_H
#define TOPICCTL_MONITOR_SCREEN_H

#include "view.h"

/* Returns false if the terminal type is unknown. */
bool screen_open(void);
void screen_close(void);

/* Also clamps the selection and the scroll positions of @view to their valid ranges. */
void screen_draw(struct view *view);

/* Returns the number of lines between the header and the footer. */
int screen_get_page_height(void);

#endif
