// SPDX-License-Identifier: MIT
#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include "cli/command.h"
#include "listing/endpoint_list.h"
#include "screen.h"
#include "util/alloc.h"
#include "util/text.h"
#include "util/units.h"

#define HEADER_LINES 2
#define FOOTER_LINES 1
#define MIN_NAME_WIDTH 18
#define BAR_WIDTH 5
#define TAB_WIDTH 8
#define QUEUE_WARNING_FILL 0.5

enum color_pair {
	PAIR_DEFAULT,
	PAIR_RED,
	PAIR_YELLOW,
	PAIR_GREEN,
	PAIR_CYAN,
};

enum column {
	COLUMN_NAME,
	COLUMN_TYPE,
	COLUMN_PUBS,
	COLUMN_SUBS,
	COLUMN_RATE,
	COLUMN_TREND,
	COLUMN_BANDWIDTH,
	COLUMN_QUEUE,
	COLUMN_LAG,
	COLUMN_LOST,
	COLUMN_COUNT,
};

static const struct {
	const char *heading;
	int width;
	bool align_right;
	int sort_key;
} column_layouts[COLUMN_COUNT] = {
	[COLUMN_NAME] = { "TOPIC", MIN_NAME_WIDTH, false, SORT_NAME },
	[COLUMN_TYPE] = { "TYPE", 16, false, SORT_KEY_COUNT },
	[COLUMN_PUBS] = { "PUB", 3, true, SORT_KEY_COUNT },
	[COLUMN_SUBS] = { "SUB", 4, true, SORT_KEY_COUNT },
	[COLUMN_RATE] = { "HZ", 6, true, SORT_RATE },
	[COLUMN_TREND] = { "TREND", 8, false, SORT_KEY_COUNT },
	[COLUMN_BANDWIDTH] = { "BANDWIDTH", 10, true, SORT_BANDWIDTH },
	[COLUMN_QUEUE] = { "QUEUE", BAR_WIDTH + 5, false, SORT_QUEUE },
	[COLUMN_LAG] = { "LAG", 7, true, SORT_LAG },
	[COLUMN_LOST] = { "LOST", 5, true, SORT_LOST },
};

/* The columns to hide on a narrow terminal, in the order in which they are hidden. */
static const enum column optional_columns[] = { COLUMN_TYPE, COLUMN_BANDWIDTH, COLUMN_TREND,
						COLUMN_PUBS, COLUMN_SUBS,      COLUMN_QUEUE,
						COLUMN_LAG };

static const struct glyphs {
	const char *levels[9];
	const char *full, *empty, *ellipsis;
} unicode_glyphs = { { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }, "■", "·", "…" },
  ascii_glyphs = { { " ", "_", ".", ",", "-", "=", "+", "*", "#" }, "#", ".", "~" };

static const char help_text[] =
	"Up, Down, j, k      move; also PgUp, PgDn, Home and End\n"
	"Enter, Right        show the topic's endpoints and latest message\n"
	"Esc, Left           go back, or clear the filter\n"
	"/                   filter by part of the name or the type\n"
	"s, r                sort by the next column; reverse the order\n"
	"Space               pause\n"
	"q                   quit\n"
	"\n"
	"SUB     subscribers; after a plus sign, watchers such as echo\n"
	"TREND   the recent rates, scaled from zero to their maximum\n"
	"QUEUE   the fullest queue, by messages or by bytes\n"
	"LAG     the age of the oldest queued message\n"
	"LOST    messages that the attached subscribers have lost;\n"
	"        a topic is red and marked with ! while this number increases\n"
	"\n"
	"For a service, PUB and SUB count servers and clients, and QUEUE and LAG\n"
	"refer to the calls that no server has taken.\n";

static const struct glyphs *glyphs;
static SCREEN *screen;

bool screen_open(void)
{
	static const short colors[] = { [PAIR_RED] = COLOR_RED,
					[PAIR_YELLOW] = COLOR_YELLOW,
					[PAIR_GREEN] = COLOR_GREEN,
					[PAIR_CYAN] = COLOR_CYAN };

	setlocale(LC_CTYPE, "");
	glyphs = strcmp(nl_langinfo(CODESET), "UTF-8") != 0 ? &ascii_glyphs : &unicode_glyphs;
	screen = newterm(NULL, stdout, stdin);
	if (!screen)
		return false;
	cbreak();
	noecho();
	keypad(stdscr, TRUE);
	set_escdelay(50);
	curs_set(0);
	start_color();
	use_default_colors();
	for (int color_pair = PAIR_RED; color_pair <= PAIR_CYAN; color_pair++)
		init_pair((short)color_pair, colors[color_pair], -1);
	return true;
}

