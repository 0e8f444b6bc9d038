/* SPDX-License-Identifier: MIT */
/**
 * DOC: ROS 2 message definitions and their plain structs
 *
 * A schema, the opaque struct topicdev_schema, is a parsed .msg definition together with every type
 * that it uses. These functions parse a schema, describe its fields, and convert between its plain
 * struct and CDR. They do not use the kernel module. A schema is immutable, so threads may share
 * it. It owns every definition, field and string that these functions return.
 *
 * The plain struct of a type has the fields in their declared order. Each number is aligned to its
 * own size on every architecture. "string<=N" is a NUL-terminated char[N + 1], and "T[<=N]" is
 * struct { uint32_t count; T items[N]; }. A type without fields occupies one byte. A type that
 * contains an unbounded string, an unbounded sequence or a wstring has no plain struct.
 */
#ifndef TOPICDEV_SCHEMA_H
#define TOPICDEV_SCHEMA_H

#include <topicdev/type.h>

/**
 * define TOPICDEV_SCHEMA_MAX_TEXT - maximum size in bytes of a schema's text, with all its types
 */
#define TOPICDEV_SCHEMA_MAX_TEXT (1 << 20)

/**
 * define TOPICDEV_SCHEMA_MAX_TYPES - maximum number of types in a schema
 */
#define TOPICDEV_SCHEMA_MAX_TYPES 1024

/**
 * define TOPICDEV_SCHEMA_MAX_MEMBERS - maximum total number of fields and constants in a schema
 */
#define TOPICDEV_SCHEMA_MAX_MEMBERS 16384

/**
 * define TOPICDEV_SCHEMA_MAX_DEPTH - maximum nesting depth of types, including the root
 */
#define TOPICDEV_SCHEMA_MAX_DEPTH 32

/**
 * define TOPICDEV_SCHEMA_MAX_SIZE - maximum size in bytes of a plain struct
 *
 * The limit also applies to the smallest CDR message of a type.
 */
#define TOPICDEV_SCHEMA_MAX_SIZE (256 << 20)

/**
 * define TOPICDEV_SCHEMA_DEFAULT_PACKAGE - package of a type whose name has none
 */
#define TOPICDEV_SCHEMA_DEFAULT_PACKAGE "local"

/**
 * enum topicdev_kind - type of a constant, or of each item of a field
 * @TOPICDEV_KIND_BOOL: "bool", one byte.
 * @TOPICDEV_KIND_INT8: "int8".
 * @TOPICDEV_KIND_UINT8: "uint8", "byte" or "char".
 * @TOPICDEV_KIND_INT16: "int16".
 * @TOPICDEV_KIND_UINT16: "uint16".
 * @TOPICDEV_KIND_INT32: "int32".
 * @TOPICDEV_KIND_UINT32: "uint32".
 * @TOPICDEV_KIND_INT64: "int64".
 * @TOPICDEV_KIND_UINT64: "uint64".
 * @TOPICDEV_KIND_FLOAT32: "float32".
 * @TOPICDEV_KIND_FLOAT64: "float64".
 * @TOPICDEV_KIND_STRING: "string" or "string<=N".
 * @TOPICDEV_KIND_NESTED: Another message type.
 * @TOPICDEV_KIND_WSTRING: "wstring" or "wstring<=N". Its literals are in UTF-8.
 *
 * The kinds before %TOPICDEV_KIND_STRING are called numbers.
 */
enum topicdev_kind {
	TOPICDEV_KIND_BOOL,
	TOPICDEV_KIND_INT8,
	TOPICDEV_KIND_UINT8,
	TOPICDEV_KIND_INT16,
	TOPICDEV_KIND_UINT16,
	TOPICDEV_KIND_INT32,
	TOPICDEV_KIND_UINT32,
	TOPICDEV_KIND_INT64,
	TOPICDEV_KIND_UINT64,
	TOPICDEV_KIND_FLOAT32,
	TOPICDEV_KIND_FLOAT64,
	TOPICDEV_KIND_STRING,
	TOPICDEV_KIND_NESTED,
	TOPICDEV_KIND_WSTRING,
};

/**
 * enum topicdev_shape - number of items in a field
 * @TOPICDEV_SHAPE_SCALAR: One item, "T".
 * @TOPICDEV_SHAPE_ARRAY: A fixed number of items, "T[N]".
 * @TOPICDEV_SHAPE_SEQUENCE: A variable number of items, "T[]" or "T[<=N]".
 */
