// SPDX-License-Identifier: MIT
//! Empty: Cargo requires a target. See Cargo.toml.
