// SPDX-License-Identifier: MIT
#include <lz4frame.h>
#include <zstd.h>

#include "compression.h"

/* For a recorder, throughput matters more than the compression ratio. */
#define ZSTD_LEVEL 1

static const char size_mismatch[] = "the uncompressed size does not match the chunk header";

const char *const mcap_compression_names[] = { "zstd", "lz4", "none", NULL };

const char *mcap_get_compression_id(enum mcap_compression compression)
{
	return compression == MCAP_UNCOMPRESSED ? "" : mcap_compression_names[compression];
}

enum mcap_compression mcap_parse_compression_id(struct span id)
{
	enum mcap_compression compression = 0;

	while (compression < MCAP_UNKNOWN_COMPRESSION &&
	       !span_equals(id, mcap_get_compression_id(compression)))
		compression++;
	return compression;
}

void mcap_compression_context_free(struct mcap_compression_context *context)
{
	ZSTD_freeCCtx(context->zstd_compressor);
	ZSTD_freeDCtx(context->zstd_decompressor);
	*context = (struct mcap_compression_context){};
}

/* @output has the worst-case capacity, so both libraries can fail only to allocate memory. */
struct span mcap_compress(struct mcap_compression_context *context,
			  enum mcap_compression compression, struct span input,
			  struct buffer *output)
{
	size_t bound, size;

	if (compression == MCAP_UNCOMPRESSED)
		return input;

	if (compression == MCAP_LZ4) {
		bound = LZ4F_compressFrameBound(input.size, NULL);
		size = LZ4F_compressFrame(buffer_reserve(output, bound), bound, input.data,
					  input.size, NULL);
		return make_span(check_alloc(LZ4F_isError(size) ? NULL : output->data), size);
	}

	if (!context->zstd_compressor)
		context->zstd_compressor = check_alloc(ZSTD_createCCtx());
	bound = ZSTD_compressBound(input.size);
	size = ZSTD_compressCCtx(context->zstd_compressor, buffer_reserve(output, bound), bound,
				 input.data, input.size, ZSTD_LEVEL);
	return make_span(check_alloc(ZSTD_isError(size) ? NULL : output->data), size);
}

/*
 * Both decompressors process one frame at a time and stop when @output is full, because some
 * writers leave padding after the last frame.
 */
static const char *decompress_zstd(struct mcap_compression_context *context, struct span input,
				   uint8_t *output, size_t size)
{
	if (!context->zstd_decompressor)
		context->zstd_decompressor = check_alloc(ZSTD_createDCtx());

	while (size && input.size) {
		size_t frame_size = ZSTD_findFrameCompressedSize(input.data, input.size),
		       output_size;

		if (ZSTD_isError(frame_size))
			return ZSTD_getErrorName(frame_size);
		output_size = ZSTD_decompressDCtx(context->zstd_decompressor, output, size,
						  input.data, frame_size);
		if (ZSTD_isError(output_size))
			return ZSTD_getErrorName(output_size);
		take_bytes(&input, frame_size);
		output += output_size;
		size -= output_size;
	}
	return size ? size_mismatch : NULL;
}

const char *mcap_decompress_frames(struct mcap_compression_context *context, struct span input,
				   size_t max_size, struct buffer *output)
{
	ZSTD_inBuffer source = { input.data, input.size, 0 };
	size_t result;

	if (!context->zstd_decompressor)
		context->zstd_decompressor = check_alloc(ZSTD_createDCtx());
	ZSTD_DCtx_reset(context->zstd_decompressor, ZSTD_reset_session_only);
	output->size = 0;
	do {
		ZSTD_outBuffer target = { .dst = buffer_reserve(output, ZSTD_BLOCKSIZE_MAX) };

		target.size = MIN(output->capacity, max_size + 1) - output->size;
		result = ZSTD_decompressStream(context->zstd_decompressor, &target, &source);
		if (ZSTD_isError(result))
			return ZSTD_getErrorName(result);
		output->size += target.pos;
		if (output->size > max_size)
			return "the decompressed size exceeds the limit";
		if (result && source.pos == source.size && target.pos < target.size)
			return "the zstd frame is truncated";
	} while (result || source.pos < source.size);
	return NULL;
}

static const char *decompress_lz4(struct span input, uint8_t *output, size_t size)
{
	LZ4F_dctx *context = NULL;
	size_t result = 0;

	LZ4F_createDecompressionContext(&context, LZ4F_VERSION);
	check_alloc(context);
	while (size && input.size && !LZ4F_isError(result)) {
		size_t output_size = size, input_size = input.size;

		result = LZ4F_decompress(context, output, &output_size, input.data, &input_size,
					 NULL);
		take_bytes(&input, input_size);
		output += output_size;
		size -= output_size;
	}
	LZ4F_freeDecompressionContext(context);
	if (LZ4F_isError(result))
		return LZ4F_getErrorName(result);
	return size ? size_mismatch : NULL;
}

const char *mcap_decompress(struct mcap_compression_context *context,
			    enum mcap_compression compression, struct span input, void *output,
			    size_t size)
{
	switch (compression) {
	case MCAP_ZSTD:
		return decompress_zstd(context, input, output, size);
	case MCAP_LZ4:
		return decompress_lz4(input, output, size);
	case MCAP_UNCOMPRESSED:
		if (input.size < size)
			return size_mismatch;
		memcpy(output, input.data, size);
		return NULL;
	default:
		return "the compression is not zstd, lz4 or none";
	}
}