enum topicdev_shape {
	TOPICDEV_SHAPE_SCALAR,
	TOPICDEV_SHAPE_ARRAY,
	TOPICDEV_SHAPE_SEQUENCE,
};

/**
 * struct topicdev_literal - value of a constant, or of one item of a default
 * @text: The contents of a string. For a number, its value as text, with integers in decimal.
 * @bits: The value of a bool or an integer, sign-extended to 64 bits.
 * @real: The value of a float32 or a float64.
 */
struct topicdev_literal {
	const char *text;
	union {
		uint64_t bits;
		double real;
	};
};

/**
 * struct topicdev_field - field of a message type
 * @name: Field name.
 * @kind: Type of each item.
 * @shape: Scalar, array or sequence.
 * @length: 1 for a scalar, the length of an array, or the bound of a sequence (0 if unbounded).
 * @string_bound: Maximum length of each string in bytes, without the NUL, or 0 if unbounded. For a
 *	wstring, it counts UTF-16 code units.
 * @nested: Definition of each item if @kind is %TOPICDEV_KIND_NESTED, and otherwise %NULL.
 * @defaults: The explicit default, with one literal for each item.
 * @default_count: Number of literals in @defaults, or 0 if there are none.
 * @item_size: Size of one item in bytes. For a string or a nested type, it is valid only if the
 *	enclosing type has a plain struct.
 * @offset: Offset of the field in the plain struct, if there is one.
 * @items_offset: Offset of the first item in the plain struct. It differs from @offset only for a
 *	sequence, whose uint32_t count comes first.
 */
struct topicdev_field {
	const char *name;
	enum topicdev_kind kind;
	enum topicdev_shape shape;
	uint32_t length;
	uint32_t string_bound;
	const struct topicdev_definition *nested;
	const struct topicdev_literal *defaults;
	uint32_t default_count;
	uint32_t item_size;
	uint32_t offset;
	uint32_t items_offset;
};

/**
 * struct topicdev_constant - constant of a message type
 * @name: Constant name.
 * @kind: Its type, which is never %TOPICDEV_KIND_NESTED.
 * @value: Its value.
 */
struct topicdev_constant {
	const char *name;
	enum topicdev_kind kind;
	struct topicdev_literal value;
};

/**
 * struct topicdev_definition - one message type of a schema
 * @name: Full name, such as "package/msg/Type" or "package/srv/Name_Request".
 * @fields: The fields, in their declared order.
 * @constants: The constants, in their declared order.
 * @field_count: Number of @fields.
 * @constant_count: Number of @constants.
 * @size: Size of the plain struct in bytes, or 0 if the type has none.
 * @alignment: Alignment of the plain struct in bytes, or 0 if the type has none.
 * @hash: Digest of the fields. The type hash is computed from this digest and the encoding.
 */
struct topicdev_definition {
	const char *name;
	const struct topicdev_field *fields;
	const struct topicdev_constant *constants;
	uint32_t field_count;
	uint32_t constant_count;
	uint32_t size;
	uint32_t alignment;
	uint64_t hash;
};

/* Opaque. */
struct topicdev_schema;

/**
 * topicdev_schema_parse() - parse .msg text
 * @name: Name of the root type: "package/msg/Type", "package/Type" or "Type". %NULL or an empty
 *	string means "Message".
 * @text: The .msg text of the root type. For each type that it uses, a line of "=", a line
 *	"MSG: package/Type" and that type's text follow. builtin_interfaces/Time and
 *	builtin_interfaces/Duration may be omitted. For a @name in the category "srv", the first text
 *	may be that of a .srv file. The text may instead be IDL, in the "ros2idl" format of MCAP.
 * @size: Size of @text in bytes, with or without a terminating NUL.
 * @schema: Receives the schema, or %NULL after a failure.
 *
 * The caller frees the schema with topicdev_schema_free(). It does not refer to @name or @text.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EINVAL - @name or @text is invalid, or types are nested too deeply. The error message gives
 *   the line number.
 * * %-E2BIG - The schema exceeds another of the limits.
 * * %-ENOMEM - Out of memory.
 */
TOPICDEV_API int topicdev_schema_parse(const char *name, const void *text, size_t size,
				       struct topicdev_schema **schema);

