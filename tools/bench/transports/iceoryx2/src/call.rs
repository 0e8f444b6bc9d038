// SPDX-License-Identifier: MIT
//! iceoryx2's request-response pattern, for one client and one server with 64-byte payloads.
//!
//! Its ports cannot sleep, so each direction has an event service. Every message has exactly one
//! notification, so a receiver waits first and never polls an empty queue.

use core::ffi::{CStr, c_char};

use iceoryx2::active_request::ActiveRequest;
use iceoryx2::port::{client::Client, listener::Listener, notifier::Notifier, server::Server};
use iceoryx2::response::Response;
use iceoryx2::service::port_factory::{event, request_response};

use crate::{IoVec, Ipc, Small, get_service_builder};

struct Events {
    notifier: Notifier<Ipc>,
    listener: Listener<Ipc>,
}

pub struct Caller {
    response: Option<Response<Ipc, Small, ()>>,
    port: Client<Ipc, Small, (), Small, ()>,
    events: Events,
}

pub struct Responder {
    request: Option<ActiveRequest<Ipc, Small, (), Small, ()>>,
    port: Server<Ipc, Small, (), Small, ()>,
    events: Events,
}

fn open_service(name: &str) -> request_response::PortFactory<Ipc, Small, (), Small, ()> {
    get_service_builder(name)
        .request_response::<Small, Small>()
        .max_clients(1)
        .max_servers(1)
        .max_active_requests_per_client(1)
        .max_loaned_requests(1)
        .max_response_buffer_size(1)
        .max_borrowed_responses_per_pending_response(1)
        .open_or_create()
        .unwrap()
}

fn open_event_service(name: &str, direction: &str) -> event::PortFactory<Ipc> {
    get_service_builder(&format!("{name}/{direction}"))
        .event()
        .max_notifiers(1)
        .max_listeners(1)
        .event_id_max_value(0)
        .open_or_create()
        .unwrap()
}

impl Events {
    fn open(name: &str, outgoing: &str, incoming: &str) -> Self {
        let outgoing = open_event_service(name, outgoing);
        let incoming = open_event_service(name, incoming);
        Self {
            notifier: outgoing.notifier_builder().create().unwrap(),
            listener: incoming.listener_builder().create().unwrap(),
        }
    }

    #[inline(always)]
    fn wait_for<T>(&self, receive: impl Fn() -> Option<T>) -> T {
        loop {
            self.listener.blocking_wait(|_| {}).unwrap();
            if let Some(message) = receive() {
                return message;
            }
        }
    }
}

fn make_iovec(payload: &Small) -> IoVec {
    IoVec {
        base: payload.as_ptr().cast(),
        len: size_of::<Small>(),
    }
}

unsafe fn read_payload(data: *const u8, size: usize) -> Small {
    assert_eq!(size, size_of::<Small>());
    unsafe { data.cast::<Small>().read_unaligned() }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn iceoryx2_open_client(_job: *const u8, name: *const c_char) -> Box<Caller> {
    let name = unsafe { CStr::from_ptr(name) }.to_str().unwrap();
    Box::new(Caller {
        response: None,
        port: open_service(name).client_builder().create().unwrap(),
        events: Events::open(name, "request", "reply"),
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn iceoryx2_call(caller: &mut Caller, data: *const u8, size: usize) -> IoVec {
    caller.response = None;
    let request = unsafe { read_payload(data, size) };
    let pending = caller.port.send_copy(request).unwrap();
    caller.events.notifier.notify().unwrap();
    let response = caller.events.wait_for(|| pending.receive().unwrap());
    make_iovec(caller.response.insert(response).payload())
}

#[unsafe(no_mangle)]
pub extern "C" fn iceoryx2_close_client(_caller: Box<Caller>) {}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn iceoryx2_open_server(
    _job: *const u8,
    name: *const c_char,
) -> Box<Responder> {
    let name = unsafe { CStr::from_ptr(name) }.to_str().unwrap();
    Box::new(Responder {
        request: None,
        port: open_service(name).server_builder().create().unwrap(),
        events: Events::open(name, "reply", "request"),
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn iceoryx2_receive_request(responder: &mut Responder) -> IoVec {
    let port = &responder.port;
    let request = responder.events.wait_for(|| port.receive().unwrap());
    make_iovec(responder.request.insert(request).payload())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn iceoryx2_reply(responder: &mut Responder, data: *const u8, size: usize) {
    let request = responder.request.take().unwrap();
    let reply = unsafe { read_payload(data, size) };
    request.send_copy(reply).unwrap();
    responder.events.notifier.notify().unwrap();
}

#[unsafe(no_mangle)]
pub extern "C" fn iceoryx2_close_server(_responder: Box<Responder>) {}
