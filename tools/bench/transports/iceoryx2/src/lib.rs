// SPDX-License-Identifier: MIT
//! The iceoryx2 adapter. `struct transport` in transport.h specifies each call and its
//! pointer arguments.
//!
//! Each topic is a publish-subscribe service. One event service wakes the subscribers of all topics,
//! with the topic as the event's id, so no wait set is needed. A batch notifies once, and a
//! spinning job not at all. Where nodes subscribe to different topics, each node has its own event
//! service. Messages of 64 or 324 bytes have a fixed type, and others are slices.
#![allow(clippy::missing_safety_doc)]

mod call;
mod variant;

use core::cell::RefCell;
use core::ffi::{CStr, c_char, c_uint};
use core::mem::MaybeUninit;
use core::{ptr, slice};
use std::collections::HashMap;
use std::rc::Rc;

use iceoryx2::port::{listener::Listener, notifier::Notifier};
use iceoryx2::port::{publisher::Publisher, subscriber::Subscriber};
use iceoryx2::prelude::*;
use iceoryx2::sample::Sample;
use iceoryx2::sample_mut_uninit::SampleMutUninit;
use iceoryx2::service::port_factory::event;

use variant::Ipc;

type Small = [u64; 8];
type Imu = [u32; 81];

/// `struct topic_spec` in transport.h.
#[repr(C)]
pub struct TopicSpec {
    id: c_uint,
    size: c_uint,
    subscriber_count: c_uint,
    publisher_node: c_uint,
    subscriber_nodes: c_uint,
}

#[repr(C)]
pub struct Settings {
    topic_specs: *const TopicSpec,
    topic_count: usize,
    /// The size of every message, or 0 if sizes differ.
    fixed_size: usize,
    burst: usize,
    depth: usize,
    node: c_uint,
    /// 0 if every subscriber has every topic.
    node_count: c_uint,
    max_topic_id: usize,
    drop_oldest: bool,
    spin: bool,
}

#[repr(C)]
pub struct IoVec {
    base: *const u8,
    len: usize,
}

enum PublisherPorts {
    Small(
        Vec<Publisher<Ipc, Small, ()>>,
        Option<SampleMutUninit<Ipc, MaybeUninit<Small>, ()>>,
    ),
    Imu(
        Vec<Publisher<Ipc, Imu, ()>>,
        Option<SampleMutUninit<Ipc, MaybeUninit<Imu>, ()>>,
    ),
    Slice(
        Vec<Publisher<Ipc, [u8], ()>>,
        Option<SampleMutUninit<Ipc, [MaybeUninit<u8>], ()>>,
    ),
}

enum SubscriberPorts {
    Small(
        Vec<Subscriber<Ipc, Small, ()>>,
        Option<Sample<Ipc, Small, ()>>,
    ),
    Imu(Vec<Subscriber<Ipc, Imu, ()>>, Option<Sample<Ipc, Imu, ()>>),
    Slice(
        Vec<Subscriber<Ipc, [u8], ()>>,
        Option<Sample<Ipc, [u8], ()>>,
    ),
}

pub struct Sender {
    ports: PublisherPorts,
    notifier: Option<Notifier<Ipc>>,
    /// Without a common `notifier`: each topic's id, and a notifier for each of its subscribers.
    node_notifiers: Vec<(EventId, Vec<Rc<Notifier<Ipc>>>)>,
}

pub struct Receiver {
    ports: SubscriberPorts,
    listener: Option<Listener<Ipc>>,
    port_index_by_id: Vec<usize>,
    ready: Vec<usize>,
    current: usize,
}

thread_local! {
    static NODE: RefCell<Option<Node<Ipc>>> = const { RefCell::new(None) };
}

fn get_service_builder(name: &str) -> iceoryx2::service::builder::Builder<Ipc> {
    let name = name.try_into().unwrap();
    NODE.with_borrow(|node| node.as_ref().unwrap().service_builder(&name))
}

/// Opens a service for each topic, no larger than the job needs.
macro_rules! open_topics {
    ($payload:ty, $settings:expr, $name:expr) => {
        $settings.get_topics().iter().map(|topic| {
            get_service_builder(&format!("{}/{}", $name, topic.id))
                .publish_subscribe::<$payload>()
                .max_publishers(1)
                .max_subscribers(topic.subscriber_count as usize)
                .subscriber_max_buffer_size($settings.depth)
                .subscriber_max_borrowed_samples(1)
                .history_size(0)
                .enable_safe_overflow($settings.drop_oldest)
                .open_or_create()
                .unwrap()
        })
    };
}

impl Settings {
    fn get_topics(&self) -> &[TopicSpec] {
        unsafe { slice::from_raw_parts(self.topic_specs, self.topic_count) }
    }

