//! The logic of StillYou, with no network, database, clock or ONNX Runtime.
//!
//! A phone's [`events`] are cut into [`window`]s, one kind per [`modality`]. The caller runs each
//! through its encoder from the [`bundle`]. A [`tracker`] has [`scoring`] turn the embeddings into
//! evidence, which moves the [`trust`] of a [`session`]. The [`policy`] makes that a verdict.
//! Apart from all that, [`screening`] looks for replays and programs.

pub mod bundle;
pub mod events;
pub mod ids;
pub mod invalid;
pub mod modality;
pub mod policy;
pub mod scoring;
pub mod screening;
pub mod session;
pub mod time;
pub mod tracker;
pub mod trust;
pub mod what_if;
pub mod window;
