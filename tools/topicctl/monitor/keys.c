// SPDX-License-Identifier: MIT
#include <curses.h>
#include <string.h>

#include "cli/stop.h"
#include "keys.h"
#include "screen.h"

#define ASCII_ESCAPE 0x1b
#define ASCII_DELETE 0x7f
/* More lines than any list has. screen_draw() clamps the resulting position. */
#define MAX_SCROLL_DISTANCE (1 << 28)

static void refresh_rows(struct view *view)
{
	model_filter_and_sort(&view->model);
	view->selected_index = 0;
}

static bool is_enter(int key)
{
	return key == '\n' || key == KEY_ENTER;
}

static bool is_backspace(int key)
{
	return key == KEY_BACKSPACE || key == ASCII_DELETE || key == '\b';
}

static void edit_pattern(struct view *view, int key)
{
	char *pattern = view->model.pattern;
	size_t length = strlen(pattern);

	if (key == ASCII_ESCAPE) {
		length = 0;
	} else if (is_backspace(key)) {
		/* Delete all bytes of the last UTF-8 character. */
		while (length && (pattern[length - 1] & 0xc0) == 0x80)
			length--;
		if (length)
			length--;
	} else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < sizeof(view->model.pattern)) {
		pattern[length++] = (char)key;
	}
	pattern[length] = '\0';
	view->editing_pattern = key != ASCII_ESCAPE && !is_enter(key);
	refresh_rows(view);
}

static int get_scroll_distance(int key)
{
	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
		return -screen_get_page_height();
	case KEY_NPAGE:
		return screen_get_page_height();
	case KEY_HOME:
	case 'g':
		return -MAX_SCROLL_DISTANCE;
	case KEY_END:
	case 'G':
		return MAX_SCROLL_DISTANCE;
	default:
		return 0;
	}
}

static void handle_list_key(struct view *view, int key)
{
	struct model *model = &view->model;

	if (is_enter(key) || key == KEY_RIGHT) {
		if (model->visible_count)
			detail_open(&view->detail,
				    model->visible_rows[view->selected_index]->topic);
	} else if (key == '/') {
		view->editing_pattern = true;
	} else if (key == ASCII_ESCAPE) {
		edit_pattern(view, key);
	} else if (key == 's') {
		model->sort_key = (model->sort_key + 1) % SORT_KEY_COUNT;
		refresh_rows(view);
	} else if (key == 'r') {
		model->reverse = !model->reverse;
		refresh_rows(view);
	} else {
		view->selected_index += get_scroll_distance(key);
	}
}

void handle_key(struct view *view, int key)
{
	if (key == KEY_RESIZE)
		return;
	if (view->showing_help)
		view->showing_help = false;
	else if (view->editing_pattern)
		edit_pattern(view, key);
	else if (key == 'q')
		stop_request();
	else if (key == '?' || key == 'h')
		view->showing_help = true;
	else if (key == ' ')
		view->paused = !view->paused;
	else if (!view->detail.name)
		handle_list_key(view, key);
	else if (key == ASCII_ESCAPE || key == KEY_LEFT || is_backspace(key))
		detail_close(&view->detail);
	else
		view->detail.top_line += get_scroll_distance(key);
}
