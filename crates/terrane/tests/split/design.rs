//! A random configuration, split into roots that read each other's outputs.

use std::collections::BTreeSet;
use std::fmt::Write;

use rand::RngExt;
use rand::rngs::StdRng;

pub const ROOTS: usize = 4;
const RESOURCES: usize = 9;

/// Each object notes its birth and its end in one file. The line that `KILL_AT` counts to is the run's last act.
const PROVISIONERS: &str = r#"
  provisioner "local-exec" { command = "sh ../note made ${self.id} $PPID" }
  provisioner "local-exec" {
    when    = destroy
    command = "sh ../note ending ${self.id} $PPID"
  }
"#;
pub const NOTE: &str = r#"echo "$1 $2" >> ../ledger
if [ -n "$KILL_AT" ] && [ "$(wc -l < ../ledger)" -ge "$KILL_AT" ]; then kill -9 "$3"; fi
"#;

/// A resource refers only to those before it, which are in its own root or an earlier one.
pub struct Design(Vec<Resource>);

struct Resource {
    root: usize,
    count: Count,
    input: Argument,
    trigger: Argument,
    creates_first: bool,
}

enum Count {
    Fixed(usize),
    /// As many as another has, by a way that is known at once or only after its apply.
    Like(Reference),
}

#[derive(Default)]
struct Argument {
    literal: u32,
    references: Vec<Reference>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Reference {
    resource: usize,
    attribute: &'static str,
}

impl Design {
    pub fn random(rng: &mut StdRng) -> Design {
        let mut roots: Vec<usize> = (0..RESOURCES).map(|_| rng.random_range(0..ROOTS)).collect();
        roots.sort_unstable();
        let resource = |(position, root)| Resource {
            root,
            count: Count::random(position, rng),
            input: Argument::random(position, rng),
            trigger: Argument::random(position, rng),
            creates_first: rng.random_bool(0.2),
        };
        Design(roots.into_iter().enumerate().map(resource).collect())
    }

    pub fn edit(&mut self, rng: &mut StdRng) {
        let position = rng.random_range(0..RESOURCES);
        let resource = &mut self.0[position];
        match rng.random_range(0..5) {
            0 => resource.input.literal += 1,
            1 => resource.trigger.literal += 1,
            2 => resource.input = Argument::random(position, rng),
            3 => resource.trigger = Argument::random(position, rng),
            _ => resource.count = Count::random(position, rng),
        }
    }

    /// A root has the outputs that others use now, so they come and go with the edits.
    pub fn text_of(&self, root: usize) -> String {
        let mut text = String::new();
        let (mut read, mut offered) = (BTreeSet::new(), BTreeSet::new());
        for (position, resource) in self.0.iter().enumerate() {
            for reference in resource.references().filter(|it| self.0[it.resource].root != resource.root) {
                read.extend((resource.root == root).then_some(self.0[reference.resource].root));
                offered.extend((self.0[reference.resource].root == root).then_some(reference));
            }
            if resource.root == root {
                text += &self.block(position, resource);
            }
        }
        for other in read {
            let config = format!("{{ path = \"../{}/terraform.tfstate\" }}", name_of(other));
            writeln!(
                text,
                "data \"terraform_remote_state\" \"r{other}\" {{\n  backend = \"local\"\n  config = {config}\n}}"
            )
            .unwrap();
        }
        for reference in offered {
            writeln!(text, "output \"{}\" {{ value = {} }}", reference.output(), self.expression(reference, root))
                .unwrap();
        }
        text
    }

    fn block(&self, position: usize, resource: &Resource) -> String {
        let argument = |argument: &Argument| {
            let parts = argument
                .references
                .iter()
                .map(|&it| format!("-${{join(\",\", {})}}", self.expression(it, resource.root)));
            format!("\"v{}{}\"", argument.literal, parts.collect::<String>())
        };
        let count = match resource.count {
            Count::Fixed(count) => count.to_string(),
            Count::Like(other) => format!("length(compact({}))", self.expression(other, resource.root)),
        };
        format!(
            "resource \"terraform_data\" \"n{position}\" {{\n  count = {count}\n  input = {}\n  triggers_replace = {}\n  \
             lifecycle {{ create_before_destroy = {} }}{PROVISIONERS}}}\n",
            argument(&resource.input),
            argument(&resource.trigger),
            resource.creates_first
        )
    }

    fn expression(&self, reference: Reference, from_root: usize) -> String {
        match self.0[reference.resource].root {
            root if root == from_root => format!("terraform_data.n{}[*].{}", reference.resource, reference.attribute),
            root => format!("data.terraform_remote_state.r{root}.outputs.{}", reference.output()),
        }
    }

    /// Whether a root may need rounds of its own.
    pub fn counts_within_a_root(&self) -> bool {
        let counts_by_own = |resource: &Resource| matches!(resource.count, Count::Like(it) if self.0[it.resource].root == resource.root);
        self.0.iter().any(counts_by_own)
    }
}

/// The names run against the links, so that an order by name would be wrong.
pub fn name_of(root: usize) -> String {
    format!("root{}", ROOTS - root)
}

impl Resource {
    fn references(&self) -> impl Iterator<Item = Reference> {
        let of_count = if let Count::Like(other) = self.count { Some(other) } else { None };
        self.input.references.iter().chain(&self.trigger.references).copied().chain(of_count)
    }
}

impl Count {
    fn random(position: usize, rng: &mut StdRng) -> Count {
        if position > 0 && rng.random_bool(0.15) {
            return Count::Like(Reference::random(position, rng));
        }
        Count::Fixed([0, 1, 1, 1, 2][rng.random_range(0..5)])
    }
}

impl Argument {
    fn random(position: usize, rng: &mut StdRng) -> Argument {
        let references = (0..rng.random_range(0..=position.min(2))).map(|_| Reference::random(position, rng));
        Argument { references: references.collect(), ..Argument::default() }
    }
}

impl Reference {
    fn random(before: usize, rng: &mut StdRng) -> Reference {
        Reference {
            resource: rng.random_range(0..before),
            attribute: ["id", "input", "output"][rng.random_range(0..3)],
        }
    }

    fn output(self) -> String {
        format!("n{}_{}", self.resource, self.attribute)
    }
}
