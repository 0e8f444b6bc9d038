// SPDX-License-Identifier: MIT
// Converts a value to the bytes of a request, a reply or a frame's metadata.
#ifndef TOPICDEV_PAYLOAD_HPP
#define TOPICDEV_PAYLOAD_HPP

#include <memory>

#include <topicdev/padding.hpp>
#include <topicdev/type.hpp>

namespace topicdev::detail
{

// Returns send(data, size) for `value`. With `has_schema`, the C library clears the padding.
template <class T, class Send> int send_payload(const T &value, bool has_schema, Send send)
{
	if constexpr (IsBytes<T>) {
		return send(value.data(), value.size());
	} else if constexpr (CdrMessage<T>) {
		char buffer[TOPICDEV_CDR_STACK_SIZE];
		const size_t size = get_serialized_size(value);

		if (size <= sizeof(buffer))
			return send(buffer, write_message(value, buffer, sizeof(buffer)));

		const auto allocation = std::make_unique_for_overwrite<char[]>(size);

		return send(allocation.get(), write_message(value, allocation.get(), size));
	} else {
		struct alignas(T) Copy {
			char bytes[sizeof(T)];
		};
		const auto send_copy = [&](Copy &copy) {
			copy_without_padding(copy.bytes, value);
			return send(copy.bytes, sizeof(T));
		};

		if (!has_padding<T> || has_schema)
			return send(std::addressof(value), sizeof(T));
		if constexpr (sizeof(T) <= TOPICDEV_CDR_STACK_SIZE) {
			Copy copy;

			return send_copy(copy);
		} else {
			return send_copy(*std::make_unique_for_overwrite<Copy>());
		}
	}
}

} // namespace topicdev::detail

#endif
