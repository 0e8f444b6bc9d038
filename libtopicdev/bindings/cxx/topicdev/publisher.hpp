// SPDX-License-Identifier: MIT
// Typed publishers.
#ifndef TOPICDEV_PUBLISHER_HPP
#define TOPICDEV_PUBLISHER_HPP

#include <bit>
#include <cstring>
#include <new>
#include <span>
#include <string>
#include <vector>

#include <topicdev/dmabuf.h>

#include <topicdev/discovery.hpp>
#include <topicdev/loan.hpp>
#include <topicdev/options.hpp>
#include <topicdev/payload.hpp>

namespace topicdev
{

class Node;

/// A registered dma-buf, or a range of one: its index, and optionally an offset and a size.
using DmaBuffer = topicdev_outgoing_plane;

/// The options of Publisher::publish_frame(). See struct topicdev_outgoing_frame.
struct FrameOptions {
	/// The source time, or 0 for none.
	uint64_t source_time_ns = 0;
	/// The name of the empty array whose contents are the planes, or "" for none. The default is
	/// "data", or else the only unbounded array of bytes.
	const char *array = nullptr;
};

/// The planes of a frame: a braced list or a contiguous range of DmaBuffer. It copies them.
class PlaneList
{
public:
	/// Throws ERANGE for more than TOPICDEV_MAX_PLANES planes.
	PlaneList(std::initializer_list<DmaBuffer> list)
	    : PlaneList(std::span(list.begin(), list.size()))
	{
	}
	/// Throws ERANGE for more than TOPICDEV_MAX_PLANES planes.
	template <std::convertible_to<std::span<const DmaBuffer>> Range>
	PlaneList(const Range &range)
	{
		const std::span<const DmaBuffer> source = range;

		if (source.size() > TOPICDEV_MAX_PLANES)
			throw Error(ERANGE, "a frame has at most 4 planes");
		for (const DmaBuffer &plane : source)
			planes[count++] = plane;
	}

private:
	template <class> friend class Publisher;