/**
 * topicdev_schema_load() - load a type and the types that it uses from their files
 * @path: The root type's .msg, .srv or .idl file, whose base name up to the first dot is the type's
 *	name. If no such file exists, @path may be a type name to search for: "package/msg/Type" or
 *	"package/srv/Name_Request", with or without the middle part and an extension.
 * @package: The package of the file @path. If it is %NULL, a file DIR/msg/Type.msg is in the package
 *	that DIR/package.xml names, or else in the package DIR. Any other file is in
 *	%TOPICDEV_SCHEMA_DEFAULT_PACKAGE.
 * @directories: %NULL-terminated list of additional directories to search, or %NULL.
 * @schema: Receives the schema, or %NULL after a failure.
 *
 * The search for a type covers the package and the source checkout of the file that uses it (for
 * the root, the working directory), @directories, and the ROS 2 installations in the environment
 * variable AMENT_PREFIX_PATH. The manual's page on message types (types.md) gives the order.
 *
 * The caller frees the schema with topicdev_schema_free().
 *
 * Context: Thread-safe, unless another thread modifies the environment.
 * Return: 0 on success, or a negative errno value:
 * * %-EINVAL - A file's name or text is invalid, a nested type was not found, or types are nested
 *   too deeply. The error message gives the file and the line number.
 * * %-E2BIG - The schema exceeds another of the limits.
 * * %-ENOMEM - Out of memory.
 * * %-ENOENT, %-EACCES or another error of open(2) or read(2) - A file cannot be read, or the
 *   root type was not found.
 */
TOPICDEV_API int topicdev_schema_load(const char *path, const char *package,
				      const char *const *directories,
				      struct topicdev_schema **schema);

/**
 * topicdev_schema_load_service() - load the request and reply types of a service
 * @path: The service's .srv or .idl file, or a name to search for: "package/srv/Name" or
 *	"package/Name".
 * @package: As for topicdev_schema_load().
 * @directories: As for topicdev_schema_load().
 * @request: Receives the schema of Name_Request, or %NULL after a failure.
 * @reply: Receives the schema of Name_Response, or %NULL after a failure.
 *
 * The caller frees both schemas with topicdev_schema_free().
 *
 * Context: Thread-safe, unless another thread modifies the environment.
 * Return: 0 on success, an error of topicdev_schema_load(), or a negative errno value:
 * * %-EINVAL - The file does not define a service.
 */
TOPICDEV_API int topicdev_schema_load_service(const char *path, const char *package,
					      const char *const *directories,
					      struct topicdev_schema **request,
					      struct topicdev_schema **reply);

/**
 * topicdev_schema_free() - free a schema
 * @schema: The schema. May be %NULL.
 *
 * Invalidates every pointer that was obtained from @schema.
 *
 * Context: No other thread may be using @schema.
 */
TOPICDEV_API void topicdev_schema_free(struct topicdev_schema *schema);

/**
 * topicdev_schema_root() - get the root type of a schema
 * @schema: The schema.
 *
 * Context: Thread-safe.
 * Return: The definition of the message itself, which @schema owns.
 */
TOPICDEV_API const struct topicdev_definition *
topicdev_schema_root(const struct topicdev_schema *schema);

/**
 * topicdev_schema_definition() - get one of the types of a schema
 * @schema: The schema.
 * @index: Index of the type, from 0.
 *
 * Each type appears once, after all the types that it uses, so the root is last.
 *
 * Context: Thread-safe.
 * Return: A definition that @schema owns, or %NULL if @index is out of range.
 */
TOPICDEV_API const struct topicdev_definition *
topicdev_schema_definition(const struct topicdev_schema *schema, size_t index);

/**
 * topicdev_schema_text() - get a schema as normalised text
 * @schema: The schema.
 *
 * The text is in the "ros2msg" format, includes every type that the root uses, and has no
 * original comments. It has the same ROS 2 hash as the original. Give ROS 2 and MCAP tools this
 * text and the root's full name, because their parsers are stricter than this one. The
 * schema of topicdev_schema_type() is equally strict text that keeps the comments.
 *
 * Context: Thread-safe.
 * Return: A NUL-terminated string that @schema owns.
 */
TOPICDEV_API const char *topicdev_schema_text(const struct topicdev_schema *schema);

/**
 * define TOPICDEV_ROS_HASH_SIZE - size in bytes of a ROS 2 type hash, with its terminating NUL
 */
#define TOPICDEV_ROS_HASH_SIZE 72

/**
 * topicdev_schema_get_ros_hash() - compute the hash by which ROS 2 identifies a type
 * @schema: The schema.
 * @hash: Receives "RIHS01_" and 64 hexadecimal digits, as REP-2011 defines them.
 *
 * This hash is for comparison with ROS 2. A topic's contract uses the hash in &struct topicdev_type.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-ENOMEM - Out of memory.
 */
