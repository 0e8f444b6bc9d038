// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "units.h"

/* About 146 years: a duration can be added to a clock reading without overflow. */
#define MAX_DURATION_NS 0x1p62L

struct unit {
	const char *name;
	long double factor;
};

static const struct unit size_units[] = {
	{ "", 1 },	   { "B", 1 },	      { "kB", 1e3 },	 { "MB", 1e6 },	    { "GB", 1e9 },
	{ "TB", 1e12 },	   { "K", 0x1p10 },   { "M", 0x1p20 },	 { "G", 0x1p30 },   { "T", 0x1p40 },
	{ "KiB", 0x1p10 }, { "MiB", 0x1p20 }, { "GiB", 0x1p30 }, { "TiB", 0x1p40 }, {},
};

static const struct unit duration_units[] = {
	{ "", 1e9 },   { "ns", 1 },	{ "us", 1e3 },	 { "ms", 1e6 },	   { "s", 1e9 },
	{ "m", 60e9 }, { "min", 60e9 }, { "h", 3600e9 }, { "d", 86400e9 }, {},
};

static const struct unit frequency_units[] = { { "", 1 }, { "Hz", 1 }, { "kHz", 1e3 }, {} };

/* Parses a decimal number at *@text, and advances *@text past it. */
static bool consume_number(const char **text, long double *value)
{
	char *end;

	if (!isdigit((unsigned char)**text) && **text != '.')
		return false;
	*value = strtold(*text, &end);
	if (end == *text || !isfinite((double)*value) || tolower((unsigned char)(*text)[1]) == 'x')
		return false;
	*text = end;
	return true;
}

/* Parses a number and one of @units, and advances *@text. Returns the unit, or NULL. */
static const struct unit *consume_quantity(const char **text, const struct unit *units,
					   long double *value)
{
	size_t length = 0;

	if (!consume_number(text, value))
		return NULL;
	*text += strspn(*text, " ");
	while (isalpha((unsigned char)(*text)[length]))
		length++;
	for (; units->name; units++) {
		if (strlen(units->name) == length && !strncasecmp(units->name, *text, length)) {
			*text += length;
			*value *= units->factor;
			return units;
		}
	}
	return NULL;
}

bool parse_count(const char *text, uint64_t *count)
{
	char *end;

	errno = 0;
	*count = strtoull(text, &end, 10);
	return isdigit((unsigned char)*text) && !*end && !errno;
}

bool parse_number(const char *text, double *number)
{
	long double value;

	if (!consume_number(&text, &value) || *text)
		return false;
	*number = (double)value;
	return true;
}

bool parse_frequency(const char *text, double *hz)
{
	long double value;

	if (!consume_quantity(&text, frequency_units, &value) || *text)
		return false;
	*hz = (double)value;
	return isfinite(*hz);
}

bool parse_size(const char *text, uint64_t *bytes)
{
	long double value;
	const struct unit *unit = consume_quantity(&text, size_units, &value);

	if (!unit || *text || value >= 0x1p63L || (unit->factor == 1 && value != floorl(value)))
		return false;
	*bytes = llroundl(value);
	return true;
}

bool parse_duration(const char *text, int64_t *nanoseconds)
{
	long double total = 0, part;
	int part_count = 0;

	do {
		const struct unit *unit = consume_quantity(&text, duration_units, &part);

		/* A number without a unit is ambiguous in a compound duration such as "1h30". */
		if (!unit || (!unit->name[0] && (part_count || *text)))
			return false;
		total += part;
		part_count++;
	} while (*text);

	if (total >= MAX_DURATION_NS)
		return false;
	*nanoseconds = llroundl(total);
	return true;
}

static struct short_text format_three_digits(double value, bool is_integer, const char *unit)
{
	int decimals = is_integer || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, value, unit);
	return out;
}

struct short_text format_count(double count)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T" };
	struct short_text out;
	int i = 0;

	for (double limit = 9999.5; i < 4 && count >= limit; i++) {
		count /= 1000;
		limit = 999.5;
	}
	snprintf(out.text, sizeof(out.text), "%.*g%s", count >= 999.5 ? 4 : 3, count, prefixes[i]);
	return out;
}

struct short_text format_size(double bytes)
{
	static const char *const names[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	int i;

	for (i = 0; i < 4 && bytes >= 1023.5; i++)
		bytes /= 1024;
	return format_three_digits(bytes, !i, names[i]);
}

struct short_text format_duration(double nanoseconds)
{
	static const char *const names[] = { "ns", "us", "ms", "s" };
	long long seconds = llround(fabs(nanoseconds) / 1e9);
	const char *sign = nanoseconds < 0 ? "-" : "";
	struct short_text out;
	int i;

	if (seconds >= 3600) {
		snprintf(out.text, sizeof(out.text), "%s%lldh%02lldm%02llds", sign, seconds / 3600,
			 seconds / 60 % 60, seconds % 60);
		return out;
	}
	if (seconds >= 60) {
		snprintf(out.text, sizeof(out.text), "%s%lldm%02llds", sign, seconds / 60,
			 seconds % 60);
		return out;
	}
	for (i = 0; i < 3 && fabs(nanoseconds) >= 999.5; i++)
		nanoseconds /= 1000;
	return format_three_digits(nanoseconds, !i, names[i]);
}

struct short_text format_time(uint64_t unix_ns)
{
	time_t seconds = (time_t)(unix_ns / NS_PER_SECOND);
	char date[24], zone[8];
	struct short_text out;
	struct tm local;

	localtime_r(&seconds, &local);
	strftime(date, sizeof(date), "%F %T", &local);
	strftime(zone, sizeof(zone), "%z", &local);
	snprintf(out.text, sizeof(out.text), "%s.%03d %s", date,
		 (int)(unix_ns % NS_PER_SECOND / NS_PER_MS), zone);
	return out;
}

const char *get_plural_suffix(uint64_t count)
{
	return count == 1 ? "" : "s";
}
