// SPDX-License-Identifier: MIT
// Nodes, whose callbacks are C++ callables.
#ifndef TOPICDEV_NODE_HPP
#define TOPICDEV_NODE_HPP

#include <array>
#include <string>

#include <topicdev/synchronizer.h>

#include <topicdev/client.hpp>
#include <topicdev/publisher.hpp>
#include <topicdev/server.hpp>
#include <topicdev/subscriber.hpp>
#include <topicdev/task.hpp>

namespace topicdev
{

/// One input of Node::fuse() or Node::synchronize(). See struct topicdev_input.
struct Input {
	/// Sets the members of the same names.
	Input(std::string topic_name, AnyDuration maximum_age = {},
	      SubscriberOptions subscriber_options = {})
	    : topic(std::move(topic_name)), max_age(maximum_age), options(subscriber_options)
	{
	}

	std::string topic; ///< The name of the topic.
	AnyDuration max_age; ///< The maximum age of a usable message, or zero for no limit.
	SubscriberOptions options; ///< The options of the input's subscriber.
};

/// The options of Node::synchronize(). See struct topicdev_synchronizer_options.
struct SynchronizerOptions {
	/// The maximum difference between the source times of a set.
	AnyDuration tolerance{};
	/// How long a set that is within the tolerance waits for a message that may be nearer.
	AnyDuration max_wait = std::chrono::seconds(1);
};

/// A name for listings, and a dispatcher that runs callbacks. The member functions are thread-safe,
/// and all except spin() and spin_once() may be called from a callback.
///
/// An exception from a callback stops the node, and spin() or spin_once() rethrows it.
class Node
{
public:
	/// Creates a node. `name` has 1 to 63 bytes.
	explicit Node(const std::string &name, const NodeOptions &options = {})
	    : state(std::make_unique<detail::NodeState>())
	{
		detail::check_result(topicdev_node_open(&state->handle, name.c_str(), &options));
	}
	/// Takes over the node of the argument, with its tasks and workers.
	Node(Node &&) noexcept = default;
	/// Closes the current node, and takes over the node of the argument.
	Node &operator=(Node &&) noexcept = default;
	/// Stops the node, waits for its workers, and removes its tasks.
	~Node()
	{
		// Join the workers before `state` is destroyed: running callbacks may use this object.
		if (state) {
			topicdev_node_stop(state->handle);
			topicdev_node_spin(state->handle);
		}
	}

	/// Opens a publisher with the node's name and domain. `on_peer` is called when a subscriber
	/// joins, leaves or dies. The publisher may outlive the node.
	template <class T>
	Publisher<T> advertise(const std::string &topic, PublisherOptions options = {},
			       PeerCallback on_peer = {})
	{
		topicdev_node_apply_publisher_defaults(handle(), &options);

		Publisher<T> publisher(topic, options);
		Events events{ .on_peer = std::move(on_peer) };
		// The closure is never called. Its capture keeps the handle open until the removal.
		const Task task =
			add_task([reference = publisher.publisher] {}, std::move(events),
				 [&](auto &, topicdev_callbacks &callbacks, topicdev_task **added) {
					 return topicdev_node_add_publisher(
						 handle(), publisher.handle(), &callbacks, added);
				 });

		publisher.task_guard.reset(static_cast<void *>(nullptr),
					   [task](void *) { task.remove(); });
		return publisher;
	}

	/// Calls `on_message` for each message of a topic. It takes a `const T &` that is valid during
	/// the call, or a `Sample<T>` that it may keep.
	template <class T, class Function>
	Task subscribe(const std::string &topic, Function on_message,
		       SubscriberOptions options = {}, Events events = {})
	{
		constexpr bool takes_sample = !std::is_invocable_v<Function &, const T &>;
		const topicdev_callbacks event_callbacks =
			detail::TaskState::make_callbacks(events);

		topicdev_node_apply_subscriber_defaults(handle(), &options, &event_callbacks);

		Subscriber<T> opened(topic, options);
		topicdev_subscriber *subscriber = opened.handle();
		auto adapter = [owner = std::move(opened), function = std::move(on_message)](
				       const topicdev_message *message) mutable {
			if constexpr (takes_sample)
				function(make_sample(owner, message));
			else
				function(get_argument<T>(message));
		};

		return add_task(
			std::move(adapter), std::move(events),
			[&](auto &closure, topicdev_callbacks &callbacks, topicdev_task **added) {
				callbacks.on_message =
					closure.template invoke<const topicdev_message *>;
				callbacks.keep = takes_sample;
				return topicdev_node_add_subscriber(handle(), subscriber,
								    &callbacks, added);
			});
	}