void screen_close(void)
{
	endwin();
	delscreen(screen);
}

int screen_get_page_height(void)
{
	return MAX(LINES - HEADER_LINES - FOOTER_LINES, 1);
}

/*
 * Draws at most @width columns of the already escaped @text at the cursor, and returns the number
 * of bytes drawn. A character that the terminal's character set lacks is drawn as '?'.
 */
static size_t draw_clipped(const char *text, size_t size, int width)
{
	size_t offset = 0;

	for (int used_width = 0; offset < size;) {
		mbstate_t state = {};
		wchar_t character;
		size_t length = mbrtowc(&character, text + offset, size - offset, &state);
		int columns;

		if (length > size - offset) {
			character = '?';
			length = 1;
		}
		if (wcwidth(character) < 0 && character != '\t')
			character = '?';
		columns = character == '\t' ? TAB_WIDTH - getcurx(stdscr) % TAB_WIDTH :
					      wcwidth(character);
		used_width += columns;
		if (used_width > width)
			break;
		addnwstr(&character, 1);
		offset += length;
	}
	return offset;
}

static void draw_text(int y, int x, int width, attr_t attributes, const char *text)
{
	char *escaped;

	width = MIN(width, COLS - x);
	if (width <= 0 || x < 0 || move(y, x) == ERR)
		return;
	escaped = text_escape(text, strlen(text), TEXT_ONE_LINE);
	attrset(attributes);
	if (draw_clipped(escaped, strlen(escaped), width) < strlen(escaped)) {
		/* An ellipsis over half of a wide character would shift the rest of the line. */
		mvhline(y, x, ' ' | attributes, width);
		draw_clipped(escaped, strlen(escaped), width - 1);
		mvaddstr(y, x + width - 1, glyphs->ellipsis);
	}
	free(escaped);
}

static void fill_line(int y, attr_t attributes)
{
	attrset(A_NORMAL);
	mvhline(y, 0, ' ' | attributes, COLS);
}

static void draw_cell(int y, int x, const int *widths, enum column column, attr_t attributes,
		      const char *text)
{
	int indent = column_layouts[column].align_right ?
			     MAX(widths[column] - text_get_width(text), 0) :
			     0;

	draw_text(y, x + indent, widths[column] - indent, attributes, text);
}

/* Grows *@width towards @desired_width by at most @spare columns. Returns the columns left. */
static int grow_column(int *width, int desired_width, int spare)
{
	int increase = MAX(MIN(desired_width - *width, spare), 0);

	*width += increase;
	return spare - increase;
}

static const char *get_type_prefix(const struct topicdev_topic *topic)
{
	return topic->service ? "service " : "";
}

/* A width of 0 hides the column. The first screen column is reserved for the loss marker. */
static void choose_widths(const struct model *model, int *widths)
{
	int spare = COLS, longest_name = 0;
	int longest_type = (int)strlen(column_layouts[COLUMN_TYPE].heading);

	for (int i = 0; i < COLUMN_COUNT; i++) {
		widths[i] = column_layouts[i].width;
		spare -= widths[i] + 1;
	}
	for (size_t i = 0; spare < 0 && i < ARRAY_SIZE(optional_columns); i++) {
		spare += widths[optional_columns[i]] + 1;
		widths[optional_columns[i]] = 0;
	}
	for_each_topic(topic, &model->list) {
		longest_name = MAX(longest_name, (int)(strlen(topic->name) + 1));
		if (model->filter.all_domains)
			longest_name = MAX(longest_name,
					   (int)(strlen(topic->domain) + strlen(topic->name) + 2));
		longest_type = MAX(longest_type, (int)(strlen(get_type_prefix(topic)) +
						       strlen(topic->type.name)));
	}
	/* Long names get the columns that short types leave unused. */
	if (widths[COLUMN_TYPE] > longest_type) {
		spare += widths[COLUMN_TYPE] - longest_type;
		widths[COLUMN_TYPE] = longest_type;
	}
	spare = grow_column(&widths[COLUMN_NAME], longest_name, spare);
	if (widths[COLUMN_TYPE])
		spare = grow_column(&widths[COLUMN_TYPE],
				    MAX(longest_type, column_layouts[COLUMN_TYPE].width), spare);
	if (widths[COLUMN_TREND])
		spare = grow_column(&widths[COLUMN_TREND], TREND_LENGTH, spare);
	widths[COLUMN_NAME] = MAX(widths[COLUMN_NAME] + spare, 1);
}

