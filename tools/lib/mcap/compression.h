/* SPDX-License-Identifier: MIT */
/* Chunk compression. */
#ifndef MCAP_COMPRESSION_H
#define MCAP_COMPRESSION_H

#include "bytes.h"

#define MCAP_ZSTD_MAGIC "\x28\xb5\x2f\xfd"

enum mcap_compression {
	MCAP_ZSTD,
	MCAP_LZ4,
	MCAP_UNCOMPRESSED,
	MCAP_UNKNOWN_COMPRESSION
};

/* Display names, indexed by enum mcap_compression. The last entry is NULL. */
extern const char *const mcap_compression_names[];

/* These convert to and from the string that identifies a compression in a Chunk record. */
const char *mcap_get_compression_id(enum mcap_compression compression);
enum mcap_compression mcap_parse_compression_id(struct span id);

/* Reusable working memory. Zero-initialize it, and use it from one thread at a time. */
struct mcap_compression_context {
	struct ZSTD_CCtx_s *zstd_compressor;
	struct ZSTD_DCtx_s *zstd_decompressor;
};

/* Leaves @context ready for reuse. */
void mcap_compression_context_free(struct mcap_compression_context *context);

/* Returns the compressed bytes, stored in the empty @output, or @input for MCAP_UNCOMPRESSED. */
struct span mcap_compress(struct mcap_compression_context *context,
			  enum mcap_compression compression, struct span input,
			  struct buffer *output);

/* Writes exactly @size bytes to @output. Returns NULL or an error message. */
const char *mcap_decompress(struct mcap_compression_context *context,
			    enum mcap_compression compression, struct span input, void *output,
			    size_t size);

/*
 * Replaces the contents of @output with the zstd frames in @input, which need not state their size.
 * Returns NULL or a static error message, also if the result would exceed @max_size bytes.
 */
const char *mcap_decompress_frames(struct mcap_compression_context *context, struct span input,
				   size_t max_size, struct buffer *output);

#endif