	/// Calls `handler` for each request of a service, as Server::serve() does. Its exceptions go to
	/// the caller, and do not stop the node.
	template <class RequestType, class ReplyType = RequestType, class Function>
	Task serve(const std::string &service, Function handler, ServerOptions options = {},
		   Events events = {})
	{
		Server<RequestType, ReplyType> opened(service, apply_defaults(options));
		topicdev_server *server = opened.handle();
		auto adapter = [owner = std::move(opened), function = std::move(handler)](
				       const topicdev_request *request) mutable {
			topicdev_request_defer(request);
			owner.template run_handler<false>(function, request);
		};

		return add_task(
			std::move(adapter), std::move(events),
			[&](auto &closure, topicdev_callbacks &common, topicdev_task **added) {
				auto callbacks = detail::TaskState::make_service_callbacks(common);

				callbacks.on_request =
					closure.template invoke<const topicdev_request *>;
				return topicdev_node_add_server(handle(), server, &callbacks,
								added);
			});
	}

	/// Opens a client with the node's name and domain. The node receives the outcomes of its
	/// start_call(), and runs their `on_done`. The client may outlive the node.
	template <class RequestType, class ReplyType = RequestType>
	Client<RequestType, ReplyType> connect(const std::string &service,
					       ClientOptions options = {}, Events events = {})
	{
		Client<RequestType, ReplyType> client(service, apply_defaults(options));
		auto adapter = [owner = client.state](const topicdev_outcome *outcome) {
			Client<RequestType, ReplyType>::finish_call(owner, *outcome);
		};
		const Task task = add_task(
			std::move(adapter), std::move(events),
			[&](auto &closure, topicdev_callbacks &common, topicdev_task **added) {
				auto callbacks = detail::TaskState::make_service_callbacks(common);

				callbacks.on_outcome =
					closure.template invoke<const topicdev_outcome *>;
				callbacks.keep = true;
				return topicdev_node_add_client(handle(), client.handle(),
								&callbacks, added);
			});

		client.task_guard.reset(static_cast<void *>(nullptr),
					[task](void *) { task.remove(); });
		return client;
	}

	/// Calls `on_tick` at each multiple of `period` from now. It takes no argument, or the number of
	/// ticks that were skipped.
	template <class Function> Task every(AnyDuration period, Function on_tick)
	{
		auto adapter =
			[function = std::move(on_tick)]([[maybe_unused]] uint64_t missed) mutable {
				if constexpr (std::is_invocable_v<Function &>)
					function();
				else
					function(missed);
			};

		return add_task(
			std::move(adapter), {},
			[&](auto &closure, topicdev_callbacks &callbacks, topicdev_task **added) {
				callbacks.on_tick = closure.template invoke<uint64_t>;
				return topicdev_node_add_timer(handle(), period.count(), &callbacks,
							       added);
			});
	}

	/// Calls `on_fused` for each message of the first input, with the latest message of each other
	/// input. It takes a const reference to each of Ts, valid during the call.
	template <class... Ts, class Function>
	Task fuse(const Input (&inputs)[sizeof...(Ts)], Function on_fused, Events events = {})
	{
		return add_task_with_inputs<Ts...>(
			inputs, std::move(on_fused), std::move(events),
			[&](topicdev_input *c_inputs, topicdev_callbacks *callbacks,
			    topicdev_task **added) {
				return topicdev_node_fuse(handle(), c_inputs, sizeof...(Ts),
							  callbacks, added);
			});
	}

	/// Calls `on_set` for each set of messages, one of each input, whose source times are within
	/// the tolerance. It takes a const reference to each of Ts, valid during the call.
	template <class... Ts, class Function>
	Task synchronize(const Input (&inputs)[sizeof...(Ts)], Function on_set,
			 SynchronizerOptions options = {}, Events events = {})
	{
		const int64_t max_wait_ns = detail::to_timeout_ns(options.max_wait);
		// In the C options, a max_wait_ns of 0 selects the default.
		const topicdev_synchronizer_options c_options = {
			.tolerance_ns = options.tolerance.count(),
			.max_wait_ns = max_wait_ns ? max_wait_ns : 1,
		};

		return add_task_with_inputs<Ts...>(
			inputs, std::move(on_set), std::move(events),
			[&](topicdev_input *c_inputs, topicdev_callbacks *callbacks,
			    topicdev_task **added) {
				return topicdev_node_synchronize(handle(), c_inputs, sizeof...(Ts),
								 &c_options, callbacks, added);
			});
	}

