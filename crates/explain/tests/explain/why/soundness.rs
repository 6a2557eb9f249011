//! Random expressions and random edits: what `why` names is always enough. `SEEDS=10000` tries more.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use terrane_model::Action;

use crate::project::Project;

/// Each with its value before an edit, and after it. The first letter is its type: text, flag, list or map.
const VARIABLES: [(&str, &str, &str); 9] = [
    ("t1", r#""a""#, r#""b""#),
    ("t2", r#""b""#, r#""c""#),
    ("t3", r#""c""#, r#""""#),
    ("f1", "true", "false"),
    ("f2", "false", "true"),
    ("l1", r#"["a", "b"]"#, r#"["b"]"#),
    ("l2", r#"["c"]"#, r#"["a", "c"]"#),
    ("m1", r#"{ a = "b", b = "c" }"#, r#"{ b = "c" }"#),
    ("m2", r#"{ c = "a" }"#, r#"{ a = "c", c = "b" }"#),
];

/// `<t>` stands for any expression of the type `t`.
const FORMS: [(char, &[&str]); 4] = [
    (
        't',
        &[
            r#""${<t>}${<t>}""#,
            "(<f> ? <t> : <t>)",
            r#"join("-", <l>)"#,
            "try(<l>[1], <t>)",
            "try(<m>.a, <t>)",
            "try(<m>[<t>], <t>)",
            "lookup(<m>, <t>, <t>)",
            "element(concat(<l>, [<t>]), 2)",
            "concat(<l>, [<t>, <t>])[1]",
            "tostring(length(<l>))",
            "tostring(length(<m>))",
            r#"coalesce(<t>, "z")"#,
            "merge({ a = <t> }, <m>).a",
            r#""%{ for x in <l> }${x}%{ endfor }""#,
            "try(([for x in <l> : { y = x }][*].y)[0], <t>)",
        ],
    ),
    ('f', &["(<t> == <t>)", "can(<m>.a)", "can(<l>[1])", "contains(<l>, <t>)", "!<f>", "(<f> && <f>)"]),
    (
        'l',
        &[
            "[<t>, <t>]",
            "concat(<l>, <l>)",
            "keys(<m>)",
            "values(<m>)",
            "[for x in <l> : <t>]",
            "(<f> ? <l> : <l>)",
            "[for x in <l> : x if x != <t>]",
            "[for k, v in <m> : k]",
            "tolist(toset(<l>))",
            "[for x in toset(<l>) : x]",
            "([for x in <l> : { y = x }][*].y)",
            "compact(<l>)",
        ],
    ),
    (
        'm',
        &[
            "{ a = <t>, b = <t> }",
            "{ (<t>) = <t> }",
            "merge(<m>, <m>)",
            "{ for x in toset(<l>) : x => <t> }",
            "{ for k, v in <m> : k => v if <f> }",
            "{ for k, v in <m> : k => v if v != <t> }",
            "tomap(<m>)",
        ],
    ),
];

struct Author {
    chance: StdRng,
    locals: Vec<String>,
}

impl Author {
    fn expression(&mut self, kind: char, depth: usize) -> String {
        if depth == 0 || self.chance.random_ratio(1, 5) {
            let names: Vec<_> = VARIABLES.iter().filter(|(name, ..)| name.starts_with(kind)).collect();
            return format!("var.{}", names[self.chance.random_range(..names.len())].0);
        }
        let (_, forms) = FORMS.iter().find(|(of, _)| *of == kind).unwrap();
        let mut pieces = forms[self.chance.random_range(..forms.len())].split('<');
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            text += &self.expression(piece.chars().next().unwrap(), depth - 1);
            text += &piece[2..];
        }
        if self.chance.random_ratio(2, 3) {
            return text;
        }
        self.locals.push(format!("locals {{ l{} = {text} }}\n", self.locals.len()));
        format!("local.l{}", self.locals.len() - 1)
    }

    fn block(&mut self) -> String {
        let inside = match self.chance.random_range(..5_u8) {
            0 => format!("tags = {}", self.expression('m', 3)),
            1 => format!("count = length({})", self.expression('l', 3)),
            2 => format!("for_each = {}\nname = each.value", self.expression('m', 3)),
            3 => {
                let (list, text) = (self.expression('l', 2), self.expression('t', 2));
                format!(
                    "dynamic \"rule\" {{\nfor_each = {list}\ncontent {{ port = length(\"${{rule.value}}${{{text}}}\") }}\n}}"
                )
            }
            _ => format!("name = {}", self.expression('t', 3)),
        };
        format!(
            "resource \"test_thing\" \"a\" {{\n{inside}\n}}\nresource \"test_thing\" \"b\" {{}}\n{}",
            self.locals.concat()
        )
    }
}

fn with_variables(blocks: &str, edited: &[&str]) -> String {
    let declared = |(name, before, after): &(&str, &str, &str)| {
        format!("variable \"{name}\" {{ default = {} }}\n", if edited.contains(name) { after } else { before })
    };
    VARIABLES.iter().map(declared).collect::<String>() + blocks
}

/// What the plan does to each instance that changes.
fn changes(project: &Project) -> Vec<(String, Action)> {
    project.with_plan(|_, plan| {
        let changes = plan.changes.iter().filter(|change| change.action != Action::NoOp);
        changes.map(|change| (change.address.to_string(), change.action)).collect()
    })
}

#[test]
fn the_edits_that_are_named_make_the_change_by_themselves() {
    #[expect(clippy::disallowed_methods, reason = "whoever runs the tests says how many seeds to try")]
    let seeds = std::env::var("SEEDS").map_or(300, |seeds| seeds.parse().unwrap());
    let mut explained = 0;
    for seed in 0..seeds {
        let mut author = Author { chance: StdRng::seed_from_u64(seed), locals: Vec::new() };
        let blocks = author.block();
        let edited: Vec<_> =
            VARIABLES.iter().map(|(name, ..)| *name).filter(|_| author.chance.random_ratio(1, 3)).collect();
        let after = |edited: &[&str]| {
            Project::edited(&with_variables(&blocks, &[])).with_configuration(&with_variables(&blocks, edited))
        };
        let project = after(&edited);
        for change in changes(&project) {
            let roots = project.roots(&change.0);
            let named: Vec<_> =
                roots.iter().map(|root| root.trim_start_matches("var.").trim_end_matches(" CERTAIN")).collect();
            let story = || format!("seed {seed}, edits to {edited:?}:\n{blocks}\n{}", project.why(&change.0));
            assert!(!named.is_empty() && named.iter().all(|name| edited.contains(name)), "{}", story());
            assert!(changes(&after(&named)).contains(&change), "{}", story());
            if edited.len() == 1 {
                assert_eq!(roots, [format!("var.{} CERTAIN", edited[0])], "{}", story());
            }
            explained += 1;
        }
    }
    assert!(explained > seeds / 3);
}