    /// Opens the event service that wakes `node`, which without nodes wakes every subscriber.
    fn open_events(&self, name: &str, node: c_uint) -> event::PortFactory<Ipc> {
        let (notifier_count, listener_count) = match self.node_count {
            0 => (1, self.get_topics()[0].subscriber_count),
            node_count => (node_count, 1),
        };
        get_service_builder(&format!("{name}/node{node}"))
            .event()
            .max_notifiers(notifier_count as usize)
            .max_listeners(listener_count as usize)
            .event_id_max_value(self.max_topic_id)
            .open_or_create()
            .unwrap()
    }

    fn create_notifier(&self, name: &str, node: c_uint) -> Notifier<Ipc> {
        let events = self.open_events(name, node);
        events.notifier_builder().create().unwrap()
    }

    fn create_node_notifiers(&self, name: &str) -> Vec<(EventId, Vec<Rc<Notifier<Ipc>>>)> {
        let mut by_node = HashMap::new();
        let mut by_topic = Vec::new();
        for topic in self.get_topics() {
            let nodes = (0..self.node_count).filter(|node| topic.subscriber_nodes >> node & 1 == 1);
            let notifiers = nodes.map(|node| {
                let create = || Rc::new(self.create_notifier(name, node));
                by_node.entry(node).or_insert_with(create).clone()
            });
            by_topic.push((EventId::new(topic.id as usize), notifiers.collect()));
        }
        by_topic
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn iceoryx2_enter(_job: *const u8) {
    set_log_level(LogLevel::Error);
    // No process crashes in a benchmark, so skip the search for dead nodes.
    let mut config = Config::default();
    config.global.node.cleanup_dead_nodes_on_creation = false;
    config.global.node.cleanup_dead_nodes_on_destruction = false;
    config.global.service.cleanup_dead_nodes_on_open = false;
    // Each poll of an empty subscriber scans a table of this size.
    let defaults = &mut config.defaults.publish_subscribe;
    defaults.subscriber_expired_connection_buffer = 1;
    let defaults = &mut config.defaults.request_response;
    defaults.client_expired_connection_buffer = 1;
    defaults.server_expired_connection_buffer = 1;
    let builder = NodeBuilder::new()
        .config(&config)
        .signal_handling_mode(SignalHandlingMode::Disabled);
    NODE.set(Some(builder.create().unwrap()));
}

#[unsafe(no_mangle)]
pub extern "C" fn iceoryx2_leave() {
    NODE.set(None);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn iceoryx2_advertise(
    settings: Settings,
    name: *const c_char,
) -> Box<Sender> {
    unsafe {
        let name = CStr::from_ptr(name).to_str().unwrap();
        // Subscribers share their samples, so the default of a full queue each would be gigabytes.
        let samples = 2 * settings.burst + 2;
        macro_rules! builder {
            ($topic:expr) => {
                $topic
                    .publisher_builder()
                    .backpressure_strategy(BackpressureStrategy::DiscardData)
                    .override_sample_preallocation(move |_| samples)
            };
        }
        let ports = if settings.fixed_size == size_of::<Small>() {
            let ports =
                open_topics!(Small, settings, name).map(|topic| builder!(topic).create().unwrap());
            PublisherPorts::Small(ports.collect(), None)
        } else if settings.fixed_size == size_of::<Imu>() {
            let ports =
                open_topics!(Imu, settings, name).map(|topic| builder!(topic).create().unwrap());
            PublisherPorts::Imu(ports.collect(), None)
        } else {
            let topics = open_topics!([u8], settings, name).zip(settings.get_topics());
            let ports = topics.map(|(topic, spec)| {
                let builder = builder!(topic).initial_max_slice_len(spec.size as usize);
                builder.create().unwrap()
            });
            PublisherPorts::Slice(ports.collect(), None)
        };
        let has_common_notifier = !settings.spin && settings.node_count == 0;
        Box::new(Sender {
            ports,
            notifier: has_common_notifier.then(|| settings.create_notifier(name, 0)),
            node_notifiers: settings.create_node_notifiers(name),
        })
    }
}

impl Sender {
    #[inline(always)]
    unsafe fn send(&self, topic: usize, data: *const u8, size: usize) {
        unsafe {
            match &self.ports {
                PublisherPorts::Small(ports, _) => {
                    let sample = ports[topic].loan_uninit().unwrap();
                    let payload = data.cast::<Small>().read_unaligned();
                    sample.write_payload(payload).send().unwrap()
                }
                PublisherPorts::Imu(ports, _) => {
                    let mut sample = ports[topic].loan_uninit().unwrap();
                    let payload = sample.payload_mut().as_mut_ptr().cast();
                    ptr::copy_nonoverlapping(data, payload, size_of::<Imu>());
                    sample.assume_init().send().unwrap()
                }
                PublisherPorts::Slice(ports, _) => {
                    let mut sample = ports[topic].loan_slice_uninit(size).unwrap();
                    ptr::copy_nonoverlapping(data, sample.payload_mut().as_mut_ptr().cast(), size);
                    sample.assume_init().send().unwrap()
                }
            };
        }
    }

    #[inline(always)]
    fn notify(&self, topic: usize) {
        if let Some(notifier) = &self.notifier {
            let id = EventId::new(topic);
            notifier.notify_with_custom_event_id(id).unwrap();
        } else {
            let (id, notifiers) = &self.node_notifiers[topic];
            for notifier in notifiers {
                notifier.notify_with_custom_event_id(*id).unwrap();
            }
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn iceoryx2_publish(
    sender: &Sender,
    topic: c_uint,
    data: *const u8,
    size: usize,
) {
    unsafe {
        sender.send(topic as usize, data, size);
        sender.notify(topic as usize);
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn iceoryx2_publish_batch(
    sender: &Sender,
    messages: *const IoVec,
    count: c_uint,
) {
    unsafe {
        for message in slice::from_raw_parts(messages, count as usize) {
            sender.send(0, message.base, message.len);
        }
        sender.notify(0);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn iceoryx2_loan(sender: &mut Sender, topic: c_uint, size: usize) -> *mut u8 {
    let topic = topic as usize;
    match &mut sender.ports {
        PublisherPorts::Small(ports, loan) => {
            let sample = loan.insert(ports[topic].loan_uninit().unwrap());
            sample.payload_mut().as_mut_ptr().cast()
        }
        PublisherPorts::Imu(ports, loan) => {
            let sample = loan.insert(ports[topic].loan_uninit().unwrap());
            sample.payload_mut().as_mut_ptr().cast()
        }
        PublisherPorts::Slice(ports, loan) => {
            let sample = loan.insert(ports[topic].loan_slice_uninit(size).unwrap());
            sample.payload_mut().as_mut_ptr().cast()
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn iceoryx2_commit(
    sender: &mut Sender,
    topic: c_uint,
    _data: *mut u8,
    _size: usize,
) {
    unsafe {
        match &mut sender.ports {
            PublisherPorts::Small(_, loan) => loan.take().unwrap().assume_init().send().unwrap(),
            PublisherPorts::Imu(_, loan) => loan.take().unwrap().assume_init().send().unwrap(),
            PublisherPorts::Slice(_, loan) => loan.take().unwrap().assume_init().send().unwrap(),
        };
        sender.notify(topic as usize);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn iceoryx2_unadvertise(_sender: Box<Sender>) {}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn iceoryx2_subscribe(
    settings: Settings,
    name: *const c_char,
) -> Box<Receiver> {
    unsafe {
        let name = CStr::from_ptr(name).to_str().unwrap();
        macro_rules! ports {
            ($payload:ty) => {
                open_topics!($payload, settings, name)
                    .map(|topic| topic.subscriber_builder().create().unwrap())
                    .collect()
            };
        }
        let ports = if settings.fixed_size == size_of::<Small>() {
            SubscriberPorts::Small(ports!(Small), None)
        } else if settings.fixed_size == size_of::<Imu>() {
            SubscriberPorts::Imu(ports!(Imu), None)
        } else {
            SubscriberPorts::Slice(ports!([u8]), None)
        };
        let events = (!settings.spin).then(|| settings.open_events(name, settings.node));
        let mut port_index_by_id = vec![0; settings.max_topic_id + 1];
        for (index, topic) in settings.get_topics().iter().enumerate() {
            port_index_by_id[topic.id as usize] = index;
        }
        Box::new(Receiver {
            ports,
            listener: events.map(|events| events.listener_builder().create().unwrap()),
            port_index_by_id,
            ready: Vec::new(),
            current: 0,
        })
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn iceoryx2_receive(receiver: &mut Receiver) -> IoVec {
    macro_rules! take {
        ($ports:expr, $held:expr) => {{
            *$held = None;
            if let Some(sample) = $ports[receiver.current].receive().unwrap() {
                let payload = $held.insert(sample).payload();
                return IoVec {
                    base: payload.as_ptr().cast(),
                    len: size_of_val(payload),
                };
            }
        }};
    }
    loop {
        match &mut receiver.ports {
            SubscriberPorts::Small(ports, held) => take!(ports, held),
            SubscriberPorts::Imu(ports, held) => take!(ports, held),
            SubscriberPorts::Slice(ports, held) => take!(ports, held),
        }
        if let Some(listener) = &receiver.listener {
            let ready = &mut receiver.ready;
            while ready.is_empty() {
                let add_ready = |event: EventActivation| ready.push(event.id.as_value());
                listener.blocking_wait(add_ready).unwrap();
            }
            receiver.current = receiver.port_index_by_id[ready.pop().unwrap()];
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn iceoryx2_unsubscribe(_receiver: Box<Receiver>) {}
