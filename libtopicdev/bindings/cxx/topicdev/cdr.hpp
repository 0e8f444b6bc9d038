// SPDX-License-Identifier: MIT
// Converts the values and views that "topicctl gen" generates to and from CDR.
#ifndef TOPICDEV_CDR_HPP
#define TOPICDEV_CDR_HPP

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include <topicdev/view.hpp>

namespace topicdev
{

/// A generated value type, or its View.
template <class T>
concept CdrMessage = requires { typename T::topicdev_value; };

namespace detail
{

// The declaration of a field, as in struct topicdev_field.
struct FieldInfo {
	const char *name;
	topicdev_shape shape;
	uint32_t length;
	uint32_t string_bound;
};

// Each codec has read(), measure() and write(). measure() returns the offset after the data, and
// the other two return 0 or a negative errno value. An ItemCodec handles one item of a field.
template <class T>
	requires std::is_arithmetic_v<T>
struct ItemCodec<T> {
	[[gnu::always_inline]] static int read(topicdev_cdr_reader &reader, T &number, uint32_t)
	{
		if constexpr (std::is_same_v<T, bool>)
			return topicdev_cdr_get_bool(&reader, &number);
		else
			return topicdev_cdr_get_number(&reader, sizeof(T), &number);
	}
	[[gnu::always_inline]] static uint64_t measure(uint64_t offset, T)
	{
		return topicdev_cdr_measure_numbers(offset, sizeof(T), 1);
	}
	[[gnu::always_inline]] static int write(topicdev_cdr_writer &writer, T number, uint32_t)
	{
		return topicdev_cdr_put_number(&writer, sizeof(T), &number);
	}
};

template <class T>
	requires std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>
struct ItemCodec<T> {
	static int read(topicdev_cdr_reader &reader, T &string, uint32_t bound)
	{
		const char *text;
		uint32_t length;

		if (topicdev_cdr_get_text(&reader, bound, &text, &length))
			return -EBADMSG;
		string = std::string_view(text, length);
		return 0;
	}
	static uint64_t measure(uint64_t offset, const T &string)
	{
		return topicdev_cdr_measure_text(offset, string.size());
	}
	static int write(topicdev_cdr_writer &writer, const T &string, uint32_t bound)
	{
		return topicdev_cdr_put_text(&writer, bound, string.data(), string.size());
	}
};

// A scalar field. The specialisations below are for arrays and sequences.
template <class T> struct FieldCodec {
	[[gnu::always_inline]] static int read(topicdev_cdr_reader &reader, T &member,
					       FieldInfo field)
	{
		return ItemCodec<T>::read(reader, member, field.string_bound);
	}
	[[gnu::always_inline]] static uint64_t measure(uint64_t offset, const T &member, FieldInfo)
	{
		return ItemCodec<T>::measure(offset, member);
	}
	[[gnu::always_inline]] static int write(topicdev_cdr_writer &writer, const T &member,
						FieldInfo field)
	{
		return ItemCodec<T>::write(writer, member, field.string_bound);
	}
};

// The visitors of the generated topicdev_visit_fields(). Each returns true to continue.
struct FieldReader {
	template <class T> [[gnu::always_inline]] bool operator()(T &member, FieldInfo field)
	{
		return !FieldCodec<T>::read(reader, member, field) ||
		       !topicdev_cdr_fail_in_field(-EBADMSG, field.name);
	}

	topicdev_cdr_reader &reader;
};

struct FieldMeasurer {
	template <class T> [[gnu::always_inline]] bool operator()(const T &member, FieldInfo field)
	{
		offset = FieldCodec<T>::measure(offset, member, field);
		return true;
	}

	uint64_t offset;
};

struct FieldWriter {
	template <class T> [[gnu::always_inline]] bool operator()(const T &member, FieldInfo field)
	{
		error = FieldCodec<T>::write(writer, member, field);
		return !error || !topicdev_cdr_fail_in_field(error, field.name);
	}