	/// Starts worker threads, which run the callbacks until the node stops.
	void start(const Workers &workers = {})
	{
		detail::check_result(topicdev_node_start(handle(), &workers));
	}
	/// Runs callbacks, or waits for the workers, until the node stops. With the interruptible
	/// option, it also returns after a signal handler has run.
	void spin()
	{
		check_spin_result(topicdev_node_spin(handle()));
	}
	/// Waits for events, runs each ready task once, and returns the number of tasks that ran.
	int spin_once(AnyDuration timeout = forever)
	{
		return check_spin_result(
			topicdev_node_spin_once(handle(), detail::to_timeout_ns(timeout)));
	}
	/// Stops the node permanently. Running callbacks finish.
	void stop()
	{
		topicdev_node_stop(handle());
	}
	/// Returns true until the node stops.
	bool ok() const
	{
		return topicdev_node_ok(handle());
	}
	/// Returns a descriptor that reports POLLIN while spin_once() has work, and after a stop.
	int fd() const
	{
		return detail::check_result(topicdev_node_fd(handle()));
	}
	/// Returns the C handle, which this object still owns.
	topicdev_node *handle() const
	{
		return detail::get_handle(state)->handle;
	}

private:
	template <class Options> Options apply_defaults(Options options) const
	{
		if (!options.node)
			options.node = topicdev_node_name(handle());
		if (!options.domain)
			options.domain = topicdev_node_domain(handle());
		return options;
	}
	template <class T>
	static Sample<T> make_sample(const Subscriber<T> &owner, const topicdev_message *message)
	{
		Sample<T> sample(*owner.subscriber, *message);

		if (sample.decode())
			throw detail::MalformedMessage();
		return sample;
	}
	template <class T> static decltype(auto) get_argument(const topicdev_message *message)
	{
		if constexpr (CdrMessage<T>) {
			T value;

			if (detail::read_message(message->data, message->size, value))
				throw detail::MalformedMessage();
			return value;
		} else {
			return detail::get_value<T>(message);
		}
	}
	template <class... Ts, class Function, size_t... Index>
	static void invoke_with_values(Function &function, const topicdev_message *const *messages,
				       std::index_sequence<Index...>)
	{
		function(get_argument<Ts>(messages[Index])...);
	}

	template <class... Ts, class Function, class Register>
	Task add_task_with_inputs(const Input *inputs, Function callback, Events &&events,
				  Register register_task)
	{
		constexpr size_t count = sizeof...(Ts);
		std::array<topicdev_type, count> types{};
		std::array<SubscriberOptions, count> options{};
		std::array<topicdev_input, count> c_inputs{};
		auto adapter = [function = std::move(callback)](
				       const topicdev_message *const *messages) mutable {
			invoke_with_values<Ts...>(function, messages,
						  std::index_sequence_for<Ts...>());
		};

		for (size_t i = 0; i < count; i++) {
			options[i] = inputs[i].options;
			c_inputs[i] = { inputs[i].topic.c_str(), &options[i],
					inputs[i].max_age.count() };
		}
		[&]<size_t... Index>(std::index_sequence<Index...>) {
			(detail::set_type_options<Ts>(options[Index], types[Index]), ...);
		}(std::index_sequence_for<Ts...>());
		return add_task(
			std::move(adapter), std::move(events),
			[&](auto &closure, topicdev_callbacks &callbacks, topicdev_task **added) {
				callbacks.on_fused =
					closure.template invoke<const topicdev_message *const *>;
				return register_task(c_inputs.data(), &callbacks, added);
			});
	}

	// `register_task` completes the callbacks, and calls the C function that adds the task.
	template <class Function, class Register>
	Task add_task(Function function, Events &&events, Register register_task)
	{
		const auto closure =
			std::make_shared<detail::Closure<Function>>(std::move(function));
		topicdev_callbacks callbacks = detail::TaskState::make_callbacks(events);

		callbacks.user = static_cast<detail::TaskState *>(closure.get());
		closure->node = state.get();
		closure->events = std::move(events);
		closure->self = closure;
		try {
			detail::check_result(register_task(*closure, callbacks, &closure->handle));
		} catch (...) {
			closure->self.reset();
			throw;
		}
		return Task(closure);
	}

	int check_spin_result(int result)
	{
		if (!ok()) {
			const std::lock_guard lock(state->exception_mutex);

			if (state->first_exception)
				std::rethrow_exception(state->first_exception);
		}
		return result == -EINTR ? 0 : detail::check_result(result);
	}

	std::unique_ptr<detail::NodeState> state;
};

} // namespace topicdev

#endif
