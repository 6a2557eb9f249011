//! Finds the objects that one root's plan destroys, and that another root's plan would create again.

use std::collections::HashMap;

use terrane_engine::Context;
use terrane_model::{Plan, ResourceChange};

use super::matching::{Asking, Delete, Deletes, Match, Matching, Pairing};

/// The caller gives each root a number.
pub struct Transfer<'a> {
    pub source: usize,
    pub delete: &'a ResourceChange,
    pub destination: usize,
    pub create: &'a ResourceChange,
}

pub struct TransferSearch<'a> {
    deletes: Deletes<'a>,
    asking: Asking,
    found: Vec<Transfer<'a>>,
}

impl<'a> TransferSearch<'a> {
    pub fn among(plans: impl Iterator<Item = (usize, &'a Plan)>, asking: Asking) -> TransferSearch<'a> {
        TransferSearch { deletes: Deletes::of(plans), asking, found: Vec::new() }
    }

    /// Looks at the creates of one root.
    pub fn search_in(&mut self, destination: usize, plan: &'a Plan, context: &Context) {
        // The provider blocks of two roots may have any names.
        let may_get = &|create: &ResourceChange, delete: &Delete| {
            delete.root != destination && delete.change.provider.source == create.provider.source
        };
        let pairing = Pairing { plan, asking: self.asking, is_wanted: &|_| true, may_get };
        for Match { source, delete, create, .. } in Matching::find(context, &mut self.deletes, pairing).sure {
            self.found.push(Transfer { source, delete, destination, create });
        }
    }

    /// An object that creates of several roots describe is left out.
    pub fn into_transfers(mut self) -> Vec<Transfer<'a>> {
        let mut claims = HashMap::<_, usize>::new();
        for transfer in &self.found {
            *claims.entry((transfer.source, &transfer.delete.address)).or_default() += 1;
        }
        self.found.retain(|transfer| claims[&(transfer.source, &transfer.delete.address)] == 1);
        self.found
    }
}