	topicdev_cdr_writer &writer;
	int error = 0;
};

template <CdrMessage T> struct ItemCodec<T> {
	using Value = typename T::topicdev_value;

	// A type without fields occupies one byte.
	static int read(topicdev_cdr_reader &reader, T &message, uint32_t)
	{
		FieldReader visitor{ reader };
		uint8_t placeholder;

		if constexpr (std::is_empty_v<T>)
			return ItemCodec<uint8_t>::read(reader, placeholder, 0);
		return Value::topicdev_visit_fields(message, visitor) ? 0 : -EBADMSG;
	}
	static uint64_t measure(uint64_t offset, const T &message)
	{
		FieldMeasurer visitor{ offset + std::is_empty_v<T> };

		Value::topicdev_visit_fields(message, visitor);
		return visitor.offset;
	}
	static int write(topicdev_cdr_writer &writer, const T &message, uint32_t)
	{
		FieldWriter visitor{ writer };

		if constexpr (std::is_empty_v<T>)
			return ItemCodec<uint8_t>::write(writer, 0, 0);
		Value::topicdev_visit_fields(message, visitor);
		return visitor.error;
	}
};

template <class T> struct FieldCodec<ArrayView<T>> {
	static int read(topicdev_cdr_reader &reader, ArrayView<T> &array, FieldInfo field)
	{
		const void *items;
		uint32_t count;

		if (topicdev_cdr_get_count(&reader, field.shape, field.length, &count) ||
		    topicdev_cdr_get_numbers(&reader, sizeof(T), count, &items))
			return -EBADMSG;
		array.items = items;
		array.count = count;
		array.in_place = nullptr;
		array.swapped = reader.swapped;
		return 0;
	}
	static uint64_t measure(uint64_t offset, const ArrayView<T> &array, FieldInfo field)
	{
		return topicdev_cdr_measure_numbers(
			topicdev_cdr_measure_count(offset, field.shape), sizeof(T),
			topicdev_cdr_resolve_count(field.shape, field.length, array.count));
	}
	static int write(topicdev_cdr_writer &writer, const ArrayView<T> &array, FieldInfo field)
	{
		const uint64_t count =
			topicdev_cdr_resolve_count(field.shape, field.length, array.count);

		if (const int error =
			    topicdev_cdr_put_count(&writer, field.shape, field.length, count))
			return error;
		if (array.in_place && array.count)
			return topicdev_cdr_put_in_place(&writer, sizeof(T), uint32_t(count),
							 array.in_place);
		return topicdev_cdr_put_numbers(&writer, sizeof(T), uint32_t(count),
						array.count ? array.items : nullptr, array.swapped);
	}
};

template <class T> struct FieldCodec<SequenceView<T>> {
	static int read(topicdev_cdr_reader &reader, SequenceView<T> &sequence, FieldInfo field)
	{
		uint32_t count;
		T item{};

		if (topicdev_cdr_get_count(&reader, field.shape, field.length, &count))
			return -EBADMSG;
		sequence.items = nullptr;
		sequence.count = count;
		sequence.reader = reader;
		sequence.string_bound = field.string_bound;
		for (; count; count--)
			if (ItemCodec<T>::read(reader, item, field.string_bound))
				return -EBADMSG;
		return 0;
	}
	static uint64_t measure(uint64_t offset, const SequenceView<T> &sequence, FieldInfo field)
	{
		SequenceView<T> rest = resolve(sequence, field);

		offset = topicdev_cdr_measure_count(offset, field.shape);
		for (T item{}; rest.take_first(item) > 0;)
			offset = ItemCodec<T>::measure(offset, item);
		return offset;
	}
	static int write(topicdev_cdr_writer &writer, const SequenceView<T> &sequence,
			 FieldInfo field)
	{
		SequenceView<T> rest = resolve(sequence, field);
		int result = topicdev_cdr_put_count(&writer, field.shape, field.length, rest.count);

		for (T item{}; !result && (result = rest.take_first(item)) > 0;)
			result = ItemCodec<T>::write(writer, item, field.string_bound);
		return result;
	}

private:
	static SequenceView<T> resolve(const SequenceView<T> &sequence, FieldInfo field)
	{
		SequenceView<T> defaults;

		defaults.count = topicdev_cdr_resolve_count(field.shape, field.length, 0);
		return sequence.count ? sequence : defaults;
	}
};

// For std::array and std::vector.
template <class Container> struct ContainerCodec {
	using T = typename Container::value_type;

	static constexpr bool is_vector = requires(Container container) { container.clear(); };
	// std::vector<bool> is not contiguous, and a byte other than 0 or 1 is not a valid bool.
	static constexpr bool is_copied_whole = std::is_arithmetic_v<T> && !std::is_same_v<T, bool>;

	static int read(topicdev_cdr_reader &reader, Container &items, FieldInfo field)
	{
		uint32_t count;

		if (topicdev_cdr_get_count(&reader, field.shape, field.length, &count))
			return -EBADMSG;
		if constexpr (is_copied_whole)
			return read_numbers(reader, items, count);
		else
			return read_items(reader, items, count, field.string_bound);
	}
	static uint64_t measure(uint64_t offset, const Container &items, FieldInfo field)
	{
		offset = topicdev_cdr_measure_count(offset, field.shape);
		if constexpr (std::is_arithmetic_v<T>)
			offset = topicdev_cdr_measure_numbers(offset, sizeof(T), items.size());
		else
			for (const T &item : items)
				offset = ItemCodec<T>::measure(offset, item);
		return offset;
	}
	static int write(topicdev_cdr_writer &writer, const Container &items, FieldInfo field)
	{
		int error =
			topicdev_cdr_put_count(&writer, field.shape, field.length, items.size());

		if constexpr (is_copied_whole) {
			if (!error)
				error = topicdev_cdr_put_numbers(&writer, sizeof(T),
								 uint32_t(items.size()),
								 items.data(), false);
		} else {
			for (size_t i = 0; !error && i < items.size(); i++)
				error = ItemCodec<T>::write(writer, items[i], field.string_bound);
		}
		return error;
	}

private:
	static int read_numbers(topicdev_cdr_reader &reader, Container &items, uint32_t count)
	{
		const void *numbers;

		if (topicdev_cdr_get_numbers(&reader, sizeof(T), count, &numbers))
			return -EBADMSG;
		if constexpr (is_vector && sizeof(T) == 1) {
			// Unlike resize(), this does not write zeros first.
			items.assign(static_cast<const T *>(numbers),
				     static_cast<const T *>(numbers) + count);
		} else {
			if constexpr (is_vector)
				items.resize(count);
			topicdev_cdr_copy_numbers(items.data(), numbers, sizeof(T), items.size(),
						  reader.swapped);
		}
		return 0;
	}
	static int read_items(topicdev_cdr_reader &reader, Container &items, uint32_t count,
			      uint32_t string_bound)
	{
		for (uint32_t i = 0; i < count; i++) {
			// Grow one item at a time, so that a false count cannot allocate much memory.
			if constexpr (is_vector)
				if (i == items.size())
					items.emplace_back();
			if constexpr (std::is_same_v<T, bool>) {
				bool item;

				if (topicdev_cdr_get_bool(&reader, &item))
					return -EBADMSG;
				items[i] = item;
			} else if (ItemCodec<T>::read(reader, items[i], string_bound)) {
				return -EBADMSG;
			}
		}
		if constexpr (is_vector)
			items.resize(count);
		return 0;
	}
};

template <class T> struct FieldCodec<std::vector<T>> : ContainerCodec<std::vector<T>> {
};
template <class T, size_t Size>
struct FieldCodec<std::array<T, Size>> : ContainerCodec<std::array<T, Size>> {
};

template <> struct ItemCodec<WStringView> {
	using Units = FieldCodec<ArrayView<uint32_t>>;

	static int read(topicdev_cdr_reader &reader, WStringView &units, uint32_t bound)
	{
		return Units::read(reader, units, { nullptr, TOPICDEV_SHAPE_SEQUENCE, bound, 0 });
	}
	static uint64_t measure(uint64_t offset, const WStringView &units)
	{
		return Units::measure(offset, units, { nullptr, TOPICDEV_SHAPE_SEQUENCE, 0, 0 });
	}
	static int write(topicdev_cdr_writer &writer, const WStringView &units, uint32_t bound)
	{
		return Units::write(writer, units, { nullptr, TOPICDEV_SHAPE_SEQUENCE, bound, 0 });
	}
};

template <> struct ItemCodec<std::u16string> {
	static int read(topicdev_cdr_reader &reader, std::u16string &string, uint32_t bound)
	{
		WStringView units;

		if (ItemCodec<WStringView>::read(reader, units, bound))
			return -EBADMSG;
		string.clear();
		for (const uint32_t unit : units) {
			if (unit > UINT16_MAX) {
				topicdev_cdr_set_error(TOPICDEV_CDR_CODE_UNIT, unit, 0);
				return -EBADMSG;
			}
			string.push_back(char16_t(unit));
		}
		return 0;
	}
	static uint64_t measure(uint64_t offset, const std::u16string &string)
	{
		return topicdev_cdr_measure_numbers(offset, sizeof(uint32_t),
						    1 + uint64_t(string.size()));
	}
	static int write(topicdev_cdr_writer &writer, const std::u16string &string, uint32_t bound)
	{
		int error = topicdev_cdr_put_count(&writer, TOPICDEV_SHAPE_SEQUENCE, bound,
						   string.size());

		for (size_t i = 0; !error && i < string.size(); i++)
			error = ItemCodec<uint32_t>::write(writer, string[i], 0);
		return error;
	}
};

// Returns 0 or -EBADMSG.
template <CdrMessage T> int read_message(const void *cdr, size_t size, T &message)
{
	topicdev_cdr_reader reader;

	return topicdev_cdr_get_header(&reader, cdr, size) ? -EBADMSG :
							     ItemCodec<T>::read(reader, message, 0);
}

// Returns the size of the message, or throws.
template <CdrMessage T>
size_t write_message(const T &message, void *cdr, size_t capacity, bool allows_in_place = false)
{
	topicdev_cdr_writer writer;

	check_result(topicdev_cdr_put_header(&writer, cdr, capacity));
	writer.allows_in_place = allows_in_place;
	check_result(ItemCodec<T>::write(writer, message, 0));
	return topicdev_cdr_get_message_size(writer.offset);
}

} // namespace detail

/// Returns the size in bytes of `message` as CDR.
template <CdrMessage T> size_t get_serialized_size(const T &message)
{
	return topicdev_cdr_get_message_size(detail::ItemCodec<T>::measure(0, message));
}

/// Returns `message` as CDR. Throws ERANGE if a field exceeds its bound, and EINVAL if a fixed-size
/// array has another length.
template <CdrMessage T> std::string serialize(const T &message)
{
	std::string cdr(get_serialized_size(message), '\0');

	cdr.resize(detail::write_message(message, cdr.data(), cdr.size()));
	return cdr;
}

/// Reads `cdr` into `message`, and reuses its memory. A view then points into `cdr`. Throws EBADMSG
/// if the data is malformed, and `message` is then valid but unspecified.
template <CdrMessage T> void deserialize(std::string_view cdr, T &message)
{
	detail::check_result(detail::read_message(cdr.data(), cdr.size(), message));
}

} // namespace topicdev

#endif
