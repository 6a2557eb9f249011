//! Random configurations, and random edits to them.

use std::collections::BTreeSet;

use rand::RngExt;
use rand::rngs::StdRng;

const BLOCKS: usize = 6;

#[derive(Clone, Copy, Default, PartialEq)]
enum Shape {
    #[default]
    Absent,
    Single,
    Count(usize),
    Keys(usize),
}

/// A block uses only those before it, so there is never a cycle.
#[derive(Clone, Default)]
struct Block {
    shape: Shape,
    /// The generation is part of its name. Each earlier one has a `moved` block.
    generation: usize,
    size: usize,
    zone: usize,
    creates_first: bool,
    uses: BTreeSet<usize>,
}

#[derive(Default)]
pub struct Design {
    blocks: [Block; BLOCKS],
    /// The `count` of the module that holds the blocks, unless the root does.
    copies: Option<usize>,
    /// The ids of the things that have been adopted, each by a block of its own.
    adopted: Vec<String>,
    importing: Option<String>,
    /// A reference names the first instance of a block, and so waits for that one alone.
    pub names_instances: bool,
}

impl Design {
    pub fn random(random: &mut StdRng) -> Design {
        let copies = if random.random_bool(0.3) { Some(2) } else { None };
        let mut design = Design { copies, ..Design::default() };
        for (index, block) in design.blocks.iter_mut().enumerate() {
            block.shape = random_shape(random);
            block.creates_first = random.random_bool(0.2);
            block.uses = random_uses(index, random);
        }
        design
    }

    pub fn edit(&mut self, random: &mut StdRng) {
        let index = random.random_range(0..BLOCKS);
        let block = &mut self.blocks[index];
        match random.random_range(0..12) {
            0 | 1 => block.size += 1,
            2..=4 => block.zone += 1,
            5..=7 => block.shape = random_shape(random),
            8 => block.creates_first ^= true,
            9 => block.uses = random_uses(index, random),
            10 => {
                if let Some(copies) = &mut self.copies {
                    *copies = random.random_range(0..3);
                }
            }
            _ => block.generation += 1,
        }
    }

    /// An `import` block stays for one run, and its resource for good.
    pub fn import(&mut self, id: Option<String>) {
        self.adopted.extend(id.clone());
        self.importing = id;
    }

    /// Takes back the import of this run, if there is one, and gives its id.
    pub fn abandon_import(&mut self) -> Option<String> {
        self.importing.take()?;
        self.adopted.pop()
    }

    /// The root module, and the one that it calls.
    pub fn text(&self) -> (String, Option<String>) {
        let adopted = self.adopted.iter().map(|id| format!("resource \"sim_thing\" {id:?} {{ size = 1 }}\n"));
        let importing = self.importing.iter().map(|id| format!("import {{\nto = sim_thing.{id}\nid = {id:?}\n}}\n"));
        let root: String = adopted.chain(importing).collect();
        let blocks: String = (0..BLOCKS).map(|index| self.block_text(index)).collect();
        match self.copies {
            Some(copies) => (format!("{root}module \"m\" {{\nsource = \"./m\"\ncount = {copies}\n}}\n"), Some(blocks)),
            None => (root + &blocks, None),
        }
    }

    fn block_text(&self, index: usize) -> String {
        let Block { shape, generation, size, zone, creates_first, uses } = &self.blocks[index];
        let moved =
            |old| format!("moved {{\nfrom = sim_thing.b{index}_{old}\nto = sim_thing.b{index}_{}\n}}\n", old + 1);
        let moves: String = (0..*generation).map(moved).collect();
        let repetition = match shape {
            Shape::Absent => return moves,
            Shape::Single => String::new(),
            Shape::Count(count) => format!("count = {count}"),
            Shape::Keys(count) => format!("for_each = toset({:?})", &["x", "y", "z"][..*count]),
        };
        let uses: String = uses.iter().map(|used| self.ids_of(*used)).collect();
        format!(
            "{moves}resource \"sim_thing\" \"b{index}_{generation}\" {{\n{repetition}\nsize = {size}\nzone = {zone}\n\
             uses = flatten([{uses}])\nlifecycle {{ create_before_destroy = {creates_first} }}\n}}\n"
        )
    }

    fn ids_of(&self, index: usize) -> String {
        let name = format!("sim_thing.b{index}_{}", self.blocks[index].generation);
        match self.blocks[index].shape {
            Shape::Absent => String::new(),
            Shape::Single => format!("{name}.id,"),
            Shape::Count(1..) if self.names_instances => format!("{name}[0].id,"),
            Shape::Keys(1..) if self.names_instances => format!("{name}[\"x\"].id,"),
            Shape::Count(_) | Shape::Keys(_) => format!("[for thing in {name} : thing.id],"),
        }
    }
}

/// Some of the blocks that come before the one at `index`.
fn random_uses(index: usize, random: &mut StdRng) -> BTreeSet<usize> {
    let mut uses = BTreeSet::new();
    for earlier in 0..index {
        if random.random_bool(0.4) {
            uses.insert(earlier);
        }
    }
    uses
}

fn random_shape(random: &mut StdRng) -> Shape {
    let count = random.random_range(0..4);
    [Shape::Absent, Shape::Single, Shape::Single, Shape::Count(count), Shape::Keys(count)][random.random_range(0..5)]
}