static char *format_trend(const struct row *row, int width)
{
	const float *rates = row->trend + TREND_LENGTH - width;
	char text[TREND_LENGTH * MB_LEN_MAX] = "", *out = text;
	float max_rate = 0;

	for (int i = 0; i < width; i++)
		max_rate = fmaxf(max_rate, rates[i]);
	/* The full block is not used, so that the graphs of adjacent rows do not touch. */
	for (int i = 0; i < width; i++)
		out = stpcpy(out,
			     glyphs->levels[rates[i] ? 1 + lroundf(6 * rates[i] / max_rate) : 0]);
	return check_alloc(strdup(text));
}

static char *format_queue(const struct row *row)
{
	char bar[BAR_WIDTH * MB_LEN_MAX], *out = bar;

	if (row->topic->service && (row->queued_call_count || !row->topic->waiting))
		return text_format("%s call%s", format_count((double)row->queued_call_count).text,
				   get_plural_suffix(row->queued_call_count));
	if (row->topic->waiting && !row->queue_fill)
		return text_format("%u %s", row->topic->waiting,
				   row->topic->id ? "refused" : "waiting");
	if (!row->topic->subscribers && !row->topic->passive)
		return check_alloc(strdup(""));
	for (int i = 0; i < BAR_WIDTH; i++)
		out = stpcpy(out, i < lround(row->queue_fill * BAR_WIDTH) ? glyphs->full :
									    glyphs->empty);
	return text_format("%s %3.0f%%", bar, floor(row->queue_fill * 100));
}

/* Whole hours keep a long lag within the column. */
static char *format_lag(int64_t lag_ns)
{
	if (lag_ns >= 3599 * NS_PER_SECOND)
		return text_format("%.0f h", (double)lag_ns / (3600 * NS_PER_SECOND));
	return text_format("%s", lag_ns ? format_duration((double)lag_ns).text : "-");
}

static char *format_cell(const struct model *model, const struct row *row, enum column column,
			 int width)
{
	const struct topicdev_topic *topic = row->topic;

	switch (column) {
	case COLUMN_NAME:
		if (model->filter.all_domains && *topic->domain)
			return text_format("%s:%s", topic->domain, topic->name);
		return text_format("%s", topic->name);
	case COLUMN_TYPE:
		return text_format("%s%s", get_type_prefix(topic), topic->type.name);
	case COLUMN_PUBS:
		return text_format("%u", topic->publishers);
	case COLUMN_SUBS:
		return text_format(topic->passive ? "%u+%u" : "%u", topic->subscribers,
				   topic->passive);
	case COLUMN_RATE:
		return text_format("%s", row->rate.hz ? format_count(row->rate.hz).text : "-");
	case COLUMN_TREND:
		return format_trend(row, width);
	case COLUMN_BANDWIDTH:
		return text_format(row->rate.hz ? "%s/s" : "-",
				   format_size(row->rate.bytes_per_second).text);
	case COLUMN_QUEUE:
		return format_queue(row);
	case COLUMN_LAG:
		return format_lag(row->lag_ns);
	default:
		return text_format("%s", format_count((double)row->lost_count).text);
	}
}

static attr_t get_cell_attributes(const struct row *row, enum column column, bool has_recent_loss)
{
	if (has_recent_loss &&
	    (column == COLUMN_NAME || column == COLUMN_QUEUE || column == COLUMN_LOST))
		return COLOR_PAIR(PAIR_RED) | A_BOLD;
	if (column == COLUMN_LOST && row->lost_count)
		return COLOR_PAIR(PAIR_RED);
	if (column == COLUMN_QUEUE)
		return COLOR_PAIR(row->queue_fill >= QUEUE_WARNING_FILL || row->topic->waiting ?
					  PAIR_YELLOW :
					  PAIR_GREEN);
	if (column == COLUMN_LAG && row->lag_ns >= LAG_THRESHOLD_NS)
		return COLOR_PAIR(PAIR_YELLOW);
	if (column == COLUMN_PUBS && !row->topic->publishers)
		return COLOR_PAIR(PAIR_YELLOW);
	return COLOR_PAIR(column == COLUMN_TREND ? PAIR_CYAN : PAIR_DEFAULT);
}

static void draw_row(const struct model *model, const struct row *row, int y, const int *widths,
		     bool selected)
{
	bool has_recent_loss = row_has_recent_loss(model, row);
	attr_t selection = A_REVERSE | COLOR_PAIR(has_recent_loss ? PAIR_RED : PAIR_DEFAULT);

	if (selected)
		fill_line(y, selection);
	if (has_recent_loss)
		draw_text(y, 0, 1, selected ? selection : COLOR_PAIR(PAIR_RED) | A_BOLD, "!");
	for (int column = 0, x = 1; column < COLUMN_COUNT; column++) {
		char *text;

		if (!widths[column])
			continue;
		text = format_cell(model, row, column, widths[column]);
		draw_cell(y, x, widths, column,
			  selected ? selection : get_cell_attributes(row, column, has_recent_loss),
			  text);
		free(text);
		x += widths[column] + 1;
	}
}

