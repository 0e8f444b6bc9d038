// SPDX-License-Identifier: MIT
// The tasks of a node, and the adapters between C callbacks and C++ callables.
#ifndef TOPICDEV_TASK_HPP
#define TOPICDEV_TASK_HPP

#include <atomic>
#include <cstdio>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include <topicdev/node_service.h>
#include <topicdev/synchronizer.h>

#include <topicdev/wait.hpp>

namespace topicdev
{

/// Receives a change of peers, and the number of peers that are present after it.
using PeerCallback = std::function<void(topicdev_peer_change change, uint64_t present)>;

/// Optional callbacks of a subscription, fusion or synchronizer. See struct topicdev_callbacks.
/// A server or a client has only on_peer, on_end and on_error.
struct Events {
	/// Called with the number of lost messages, at their position in the stream.
	std::function<void(uint64_t count)> on_lost{};
	/// Called when nothing was published for `deadline`, and after each further `deadline`.
	std::function<void()> on_deadline{};
	/// The interval for on_deadline. Set both or neither.
	AnyDuration deadline{};
	/// Called when a publisher joins, leaves or dies.
	PeerCallback on_peer{};
	/// Called at the end of the stream. Without it, the task waits for a new topic of that name.
	std::function<void()> on_end{};
	/// Called when a fusion skips a message, with the index of the input that had no
	/// usable message, and when a synchronizer discards a message, with the index of its input.
	std::function<void(size_t input)> on_stale{};
	/// Called when a topic refuses the subscriber, which then waits for the next topic. Without it,
	/// the refusal is printed on standard error. It is also called when another error ends the
	/// task; without it, Node::spin() throws that error.
	std::function<void(const Error &error)> on_error{};
};

namespace detail
{

// Thrown by the adapter of a callback, in place of calling it, if a message cannot be decoded.
struct MalformedMessage {
};

struct NodeState {
	~NodeState()
	{
		topicdev_node_close(handle);
	}

	std::mutex exception_mutex;
	std::exception_ptr first_exception; // from any callback
	topicdev_node *handle = nullptr;
};

struct TaskState {
	// An exception must not unwind C frames. It stops the node, and Node::spin() rethrows it.
	template <class Function> void invoke_guarded(Function &&function) noexcept
	{
		try {
			function();
		} catch (...) {
			const std::lock_guard lock(node->exception_mutex);

			if (!node->first_exception)
				node->first_exception = std::current_exception();
			topicdev_node_stop(node->handle);
		}
	}

	template <auto Event, class... Arguments>
	static void forward_event(Arguments... arguments, void *user) noexcept
	{
		auto *task = static_cast<TaskState *>(user);

		task->invoke_guarded([&] { (task->events.*Event)(arguments...); });
	}
	static void forward_error(int error, void *user) noexcept
	{
		auto *task = static_cast<TaskState *>(user);

		task->invoke_guarded(
			[&] { task->events.on_error(Error(-error, topicdev_last_error())); });
	}
	// Like a C node after a failed conversion, it reports the error and continues.
	void report_malformed_message()
	{
		if (events.on_error)
			events.on_error(Error(EBADMSG, topicdev_last_error()));
		else
			std::fprintf(stderr, "topicdev: node '%s': %s\n",
				     topicdev_node_name(node->handle), topicdev_last_error());
	}
	static void handle_removal(void *user) noexcept
	{
		const auto task = std::move(static_cast<TaskState *>(user)->self);

		task->removed = true;
	}

	// Returns the C callbacks for the members of `source` that are set.
	static topicdev_callbacks make_callbacks(const Events &source) noexcept
	{
		topicdev_callbacks callbacks{};

		if (source.on_lost)
			callbacks.on_lost = forward_event<&Events::on_lost, uint64_t>;
		if (source.on_deadline)
			callbacks.on_deadline = forward_event<&Events::on_deadline>;
		if (source.on_peer)
			callbacks.on_peer =
				forward_event<&Events::on_peer, topicdev_peer_change, uint64_t>;
		if (source.on_end)
			callbacks.on_end = forward_event<&Events::on_end>;
		if (source.on_stale)
			callbacks.on_stale = forward_event<&Events::on_stale, size_t>;
		if (source.on_error)
			callbacks.on_error = forward_error;
		callbacks.on_removed = handle_removal;
		callbacks.deadline_ns = source.deadline.count();
		return callbacks;
	}

	// Returns the members of `common` that a server or a client has, and throws if another is set.
	static topicdev_service_callbacks make_service_callbacks(const topicdev_callbacks &common)
	{
		topicdev_service_callbacks callbacks{};

		if (common.on_lost || common.on_deadline || common.deadline_ns || common.on_stale)
			throw Error(EINVAL,
				    "a service has only the events on_peer, on_end and on_error");
		callbacks.on_peer = common.on_peer;
		callbacks.on_end = common.on_end;
		callbacks.on_error = common.on_error;
		callbacks.on_removed = common.on_removed;
		callbacks.user = common.user;
		return callbacks;
	}

	NodeState *node = nullptr;
	topicdev_task *handle = nullptr;
	std::atomic<bool> removed{ false };
	std::shared_ptr<TaskState> self; // the dispatcher's reference, until handle_removal()
	Events events;
};

// Stores the callable without type erasure, so that each message costs one indirect call.
template <class Function> struct Closure : TaskState {
	explicit Closure(Function &&callable) : function(std::move(callable))
	{
	}

	template <class... Arguments>
	static void invoke(Arguments... arguments, void *user) noexcept
	{
		auto *task = static_cast<Closure *>(static_cast<TaskState *>(user));

		task->invoke_guarded([&] {
			try {
				task->function(arguments...);
			} catch (MalformedMessage &) {
				task->report_malformed_message();
			}
		});
	}

	Function function;
};

} // namespace detail

/// A copyable reference to a task, such as a subscription or a timer. Destroying it does not remove the
/// task, which runs until remove() is called or its node is destroyed.
class Task
{
public:
	/// Refers to no task.
	Task() = default;

	/// Removes the task and destroys its callables. Outside a callback, it first waits for a running
	/// callback of the task to return. It does nothing if the task is already removed.
	void remove() const
	{
		if (const auto task = state.lock(); task && !task->removed.exchange(true))
			topicdev_task_remove(task->handle);
	}
	/// Returns how many messages of its first input a fusion has skipped, or how many messages
	/// a synchronizer has discarded. It returns 0 for any other task, and after the task is removed.
	uint64_t skip_count() const
	{
		const auto task = state.lock();

		return task && !task->removed ? topicdev_task_get_skip_count(task->handle) : 0;
	}
	/// Returns the message counts of one input of a synchronizer. It throws for any other task,
	/// and after the task is removed.
	topicdev_input_stats get_input_stats(size_t input) const
	{
		const auto task = state.lock();
		topicdev_input_stats stats;

		if (!task || task->removed)
			throw Error(EBADF, "the task is removed");
		detail::check_result(topicdev_task_get_input_stats(task->handle, input, &stats));
		return stats;
	}

private:
	friend class Node;

	explicit Task(std::weak_ptr<detail::TaskState> task_state) : state(std::move(task_state))
	{
	}

	std::weak_ptr<detail::TaskState> state;
};

} // namespace topicdev

#endif