	DmaBuffer planes[TOPICDEV_MAX_PLANES]{};
	size_t count = 0;
};

/// Publishes messages of type T on one topic. Padding in a T is sent as zeros. All member functions
/// are thread-safe.
///
/// A publish waits only for blocking subscribers. If a signal handler interrupts the wait, publish()
/// and publish_batch() throw EINTR. After any exception or WaitError, no subscriber has the message.
template <class T> class Publisher
{
public:
	/// Finds or creates a topic. Throws EPROTOTYPE if its type is not T, EEXIST if another part of
	/// its contract conflicts, and EBUSY if it allows one publisher and already has one.
	explicit Publisher(const std::string &topic_name, PublisherOptions options = {})
	{
		topicdev_type type;
		topicdev_publisher *opened;

		detail::set_type_options<T>(options, type);
		detail::check_result(
			topicdev_publisher_open(&opened, topic_name.c_str(), &options));
		publisher.reset(opened, topicdev_publisher_close);
		has_schema = detail::has_struct_schema(type);
	}
	/// Takes over the endpoint of the argument.
	Publisher(Publisher &&) noexcept = default;
	/// Leaves the current topic, and takes over the endpoint of `other`.
	Publisher &operator=(Publisher other) noexcept
	{
		std::swap(publisher, other.publisher);
		std::swap(task_guard, other.task_guard);
		has_schema = other.has_schema;
		return *this;
	}
	/// Leaves the topic immediately. Loans that still exist remain writable.
	~Publisher()
	{
		task_guard.reset();
		if (publisher.use_count() > 1)
			topicdev_publisher_shutdown(publisher.get());
	}

	/// Publishes a copy of `value`.
	Result publish(const T &value)
	{
		Result result;

		detail::check_result(submit<false>(value, 0, TOPICDEV_FOREVER, result));
		return result;
	}
	/// Publishes a copy of `value` with a source time, such as the time of a measurement.
	Result publish(const T &value, uint64_t source_time_ns)
	{
		Result result;

		detail::check_result(submit<true>(value, source_time_ns, TOPICDEV_FOREVER, result));
		return result;
	}
	/// Like publish(value), but waits at most `timeout`.
	[[nodiscard]] WaitResult<Result> try_publish(const T &value, AnyDuration timeout = {})
	{
		return try_publish(value, 0, timeout);
	}
	/// Like publish(value, source_time_ns), but waits at most `timeout`.
	[[nodiscard]] WaitResult<Result> try_publish(const T &value, uint64_t source_time_ns,
						     AnyDuration timeout)
	{
		Result result;
		const int status =
			submit<true>(value, source_time_ns, detail::to_timeout_ns(timeout), result);

		return detail::make_wait_result(status, result);
	}

	/// Publishes copies of `values` in order, and returns how many were published. It throws only
	/// if none was. After a short count, publish the remainder to get the error. `result` receives
	/// the totals.
	size_t publish_batch(std::span<const T> values, Result *result = nullptr)
	{
		return publish_batch(values, {}, result);
	}
	/// Like publish_batch(values), with one source time for each value.
	size_t publish_batch(std::span<const T> values, std::span<const uint64_t> source_times_ns,
			     Result *result = nullptr)
	{
		return detail::check_result(
			submit_batch(values, source_times_ns, TOPICDEV_FOREVER, result));
	}
	/// Like publish_batch(), but waits at most `timeout` in total. `source_times_ns` may be empty.
	[[nodiscard]] WaitResult<size_t>
	try_publish_batch(std::span<const T> values, AnyDuration timeout = {},
			  std::span<const uint64_t> source_times_ns = {}, Result *result = nullptr)
	{
		const int count = submit_batch(values, source_times_ns,
					       detail::to_timeout_ns(timeout), result);

		return detail::make_wait_result<size_t>(count, count);
	}

	/// Borrows a buffer that contains a T with its default member values, and otherwise zeros.
	Loan<T> loan()
	{
		static_assert(detail::IsStruct<T>,
			      "use loan(size) for Bytes, and loan(value) for CDR");
		Loan<T> borrowed = borrow<T, topicdev_borrow_initialized>(sizeof(T));

		if constexpr (std::is_default_constructible_v<T> &&
			      !std::is_trivially_default_constructible_v<T>)
			::new (static_cast<void *>(borrowed.data())) T;
		return borrowed;
	}
	/// Borrows a buffer without initialising it, which saves time for a large T. The buffer may
	/// contain an earlier message, so write every member.
	Loan<T> loan_uninitialized()
	{
		static_assert(detail::IsStruct<T>,
			      "use loan(size) for Bytes, and loan(value) for CDR");
		return borrow(sizeof(T));
	}
	/// Borrows `size` uninitialised bytes, which may contain an earlier message.
	Loan<T> loan(size_t size)
	{
		static_assert(detail::IsBytes<T>, "a typed loan has the size of T: use loan()");
		return borrow(size);
	}

	/// Borrows a buffer and serialises a generated value or View into it. The program then fills the
	/// view's InPlace arrays, and publishes the loan.
	Loan<T> loan(const T &value)
		requires CdrMessage<T>
	{
		Loan<T> borrowed = borrow(get_serialized_size(value));

		detail::write_message(value, borrowed.data(), borrowed.size(), true);
		return borrowed;
	}

	/// Registers the dma-buf `fd`, which the caller may then close. Throws EINVAL for any other
	/// file, and ENOSPC if TOPICDEV_MAX_DMABUFS are registered.
	DmaBuffer register_dmabuf(int fd)
	{
		const int index = detail::check_result(topicdev_register_dmabuf(handle(), fd));

		return { .index = static_cast<unsigned int>(index) };
	}
	/// Unregisters a dma-buf. Frames that are queued or held remain valid.
	void unregister_dmabuf(const DmaBuffer &buffer)
	{
		detail::check_result(topicdev_unregister_dmabuf(handle(), buffer.index));
	}
	/// Publishes a copy of `metadata` with 1 to 4 planes. Do not write to their buffers again until
	/// reclaim_dmabufs() has returned them.
	Result publish_frame(const T &metadata, const PlaneList &dmabufs, FrameOptions options = {})
	{
		Result result;

		detail::check_result(
			submit_frame(metadata, dmabufs, options, TOPICDEV_FOREVER, result));
		return result;
	}
	/// Like publish_frame(), but waits at most `timeout`.
	[[nodiscard]] WaitResult<Result> try_publish_frame(const T &metadata,
							   const PlaneList &dmabufs,
							   FrameOptions options = {},
							   AnyDuration timeout = {})
	{
		Result result;
		const int status = submit_frame(metadata, dmabufs, options,
						detail::to_timeout_ns(timeout), result);

		return detail::make_wait_result(status, result);
	}
	/// Waits until a published dma-buf is idle again, and returns all that have become so, each
	/// without an offset and a size. fd() reports POLLIN while there is one.
	[[nodiscard]] WaitResult<std::vector<DmaBuffer>>
	reclaim_dmabufs(AnyDuration timeout = forever)
	{
		std::vector<DmaBuffer> buffers;
		uint64_t mask;

		// The kernel reports each buffer once, so no allocation may fail after that.
		buffers.reserve(TOPICDEV_MAX_DMABUFS);

		const int count =
			topicdev_reclaim_dmabufs(handle(), &mask, detail::to_timeout_ns(timeout));

		if (count < 0)
			return std::unexpected(detail::to_wait_error(count));
		for (; mask; mask &= mask - 1)
			buffers.push_back(
				{ .index = static_cast<unsigned int>(std::countr_zero(mask)) });
		return buffers;
	}

	/// Allocates and maps `buffer_count` buffers for a T now, so that publishing causes no page
	/// faults.
	void populate(unsigned int buffer_count)
	{
		static_assert(detail::IsStruct<T>, "use populate(buffer_size, buffer_count)");
		populate(sizeof(T), buffer_count);
	}
	/// Allocates and maps `buffer_count` buffers of `buffer_size` bytes now.
	void populate(size_t buffer_size, unsigned int buffer_count)
	{
		detail::check_result(
			topicdev_publisher_populate(handle(), buffer_size, buffer_count));
	}

	/// Waits for `count` active subscribers. Returns false after the timeout or a signal.
	bool wait_subscribers(unsigned int count = 1, AnyDuration timeout = forever)
	{
		const int result =
			topicdev_wait_subscribers(handle(), count, detail::to_timeout_ns(timeout));

		return detail::make_wait_result(result, result).has_value();
	}
	/// With the option wait_rejecting, stops waiting for each queue that is full now, until its
	/// subscriber receives again.
	void skip_stalled()
	{
		detail::check_result(topicdev_publisher_skip_stalled(handle()));
	}
	/// Withdraws or offers the publisher. While it is withdrawn, publishing throws ENOTCONN.
	void set_offered(bool offered)
	{
		detail::check_result(topicdev_set_offered(handle(), offered));
	}
	/// Leaves the topic. A waiting publish, and every later one, throws EPIPE.
	void shutdown()
	{
		detail::check_result(topicdev_publisher_shutdown(handle()));
	}
	/// Ends the stream for all endpoints. Subscribers still receive the queued messages.
	void close_topic()
	{
		detail::check_result(topicdev_close_topic(handle()));
	}

	/// Returns a snapshot of the state and the counters.
	topicdev_status status() const
	{
		return detail::query<topicdev_status>(topicdev_publisher_status, handle());
	}
	/// Returns the counts of subscribers, and clears POLLPRI.
	topicdev_peers peers()
	{
		return detail::query<topicdev_peers>(topicdev_publisher_peers, handle());
	}
	/// Describes the topic, including its schema.
	TopicInfo topic() const
	{
		return TopicInfo(
			detail::query<topicdev_topic *>(topicdev_publisher_topic, handle()));
	}
	/// Returns a descriptor that reports POLLOUT while a publish would not wait, and POLLPRI after
	/// the subscribers change.
	int fd() const
	{
		return detail::check_result(topicdev_publisher_fd(handle()));
	}
	/// Returns the C handle, which this object still owns.
	topicdev_publisher *handle() const
	{
		return detail::get_handle(publisher);
	}

private:
	friend class Node;

	// A larger T with padding is copied into a loan, because a stack copy could overflow.
	static constexpr size_t max_stack_copy_size = 4096;
	static constexpr bool has_padding =
		detail::has_padding<std::conditional_t<detail::IsStruct<T>, T, char>>;

	struct alignas(T) Copy {
		char bytes[sizeof(T)];
	};

	static Bytes get_bytes(const T &value) noexcept
	{
		if constexpr (detail::IsBytes<T>)
			return value;
		else
			return Bytes(reinterpret_cast<const char *>(std::addressof(value)),
				     sizeof(T));
	}
	template <class Message = T, auto Borrow = topicdev_borrow>
	Loan<Message> borrow(size_t size)
	{
		topicdev_loan *borrowed;

		detail::check_result(Borrow(handle(), size, &borrowed));
		return Loan<Message>(publisher, borrowed);
	}

	// The submit functions return the result of the C call. topicdev_publish() is the faster call,
	// but has neither a source time nor a timeout.
	template <bool Timed>
	int submit_bytes(Bytes bytes, [[maybe_unused]] uint64_t source_time_ns,
			 [[maybe_unused]] int64_t timeout_ns, Result &result)
	{
		if constexpr (Timed)
			return topicdev_publish_timed(handle(), bytes.data(), bytes.size(),
						      source_time_ns, timeout_ns, &result);
		else
			return topicdev_publish(handle(), bytes.data(), bytes.size(), &result);
	}
	template <bool Timed>
	int submit_cdr(const T &value, uint64_t source_time_ns, int64_t timeout_ns, Result &result)
	{
		char buffer[TOPICDEV_CDR_STACK_SIZE];
		const size_t size = get_serialized_size(value);

		if (size <= sizeof(buffer))
			return submit_bytes<Timed>(
				Bytes(buffer, detail::write_message(value, buffer, sizeof(buffer))),
				source_time_ns, timeout_ns, result);

		Loan<Bytes> borrowed = borrow<Bytes>(size);

		return borrowed.submit(detail::write_message(value, borrowed.data(), size),
				       source_time_ns, timeout_ns, result);
	}
	template <bool Timed>
	int submit(const T &value, uint64_t source_time_ns, int64_t timeout_ns, Result &result)
	{
		if constexpr (CdrMessage<T>) {
			return submit_cdr<Timed>(value, source_time_ns, timeout_ns, result);
		} else if constexpr (!has_padding) {
			return submit_bytes<Timed>(get_bytes(value), source_time_ns, timeout_ns,
						   result);
		} else if (has_schema) {
			return submit_bytes<Timed>(get_bytes(value), source_time_ns, timeout_ns,
						   result);
		} else if constexpr (sizeof(T) <= max_stack_copy_size) {
			Copy copy;

			detail::copy_without_padding(copy.bytes, value);
			return submit_bytes<Timed>(Bytes(copy.bytes, sizeof(T)), source_time_ns,
						   timeout_ns, result);
		} else {
			Loan<T> copy = borrow(sizeof(T));

			std::memcpy(copy.data(), std::addressof(value), sizeof(T));
			return copy.submit(sizeof(T), source_time_ns, timeout_ns, result);
		}
	}
	int submit_frame(const T &metadata, const PlaneList &dmabufs, const FrameOptions &options,
			 int64_t timeout_ns, Result &result)
	{
		return detail::send_payload(
			metadata, has_schema, [&](const void *data, size_t size) {
				const topicdev_outgoing_frame frame = {
					data,		size,	       options.source_time_ns,
					dmabufs.planes, dmabufs.count, options.array
				};

				return topicdev_publish_frame(handle(), &frame, timeout_ns,
							      &result);
			});
	}
	int submit_batch(std::span<const T> values, std::span<const uint64_t> source_times_ns,
			 int64_t timeout_ns, Result *result)
	{
		if (!source_times_ns.empty() && source_times_ns.size() != values.size())
			throw Error(EINVAL, "source_times_ns and values have different sizes");

		std::vector<topicdev_outgoing> messages(values.size());
		std::vector<std::string> serialized(CdrMessage<T> ? values.size() : 0);
		std::unique_ptr<Copy[]> copies;

		if (has_padding && !has_schema)
			copies = std::make_unique_for_overwrite<Copy[]>(values.size());
		for (size_t i = 0; i < values.size(); i++) {
			Bytes bytes = get_bytes(values[i]);

			if constexpr (CdrMessage<T>) {
				serialized[i] = serialize(values[i]);
				bytes = serialized[i];
			} else if (has_padding && copies) {
				detail::copy_without_padding(copies[i].bytes, values[i]);
				bytes = Bytes(copies[i].bytes, sizeof(T));
			}
			messages[i].data = bytes.data();
			messages[i].size = bytes.size();
			messages[i].source_time_ns =
				source_times_ns.empty() ? 0 : source_times_ns[i];
		}
		return topicdev_publish_batch(handle(), messages.data(), messages.size(),
					      timeout_ns, result);
	}

	std::shared_ptr<topicdev_publisher> publisher; // shared with the loans
	std::shared_ptr<void>
		task_guard; // its deleter removes the task that Node::advertise() added
	bool has_schema = false; // if set, the C library clears the padding
};

} // namespace topicdev

#endif
