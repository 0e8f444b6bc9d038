// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <search.h>
#include <unistd.h>

#include "directory.h"
#include "metadata.h"
#include "util/text.h"

#define ZSTD_EXTENSION ".zstd"

struct listing {
	char *prefix; /* the directory, with a trailing slash */
	struct buffer *files;
	struct bag_metadata metadata;
	void *keys; /* a tsearch() tree of the strings that format_key() returns */
};

static bool has_file(const struct listing *listing, const char *name, const char *extension)
{
	char *path = text_format("%s%s%s", listing->prefix, name, extension);
	bool exists = !access(path, F_OK);

	free(path);
	return exists;
}

static const char *get_base_name(const char *path)
{
	const char *name = path + strlen(path);

	/* A bag that was recorded on Windows has backslashes. */
	while (name > path && name[-1] != '/' && name[-1] != '\\')
		name--;
	return name;
}

/* Playing a compressed bag with rosbag2 leaves NAME beside NAME.zstd. They share one key. */
static char *format_key(const char *name)
{
	size_t length = strlen(name);

	if (!fnmatch("*" ZSTD_EXTENSION, name, 0))
		length -= strlen(ZSTD_EXTENSION);
	return check_alloc(strndup(name, length));
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Returns false if the key of @name was already present. */
static bool insert_key(struct listing *listing, const char *name)
{
	char *key = format_key(name);

	if (*(char **)check_alloc(tsearch(key, &listing->keys, compare_keys)) == key)
		return true;
	free(key);
	return false;
}

static void add_file(struct listing *listing, const char *name, const char *extension)
{
	*buffer_append(listing->files, struct bag_file) =
		(struct bag_file){ text_format("%s%s%s", listing->prefix, name, extension),
				   listing->metadata.has_compressed_messages };
}

/*
 * Before version 4 a path begins with the bag's own name, and some writers store absolute paths.
 * The base name suits both, and never leaves the directory.
 */
static void add_listed_file(struct listing *listing, const char *name)
{
	if (*name == '/' || *name == '.' || strstr(name, "/.") || strstr(name, "//") ||
	    !has_file(listing, name, ""))
		name = get_base_name(name);
	if (!insert_key(listing, name))
		return;
	if (!has_file(listing, name, "") && has_file(listing, name, ZSTD_EXTENSION))
		add_file(listing, name, ZSTD_EXTENSION);
	else
		add_file(listing, name, "");
}

static int is_storage_file(const struct dirent *entry)
{
	return !fnmatch("*.@(mcap|db3)?(" ZSTD_EXTENSION ")", entry->d_name,
			FNM_PERIOD | FNM_EXTMATCH);
}

/* Returns NULL or an error message. */
static char *add_unlisted_files(struct listing *listing, mcap_warning_handler on_warning)
{
	/* topicctl's metadata.yaml covers one recording, but the directory may hold several. */
	bool is_included = !listing->metadata.file_names.size || listing->metadata.recording_name;
	struct dirent **entries;
	int count = scandir(listing->prefix, &entries, is_storage_file, versionsort);

	if (count < 0)
		return text_format("%s", strerror(errno));
	for (int i = 0; i < count; i++) {
		bool is_new = insert_key(listing, entries[i]->d_name);

		if (is_new && is_included) {
			add_file(listing, entries[i]->d_name, "");
		} else if (is_new) {
			char *warning =
				text_format("%s%s is not read, because %s does not list it",
					    listing->prefix, entries[i]->d_name, BAG_METADATA_NAME);

			on_warning(warning);
			free(warning);
		}
		free(entries[i]);
	}
	free(entries);
	return listing->keys ? NULL : text_format("the directory has no .mcap file or .db3 file");
}

static char *add_listed_files(struct listing *listing)
{
	char *path = text_format("%s%s", listing->prefix, BAG_METADATA_NAME);
	char *cause = bag_read_metadata(path, &listing->metadata);
	const struct buffer *names = &listing->metadata.file_names;
	char *error = NULL;

	if (cause)
		error = text_format("%s: %s; to read without it, name the .mcap or .db3 files",
				    BAG_METADATA_NAME, cause);
	if (!error && !listing->metadata.recording_name)
		for (size_t i = 0; i < buffer_count(names, char *); i++)
			add_listed_file(listing, buffer_items(names, char *)[i]);
	free(cause);
	free(path);
	return error;
}

char *bag_list_files(const char *directory, struct buffer *files, mcap_warning_handler on_warning)
{
	const char *separator = fnmatch("*/", directory, 0) ? "/" : "";
	struct listing listing = { text_format("%s%s", directory, separator), .files = files };
	char *error = has_file(&listing, BAG_METADATA_NAME, "") ? add_listed_files(&listing) : NULL;

	error = error ?: add_unlisted_files(&listing, on_warning);
	tdestroy(listing.keys, free);
	bag_metadata_free(&listing.metadata);
	free(listing.prefix);
	return error;
}
