// SPDX-License-Identifier: MIT
//! C bindings for the Zenoh calls that zenoh.c makes. Every pointer argument must be valid, and
//! every string UTF-8. Any failure aborts the process.
#![allow(clippy::missing_safety_doc)]

use core::ffi::{CStr, c_char, c_void};
use core::{mem, slice};

use zenoh::pubsub::Publisher;
use zenoh::qos::CongestionControl;
use zenoh::sample::SampleKind;
use zenoh::shm::{
    BlockOn, Defragment, GarbageCollect, PosixShmProviderBackend, ShmProvider, ShmProviderBuilder,
    ZShmMut,
};
use zenoh::{Config, Session, Wait};

type Pool = ShmProvider<PosixShmProviderBackend>;

/// A C function and its first argument. Zenoh's threads call it, possibly concurrently.
#[repr(C)]
pub struct Callback {
    function: extern "C" fn(*mut c_void, *const u8, usize),
    context: *mut c_void,
}

unsafe impl Send for Callback {}
unsafe impl Sync for Callback {}

impl Callback {
    fn call(&self, data: &[u8]) {
        (self.function)(self.context, data.as_ptr(), data.len());
    }
}

pub struct Sender {
    publisher: Publisher<'static>,
    loan: Option<ZShmMut>,
}

unsafe fn copy_string(text: *const c_char) -> String {
    unsafe { CStr::from_ptr(text) }.to_str().unwrap().into()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn zenoh_open_session(json5: *const c_char) -> Box<Session> {
    let config = Config::from_json5(&unsafe { copy_string(json5) }).unwrap();
    Box::new(zenoh::open(config).wait().unwrap())
}

#[unsafe(no_mangle)]
pub extern "C" fn zenoh_close_session(session: &Session) {
    session.close().wait().unwrap();
}

#[unsafe(no_mangle)]
pub extern "C" fn zenoh_create_pool(size: usize) -> Box<Pool> {
    Box::new(ShmProviderBuilder::default_backend(size).wait().unwrap())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn zenoh_declare_publisher(
    session: &Session,
    key: *const c_char,
) -> Box<Sender> {
    let publisher = session
        .declare_publisher(unsafe { copy_string(key) })
        .congestion_control(CongestionControl::Block)
        .wait()
        .unwrap();
    let loan = None;
    Box::new(Sender { publisher, loan })
}

#[unsafe(no_mangle)]
pub extern "C" fn zenoh_has_subscriber(sender: &Sender) -> bool {
    let status = sender.publisher.matching_status().wait().unwrap();
    status.matching()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn zenoh_put(sender: &Sender, data: *const u8, size: usize) {
    let payload = unsafe { slice::from_raw_parts(data, size) };
    sender.publisher.put(payload).wait().unwrap();
}

#[unsafe(no_mangle)]
pub extern "C" fn zenoh_loan(sender: &mut Sender, pool: &Pool, size: usize) -> *mut u8 {
    let buffer = pool
        .alloc(size)
        .with_policy::<BlockOn<Defragment<GarbageCollect>>>()
        .wait()
        .unwrap();
    sender.loan.insert(buffer).as_mut_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn zenoh_commit(sender: &mut Sender) {
    let buffer = sender.loan.take().unwrap();
    sender.publisher.put(buffer).wait().unwrap();
}

/// Calls `callback` with each payload until the session closes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zenoh_declare_subscriber(
    session: &Session,
    key: *const c_char,
    callback: Callback,
) {
    session
        .declare_subscriber(unsafe { copy_string(key) })
        .callback(move |sample| callback.call(&sample.payload().to_bytes()))
        .background()
        .wait()
        .unwrap();
}

/// Declares a liveliness token that lasts until the session closes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zenoh_declare_token(session: &Session, key: *const c_char) {
    let key = unsafe { copy_string(key) };
    mem::forget(session.liveliness().declare_token(key).wait().unwrap());
}

/// Calls `callback`, with no data, for each liveliness token that matches `key`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zenoh_watch_tokens(
    session: &Session,
    key: *const c_char,
    callback: Callback,
) {
    session
        .liveliness()
        .declare_subscriber(unsafe { copy_string(key) })
        .history(true)
        .callback(move |sample| {
            if sample.kind() == SampleKind::Put {
                callback.call(&[]);
            }
        })
        .background()
        .wait()
        .unwrap();
}
