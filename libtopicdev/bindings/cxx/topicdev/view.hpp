// SPDX-License-Identifier: MIT
// The member types of the C++ views that "topicctl gen" generates. A view owns no memory: it points
// into a received message, or into the caller's data.
#ifndef TOPICDEV_VIEW_HPP
#define TOPICDEV_VIEW_HPP

#include <cstdint>
#include <iterator>
#include <ranges>
#include <span>
#include <type_traits>

#include <topicdev/gen/cdr_primitives.h>

#include <topicdev/error.hpp>

namespace topicdev
{

namespace detail
{

template <class T> struct ItemCodec;
template <class T> struct FieldCodec;

// A view of a temporary container would dangle, so the range must be an lvalue or a span.
template <class Range, class T>
concept BorrowedItems =
	std::ranges::borrowed_range<Range> && std::is_convertible_v<Range, std::span<const T>>;

} // namespace detail

/// An array of numbers that the program writes directly in a loan. Assign it to a member of a view,
/// pass the view to Publisher::loan(), and then write every item.
template <class T> class InPlace
{
public:
	/// Reserves `item_count` items.
	explicit InPlace(size_t item_count) : count(item_count)
	{
	}
	/// A view refers to this object, so it cannot be copied.
	InPlace(const InPlace &) = delete;
	InPlace &operator=(const InPlace &) = delete;

	/// Returns the number of items.
	size_t size() const noexcept
	{
		return count;
	}
	/// Returns the address of the items in the loan. 8-byte items are aligned only to 4 bytes.
	void *data() const noexcept
	{
		return buffer;
	}
	/// Returns the items in the loan.
	std::span<T> span() const noexcept
		requires(sizeof(T) <= 4)
	{
		return { static_cast<T *>(buffer), count };
	}
	/// Writes the item at `index`, which must be less than size().
	void set(size_t index, T item) const noexcept
	{
		memcpy(static_cast<char *>(buffer) + index * sizeof(T), &item, sizeof(T));
	}

private:
	template <class> friend class ArrayView;

	size_t count;
	void *buffer = nullptr;
};

/// An array or a sequence of numbers. It reads items with any alignment and byte order. For writing,
/// an empty view of a fixed-size array means zeros.
template <class T> class ArrayView
{
public:
	/// A forward iterator that returns the items by value.
	class Iterator
	{
	public:
		using value_type = T;
		using difference_type = std::ptrdiff_t;

		/// Creates an iterator that refers to no array.
		Iterator() = default;
		/// Returns the current item.
		T operator*() const noexcept
		{
			std::conditional_t<std::is_same_v<T, bool>, uint8_t, T> item;

			topicdev_cdr_copy_numbers(&item, address, sizeof(T), 1, swapped);
			return item;
		}
		/// Advances to the next item.
		Iterator &operator++() noexcept
		{
			address += sizeof(T);
			return *this;
		}
		/// Advances to the next item, and returns the previous position.
		Iterator operator++(int) noexcept
		{
			const Iterator previous = *this;

			++*this;
			return previous;
		}
		/// Compares positions.
		bool operator==(const Iterator &) const = default;

	private:
		friend class ArrayView;

		Iterator(const void *items, size_t index, bool is_swapped)
		    : address(static_cast<const char *>(items) + index * sizeof(T)),
		      swapped(is_swapped)
		{
		}

		const char *address = nullptr;
		bool swapped = false;
	};

	/// Creates an empty view.
	ArrayView() = default;
	/// Refers to the items of an array, a vector or a span.
	template <detail::BorrowedItems<T> Range>
	ArrayView(Range &&range) noexcept
	    : items(std::ranges::data(range)), count(std::ranges::size(range))
	{
	}
	/// Refers to items that will be written in a loan. Such a view cannot be read.
	ArrayView(InPlace<T> &array) noexcept : count(array.count), in_place(&array.buffer)
	{
	}

	/// Returns the number of items.
	size_t size() const noexcept
	{
		return count;
	}
	/// Returns true if there are no items.
	bool empty() const noexcept
	{
		return !count;
	}
	/// Returns the item at `index`, which must be less than size().
	T operator[](size_t index) const noexcept
	{
		return *Iterator(items, index, swapped);
	}
	/// Returns an iterator to the first item.
	Iterator begin() const noexcept
	{
		return Iterator(items, 0, swapped);
	}
	/// Returns an iterator past the last item.
	Iterator end() const noexcept
	{
		return Iterator(items, count, swapped);
	}
	/// Returns the address of the items. 8-byte items are aligned only to 4 bytes.
	const void *data() const noexcept
	{
		return items;
	}
	/// Returns the items without copying them. Throws EBADMSG if their byte order is not the host's.
	std::span<const T> span() const
		requires(sizeof(T) <= 4 && !std::is_same_v<T, bool>)
	{
		if (swapped && sizeof(T) > 1)
			throw Error(EBADMSG, "the array is not in the host's byte order");
		return { static_cast<const T *>(items), count };
	}

private:
	friend struct detail::FieldCodec<ArrayView>;

	const void *items = nullptr;
	size_t count = 0;
	void **in_place = nullptr;
	bool swapped = false;
};

/// A wstring, as UTF-16 code units that each occupy 32 bits.
struct WStringView : ArrayView<uint32_t> {
	using ArrayView::ArrayView;
};

/// An array or a sequence of strings or of nested views. Each item is checked as it is read. For
/// writing, an empty view of a fixed-size array means default items.
template <class T> class SequenceView
{
public:
	/// An input iterator. It throws EBADMSG if the publisher has since corrupted the message.
	class Iterator
	{
	public:
		using value_type = T;
		using difference_type = std::ptrdiff_t;

		/// Returns the current item, which is valid until the iterator advances.
		const T &operator*() const noexcept
		{
			return item;
		}
		/// Advances to the next item.
		Iterator &operator++()
		{
			at_end = !detail::check_result(rest.take_first(item));
			return *this;
		}
		/// The same as the prefix form.
		void operator++(int)
		{
			++*this;
		}
		/// Returns true after the last item.
		bool operator==(std::default_sentinel_t) const noexcept
		{
			return at_end;
		}

	private:
		friend class SequenceView;

		explicit Iterator(const SequenceView &sequence) : rest(sequence)
		{
			++*this;
		}

		SequenceView rest;
		T item{};
		bool at_end = false;
	};

	/// Creates an empty view.
	SequenceView() = default;
	/// Refers to the items of an array, a vector or a span.
	template <detail::BorrowedItems<T> Range>
	SequenceView(Range &&range) noexcept
	    : items(std::ranges::data(range)), count(std::ranges::size(range))
	{
	}

	/// Returns the number of items.
	size_t size() const noexcept
	{
		return count;
	}
	/// Returns true if there are no items.
	bool empty() const noexcept
	{
		return !count;
	}
	/// Returns an iterator to the first item.
	Iterator begin() const
	{
		return Iterator(*this);
	}
	/// Returns the sentinel for the end.
	std::default_sentinel_t end() const noexcept
	{
		return {};
	}

private:
	friend struct detail::FieldCodec<SequenceView>;

	// Returns 1, 0 if there is no item, or -EBADMSG.
	int take_first(T &item)
	{
		if (!count)
			return 0;
		if (items)
			item = *items++;
		else if (!reader.body)
			item = T{};
		else if (detail::ItemCodec<T>::read(reader, item, string_bound))
			return -EBADMSG;
		count--;
		return 1;
	}

	const T *items = nullptr;
	size_t count = 0;
	topicdev_cdr_reader reader{};
	uint32_t string_bound = 0;
};

} // namespace topicdev

#endif