TOPICDEV_API int topicdev_schema_get_ros_hash(const struct topicdev_schema *schema,
					      char hash[TOPICDEV_ROS_HASH_SIZE]);

/**
 * topicdev_schema_type() - describe a schema as a topic's type
 * @schema: The schema.
 * @encoding: %TOPICDEV_ENCODING_STRUCT or %TOPICDEV_ENCODING_CDR.
 * @type: Receives the type, with every member set. It points into @schema.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EINVAL - @encoding is neither of the two, or it is "struct" and the type has an unbounded
 *   field, which the error message names.
 * * %-E2BIG - @encoding is "struct", and the struct would exceed %TOPICDEV_SCHEMA_MAX_SIZE.
 */
TOPICDEV_API int topicdev_schema_type(const struct topicdev_schema *schema, const char *encoding,
				      struct topicdev_type *type);

/**
 * topicdev_kind_name() - get the .msg name of a kind
 * @kind: The kind.
 *
 * Context: Thread-safe.
 * Return: A static string such as "bool", "int8" or "string", or %NULL if @kind is
 * %TOPICDEV_KIND_NESTED or out of range.
 */
TOPICDEV_API const char *topicdev_kind_name(enum topicdev_kind kind);

/**
 * topicdev_struct_init() - fill a plain struct with its defaults
 * @definition: Any type of a schema, the root or a nested one.
 * @value: Receives the struct. It need not be aligned.
 * @capacity: Size of @value in bytes.
 *
 * Each field gets the default from the .msg text, at every level of nesting. Fields without a
 * default, unused items and padding are zeroed.
 *
 * Context: Thread-safe.
 * Return: The size of the struct, or a negative errno value:
 * * %-ENOBUFS - @capacity is less than the size of the struct.
 * * %-EINVAL - The type has an unbounded field, and so no plain struct.
 * * %-E2BIG - The struct would exceed %TOPICDEV_SCHEMA_MAX_SIZE.
 */
TOPICDEV_API int topicdev_struct_init(const struct topicdev_definition *definition, void *value,
				      size_t capacity);

/**
 * topicdev_cdr_size_max() - get an upper bound on the CDR size of a plain struct
 * @schema: A schema whose root has a plain struct.
 *
 * Context: Thread-safe.
 * Return: A capacity in bytes that is always sufficient for topicdev_struct_to_cdr().
 */
TOPICDEV_API size_t topicdev_cdr_size_max(const struct topicdev_schema *schema);

/**
 * topicdev_struct_to_cdr() - convert a plain struct to CDR
 * @schema: The schema.
 * @value: The plain struct of the root type. It need not be aligned.
 * @size: Size of @value in bytes.
 * @cdr: Receives the message, with its header, in the host's byte order. It need not be aligned.
 * @capacity: Size of @cdr in bytes.
 *
 * Context: Thread-safe.
 * Return: The size of the CDR message, or a negative errno value:
 * * %-EBADMSG - @size is not the size of the struct, a string is not NUL-terminated, or the count
 *   of a sequence exceeds its bound.
 * * %-ENOBUFS - The message exceeds @capacity.
 * * %-EINVAL - The type has an unbounded field, and so no plain struct.
 * * %-E2BIG - The struct would exceed %TOPICDEV_SCHEMA_MAX_SIZE.
 */
TOPICDEV_API int topicdev_struct_to_cdr(const struct topicdev_schema *schema, const void *value,
					size_t size, void *cdr, size_t capacity);

/**
 * topicdev_cdr_to_struct() - convert CDR to a plain struct
 * @schema: The schema.
 * @cdr: The message, with its header, in either byte order. It need not be aligned. As in ROS 2,
 *	any bytes after the last field are ignored.
 * @size: Size of @cdr in bytes.
 * @value: Receives the plain struct of the root type, with its padding and unused items zeroed. It
 *	need not be aligned. Its contents are unspecified after a failure.
 * @capacity: Size of @value in bytes.
 *
 * Context: Thread-safe.
 * Return: The size of the struct, or a negative errno value:
 * * %-EBADMSG - @cdr is not a valid message of this type, or a string has an embedded NUL. The
 *   error message names the field.
 * * %-ENOBUFS - @capacity is less than the size of the struct.
 * * %-EINVAL - The type has an unbounded field, and so no plain struct.
 * * %-E2BIG - The struct would exceed %TOPICDEV_SCHEMA_MAX_SIZE.
 */
TOPICDEV_API int topicdev_cdr_to_struct(const struct topicdev_schema *schema, const void *cdr,
					size_t size, void *value, size_t capacity);

#endif
