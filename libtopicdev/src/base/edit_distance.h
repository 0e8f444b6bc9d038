/* SPDX-License-Identifier: MIT */
/* Detecting misspelled names. */
#ifndef TOPICDEV_SRC_BASE_EDIT_DISTANCE_H
#define TOPICDEV_SRC_BASE_EDIT_DISTANCE_H

#include <ctype.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/*
 * Returns the case-insensitive Levenshtein distance, or INT_MAX if that is too large for
 * @requested to be a misspelling of @name.
 */
static inline int td_compute_misspelling_distance(const char *requested, const char *name)
{
	int row[NAME_MAX + 1], length = (int)strlen(name);
	int max_edits = strlen(requested) < 5 ? 1 : 2;

	if (length > NAME_MAX || abs((int)strlen(requested) - length) > max_edits)
		return INT_MAX;
	for (int j = 0; j <= length; j++)
		row[j] = j;
	for (const char *c = requested; *c; c++) {
		int diagonal = row[0]++;

		for (int j = 1; j <= length; j++) {
			bool differs =
				tolower((unsigned char)*c) != tolower((unsigned char)name[j - 1]);
			int best = MIN(diagonal + differs, MIN(row[j], row[j - 1]) + 1);

			diagonal = row[j];
			row[j] = best;
		}
	}
	return row[length] <= max_edits ? row[length] : INT_MAX;
}

#endif
