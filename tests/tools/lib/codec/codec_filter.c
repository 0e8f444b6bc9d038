// SPDX-License-Identifier: MIT
/*
 * Runs the codec on standard input. Each input line is "d HEX" to decode, "e TEXT" to encode or
 * "y TEXT" to encode JSON or YAML, and produces one output line: the result, or "! ERROR".
 */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "codec/codec.h"
#include "util/text.h"

void exit_out_of_memory(void)
{
	errx(2, "out of memory");
}

static int decode_line(struct codec *codec, const char *hex, const struct codec_limits *limits)
{
	size_t size = strlen(hex) / 2;
	unsigned char *payload = check_alloc(malloc(size ?: 1));
	struct buffer json = {};
	int ret;

	for (size_t i = 0; i < size; i++)
		payload[i] = strtoul((char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16);
	ret = codec_decode(codec, payload, size, limits, &json);
	if (!ret)
		printf("%.*s\n", (int)json.size, json.data);
	buffer_free(&json);
	free(payload);
	return ret;
}

static int encode_line(struct codec *codec, const char *text, bool accepts_yaml)
{
	void *payload;
	size_t size;
	int ret = (accepts_yaml ? codec_encode_input : codec_encode)(codec, text, strlen(text),
								     &payload, &size);

	if (ret)
		return ret;
	for (size_t i = 0; i < size; i++)
		printf("%02x", ((unsigned char *)payload)[i]);
	putchar('\n');
	free(payload);
	return 0;
}

static void print_codec_error(void)
{
	char *message = text_escape(codec_error(), strlen(codec_error()), TEXT_ONE_LINE);

	printf("! %s\n", message);
	free(message);
}

int main(int argc, char **argv)
{
	static char schema[1 << 21];
	struct topicdev_type type = { .schema = schema };
	struct codec_limits limits;
	struct codec *codec;
	size_t capacity = 0;
	char *line = NULL;
	FILE *file;

	if (argc != 6)
		errx(2, "expected ENCODING NAME SCHEMA_FILE MAX_ITEMS MAX_STRING_SIZE");
	file = fopen(argv[3], "re");
	if (!file)
		err(2, "cannot open %s", argv[3]);
	type.encoding = argv[1];
	type.name = argv[2];
	type.schema_size = fread(schema, 1, sizeof(schema), file);
	fclose(file);
	limits = (struct codec_limits){ strtoul(argv[4], NULL, 10), strtoul(argv[5], NULL, 10) };
	if (codec_open(&type, &codec))
		errx(1, "%s", codec_error());

	while (getline(&line, &capacity, stdin) > 2) {
		line[strcspn(line, "\n")] = '\0';
		if (*line == 'd' ? decode_line(codec, line + 2, &limits) :
				   encode_line(codec, line + 2, *line == 'y'))
			print_codec_error();
	}
	free(line);
	codec_close(codec);
	return 0;
}
