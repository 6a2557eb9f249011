//! Drives the engine with a provider that runs in process.

mod ahead;
mod cloud;
mod contract;
mod design;
mod disk;
mod factory;
mod growth;
mod layers;
mod library;
mod meeting;
mod project;
mod providers;
mod query;
mod simulation;
