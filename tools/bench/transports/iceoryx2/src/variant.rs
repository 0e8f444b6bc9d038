// SPDX-License-Identifier: MIT
//! iceoryx2's cheapest way to sleep. The stock `ipc` service wakes a listener through a Unix
//! datagram socket, so that it has a descriptor. This variant differs only in using iceoryx2's
//! semaphore events, which cost one futex call on each side.

use core::fmt::Debug;

use iceoryx2::prelude::{Service, ZeroCopySend, ipc};
use iceoryx2::service::internal::ServiceInternal;
use iceoryx2_bb_elementary_traits::testing::abandonable::Abandonable;

#[derive(Debug, Clone)]
pub struct Ipc;

macro_rules! stock {
    ($($name:ident),*) => { $(type $name = <ipc::Service as Service>::$name;)* };
}

macro_rules! stock_storage {
    ($($name:ident),*) => {
        $(type $name<T: Debug + Send + Sync + ZeroCopySend + 'static> =
            <ipc::Service as Service>::$name<T>;)*
    };
}

impl Service for Ipc {
    type Event = iceoryx2_cal::event::SemaphoreShmCountingBitSet;
    type ArcThreadSafetyPolicy<T: Send + Debug + Abandonable> =
        <ipc::Service as Service>::ArcThreadSafetyPolicy<T>;

    stock!(Bag, BlackboardPayload, ConfigSerializer, Connection);
    stock!(Monitoring, Reactor, ResizableSharedMemory);
    stock!(ServiceNameHasher, SharedMemory, StaticStorage, UniqueId);
    stock_storage!(BlackboardMgmt, DynamicStorage, PersistentDynamicStorage);
}

impl ServiceInternal<Ipc> for Ipc {}