static void draw_list(struct view *view)
{
	const struct model *model = &view->model;
	int widths[COLUMN_COUNT], page_height = screen_get_page_height();

	choose_widths(model, widths);
	fill_line(1, COLOR_PAIR(PAIR_CYAN) | A_REVERSE);
	for (int column = 0, x = 1; column < COLUMN_COUNT; column++) {
		enum color_pair color_pair =
			column_layouts[column].sort_key == model->sort_key ? PAIR_GREEN : PAIR_CYAN;

		if (!widths[column])
			continue;
		draw_cell(1, x, widths, column, COLOR_PAIR(color_pair) | A_REVERSE,
			  column_layouts[column].heading);
		x += widths[column] + 1;
	}

	view->selected_index = MAX(MIN(view->selected_index, model->visible_count - 1), 0);
	view->top_index = MAX(MIN(view->top_index, model->visible_count - page_height), 0);
	view->top_index = MAX(MIN(view->top_index, view->selected_index),
			      view->selected_index - page_height + 1);
	for (int i = view->top_index; i < MIN(view->top_index + page_height, model->visible_count);
	     i++)
		draw_row(model, model->visible_rows[i], HEADER_LINES + i - view->top_index, widths,
			 i == view->selected_index);
	if (!model->visible_count)
		draw_text(HEADER_LINES, 1, COLS, A_NORMAL,
			  model->list.count ? "No topic matches the filter" : "No topics yet");
}

/* Draws escaped @text from line @top_line on, and wraps long lines. Returns @top_line, clamped. */
static int draw_page(const char *text, int top_line)
{
	int line_count = 0, y = HEADER_LINES;

	for (const char *c = text; *c; c++)
		line_count += *c == '\n' || !c[1];
	top_line = MAX(MIN(top_line, line_count - 1), 0);
	for (int i = 0; i < top_line; i++)
		text = strchr(text, '\n') + 1;

	attrset(A_NORMAL);
	while (*text && y < LINES - FOOTER_LINES) {
		move(y++, 0);
		text += draw_clipped(text, strcspn(text, "\n"), COLS);
		text += *text == '\n';
	}
	return top_line;
}

static void draw_summary(const struct view *view)
{
	const struct model *model = &view->model;
	const char *domain = model->filter.all_domains ? "all" : model->filter.domain;
	struct topic_rate total = {};
	uint64_t lost_count = 0;
	char *text;

	for (int i = 0; i < model->list.count; i++) {
		total.hz += model->rows[i].rate.hz;
		total.bytes_per_second += model->rows[i].rate.bytes_per_second;
		lost_count += model->rows[i].lost_count;
	}
	text = text_format("%s%d topic%s   %s messages/s   %s/s   %s lost%s%s",
			   view->paused ? "PAUSED   " : "", model->list.count,
			   get_plural_suffix(model->list.count), format_count(total.hz).text,
			   format_size(total.bytes_per_second).text,
			   format_count((double)lost_count).text, *domain ? "   domain: " : "",
			   domain);
	draw_text(0, 1, COLS, A_BOLD, text);
	free(text);
}

static void draw_title(const char *title)
{
	fill_line(1, COLOR_PAIR(PAIR_CYAN) | A_REVERSE);
	draw_text(1, 0, COLS, COLOR_PAIR(PAIR_CYAN) | A_REVERSE, title);
}

static char *format_footer(const struct view *view)
{
	const struct model *model = &view->model;

	if (view->showing_help)
		return text_format("Press any key");
	if (view->detail.name)
		return text_format("q quit  Esc back  Up/Down scroll  Space pause  ? help");
	if (view->editing_pattern)
		return text_format("Filter: %s_", model->pattern);
	return text_format("q quit  Enter open  / filter%s%s  s sort: %s%s  Space pause  ? help",
			   *model->pattern ? ": " : "", model->pattern,
			   sort_key_names[model->sort_key], model->reverse ? ", reversed" : "");
}

void screen_draw(struct view *view)
{
	char *footer = format_footer(view);

	erase();
	draw_summary(view);
	if (view->showing_help) {
		draw_title("Keys and columns");
		draw_page(help_text, 0);
	} else if (view->detail.name) {
		draw_title(view->detail.name);
		view->detail.top_line = draw_page(view->detail.page_text, view->detail.top_line);
	} else {
		draw_list(view);
	}
	if (screen_get_page_height() + HEADER_LINES < LINES)
		draw_text(LINES - 1, 1, COLS - 2, COLOR_PAIR(PAIR_CYAN), footer);
	refresh();
	free(footer);
}
