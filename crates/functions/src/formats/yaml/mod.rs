//! `yamlencode` and `yamldecode`.

mod events;
mod reader;
mod writer;

use crate::Library;

pub fn define(library: &mut Library) {
    reader::define(library);
    writer::define(library);
}
