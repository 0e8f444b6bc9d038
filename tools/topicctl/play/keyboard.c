// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "keyboard.h"

static struct termios original_settings;

/* A background process that changes the terminal settings is stopped by SIGTTOU. */
static bool is_foreground(void)
{
	return tcgetpgrp(STDIN_FILENO) == getpgrp();
}

static void restore_terminal(void)
{
	if (is_foreground())
		tcsetattr(STDIN_FILENO, TCSANOW, &original_settings);
}

static void enable_key_input(int signal_number __attribute__((unused)))
{
	struct termios settings = original_settings;

	settings.c_lflag &= ~(ICANON | ECHO);
	settings.c_cc[VMIN] = 1;
	settings.c_cc[VTIME] = 0;
	if (is_foreground())
		tcsetattr(STDIN_FILENO, TCSANOW, &settings);
}

bool keyboard_open(void)
{
	struct sigaction resume = { .sa_handler = enable_key_input, .sa_flags = SA_RESTART };

	if (!is_foreground() || tcgetattr(STDIN_FILENO, &original_settings))
		return false;
	enable_key_input(0);
	atexit(restore_terminal);
	/* The shell resets the terminal while the process is suspended. */
	sigaction(SIGCONT, &resume, NULL);
	return true;
}
