/* SPDX-License-Identifier: MIT */
/* Lets a program read single key presses from the terminal on standard input. */
#ifndef TOPICCTL_KEYBOARD_H
#define TOPICCTL_KEYBOARD_H

#include <stdbool.h>

/*
 * Disables echo and line editing until the program exits. Returns false if standard input is not a
 * terminal or the process is in the background.
 */
bool keyboard_open(void);

#endif
