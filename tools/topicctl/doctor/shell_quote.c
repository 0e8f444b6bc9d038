// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "shell_quote.h"
#include "util/alloc.h"

char *quote_for_shell(const char *word)
{
	bool needs_no_quotes = *word, fits_single_quotes = true;
	size_t size;
	char *quoted;
	FILE *out = check_alloc(open_memstream(&quoted, &size));

	for (const unsigned char *c = (const unsigned char *)word; *c; c++) {
		needs_no_quotes &= isalnum(*c) || strchr("/._-+:@", *c);
		fits_single_quotes &= isprint(*c) && *c != '\'';
	}
	if (needs_no_quotes || fits_single_quotes) {
		fprintf(out, needs_no_quotes ? "%s" : "'%s'", word);
	} else {
		fputs("$'", out);
		for (const unsigned char *c = (const unsigned char *)word; *c; c++)
			fprintf(out, isprint(*c) && !strchr("'\\", *c) ? "%c" : "\\x%02x", *c);
		fputc('\'', out);
	}
	fclose(out);
	return quoted;
}
