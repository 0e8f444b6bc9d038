// SPDX-License-Identifier: MIT
/* The input is what a user gives to "topicctl pub". Whatever is accepted must decode again. */
#include "codec/codec.h"
#include "fuzzer.h"

static const char definition[] =
	"builtin_interfaces/Time t\nstring s\nbool b\nfloat32 x\nint8[] n\n";

static void check_input(const char *encoding, const uint8_t *data, size_t size)
{
	struct topicdev_type type = { .name = "demo/msg/T0",
				      .encoding = encoding,
				      .schema = definition,
				      .schema_size = sizeof(definition) - 1 };
	struct buffer json = {};
	struct codec *codec;
	size_t payload_size;
	void *payload;
	int err = codec_open(&type, &codec);

	assert(!err);
	if (!codec_encode_input(codec, (const char *)data, size, &payload, &payload_size)) {
		err = codec_decode(codec, payload, payload_size, NULL, &json);
		assert(!err);
	}
	buffer_free(&json);
	free(payload);
	codec_close(codec);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_input(TOPICDEV_ENCODING_CDR, data, size);
	check_input(TOPICDEV_ENCODING_JSON, data, size);
	return 0;
}
