// SPDX-License-Identifier: MIT
// Smart pointers to the C library's handles.
#ifndef TOPICDEV_HANDLE_HPP
#define TOPICDEV_HANDLE_HPP

#include <memory>

#include <topicdev/error.hpp>

namespace topicdev::detail
{

template <auto Free> struct Deleter {
	template <class T> void operator()(T *pointer) const noexcept
	{
		Free(pointer);
	}
};

template <class T, auto Free> using UniqueHandle = std::unique_ptr<T, Deleter<Free>>;

[[noreturn, gnu::cold]] inline void throw_moved_from()
{
	throw Error(EBADF, "the object was moved from");
}

template <class SmartPointer> auto *get_handle(const SmartPointer &pointer)
{
	if (!pointer)
		throw_moved_from();
	return pointer.get();
}

// Returns the value that the C call function(handle, &value) stores.
template <class Value, class Function, class Handle> Value query(Function function, Handle *handle)
{
	Value value{};

	check_result(function(handle, &value));
	return value;
}

} // namespace topicdev::detail

#endif
