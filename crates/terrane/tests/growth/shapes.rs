//! The shapes. `expand` says what `N`, `*`, `@` and `;` stand for in their texts.

pub struct Shape {
    pub name: &'static str,
    /// The command that is measured, and its exit status.
    pub command: &'static str,
    pub status: i32,
    /// The parts of the root module, of the module in `m`, and of a root module that is applied beforehand.
    pub config: &'static [&'static str],
    pub module: &'static [&'static str],
    pub applied: &'static [&'static str],
    /// The commands that come before the measured one.
    pub first: &'static [&'static str],
}

const fn shape(name: &'static str, command: &'static str, config: &'static [&'static str]) -> Shape {
    Shape { name, command, status: 0, config, module: &[], applied: &[], first: &["init"] }
}

const APPLY: &str = "apply -auto-approve";
const COUNTED: &str = r#"resource "terraform_data" "r" { count = N }"#;
const KEYED: &str = "resource \"terraform_data\" \"r\" {;for_each = toset([\n*\"k@\",\n]);}";
const BLOCKS: &str = r#"*resource "terraform_data" "r@" {}"#;
const MAP: &str = "locals {;map = {\n*key@ = { name = \"name@\", tags = { a = \"@\" } }\n};}";
const TWO_MODULES: &str = r#"module "a" { source = "./m" };module "b" {;source = "./m";depends_on = [module.a];}"#;

const IN_EACH_INSTANCE: &str = r#"resource "terraform_data" "s" {;count = N;input = [
  element(terraform_data.r[*].id, count.index),
  terraform_data.r.*.id[count.index],
  element(concat(terraform_data.r[*].id, [""]), count.index),
  [for it in terraform_data.r : it.id][count.index],
  count.index % 2 == 0 ? keys(local.map)[count.index] : null,
  (count.index < 0 ? {} : local.map)["key${count.index}"],
  contains(keys(local.map), "key${count.index}"),
  index(keys(local.map), "key${count.index}"),
  lookup(merge([for key, it in local.map : { (key) = it.name }]...), "key${count.index}"),
  [
*"literal@",
  ][count.index],
];}"#;

const IN_A_LOOP: &str = r#"output "o" { value = length([for key, it in local.map : [
  (false ? {} : local.map)[key],
  merge(local.map, {})[key],
  merge(local.map, {}) == local.map,
  try(values(local.map)[*].absent, null),
  true ? [] : [for its in local.map : its.absent],
  { for other, its in local.map : its.name => other }[it.name],
  "%{for other in keys(local.map)}a%{endfor}" != "",
] if length(distinct(keys(local.map))) > 1]) }"#;

pub static SHAPES: [Shape; 23] = [
    shape("the-same-in-each-instance", APPLY, &[COUNTED, MAP, IN_EACH_INSTANCE]),
    shape("the-same-in-a-loop", "plan", &[MAP, IN_A_LOOP]),
    Shape {
        module: &[r#"variable "all" { type = list(string) };output "one" { value = length(toset(var.all)) }"#],
        ..shape(
            "the-same-in-each-module-instance",
            "plan",
            &[MAP, r#"module "m" {;source = "./m";count = N;all = keys(local.map);}"#],
        )
    },
    shape("an-output-for-each-instance", APPLY, &[COUNTED, r#"*output "o@" { value = terraform_data.r[@].id }"#]),
    Shape {
        module: &[r#"*output "o@" { value = @ }"#],
        ..shape(
            "outputs-passed-on",
            APPLY,
            &[r#"module "m" { source = "./m" }"#, r#"*output "o@" { value = module.m.o@ }"#],
        )
    },
    Shape {
        applied: &[COUNTED],
        ..shape(
            "moved-instances",
            APPLY,
            &[KEYED, r#"*moved {;from = terraform_data.r[@];to = terraform_data.r["k@"];}"#],
        )
    },
    Shape {
        applied: &[BLOCKS],
        module: &[
            r#"*resource "terraform_data" "s@" {}"#,
            "*moved {;from = terraform_data.r@;to = terraform_data.s@;}",
        ],
        ..shape(
            "moved-into-a-module-and-renamed",
            "plan",
            &[
                r#"module "m" { source = "./m" }"#,
                "*moved {;from = terraform_data.r@;to = module.m.terraform_data.r@;}",
            ],
        )
    },
    shape("many-targets", "plan\n*-target=terraform_data.r@", &[BLOCKS]),
    shape("many-exclusions", "plan\n*-exclude=terraform_data.r@", &[BLOCKS]),
    Shape {
        applied: &[COUNTED],
        ..shape("many-instances-named", "plan\n*-target=terraform_data.r[@] -replace=terraform_data.r[@]", &[COUNTED])
    },
    Shape {
        applied: &[BLOCKS],
        ..shape("targeted-destroy", "destroy -auto-approve\n*-target=terraform_data.r@", &[BLOCKS])
    },
    Shape { applied: &[COUNTED], ..shape("state-rm", "state rm\n*terraform_data.r[@] terraform_data.x@", &[COUNTED]) },
    Shape { applied: &[BLOCKS], ..shape("state-list", "state list\n*terraform_data.r@", &[BLOCKS]) },
    Shape {
        applied: &[BLOCKS],
        ..shape("renames-that-look-alike", "plan -suggest-moves=moves.txt", &[r#"*resource "terraform_data" "s@" {}"#])
    },
    Shape {
        applied: &[r#"*resource "terraform_data" "r@" { input = { name = "@" } }"#],
        ..shape(
            "renames-that-differ-deep-inside",
            "plan -suggest-moves=moves.txt",
            &[r#"*resource "terraform_data" "s@" { input = { name = "@" } }"#],
        )
    },
    Shape {
        applied: &[r#"*resource "terraform_data" "r@" {;input = "old";triggers_replace = "name@";}"#],
        ..shape(
            "renames-with-updates",
            "plan -suggest-moves=moves.txt",
            &[r#"*resource "terraform_data" "s@" {;input = "new";triggers_replace = "name@";}"#],
        )
    },
    Shape {
        applied: &[r#"resource "terraform_data" "r" {;count = N;input = count.index;triggers_replace = count.index;}"#],
        ..shape(
            "the-first-of-a-count-leaves",
            "plan",
            &[
                r#"resource "terraform_data" "r" {;count = N - 1;input = count.index;triggers_replace = count.index + 1;}"#,
            ],
        )
    },
    shape(
        "many-through-one-local",
        "plan",
        &[
            BLOCKS,
            "locals {;all = [\n*terraform_data.r@.id,\n];}",
            r#"*resource "terraform_data" "s@" { input = [local.all[@], terraform_data.r@.id] }"#,
        ],
    ),
    Shape { module: &[BLOCKS], ..shape("dependent-modules", "plan", &[TWO_MODULES]) },
    Shape {
        module: &[BLOCKS],
        first: &["init", "plan -out=saved"],
        ..shape("page-of-dependent-modules", "show -html saved", &[TWO_MODULES])
    },
    Shape {
        status: 1,
        ..shape(
            "many-misspellings",
            "validate",
            &[BLOCKS, r#"*variable "name_@" {};output "o@" { value = [var.nmae_@, terraform_data.q@] }"#],
        )
    },
    shape(
        "imports-and-conditions",
        APPLY,
        &[
            r#"*resource "terraform_data" "r@" {;lifecycle {;postcondition {;condition = self.id != "";error_message = "a";};};}"#,
            r#"*import {;to = terraform_data.r@;id = "id@";}"#,
        ],
    ),
    Shape {
        applied: &[BLOCKS],
        ..shape("removed-blocks", APPLY, &["*removed {;from = terraform_data.r@;lifecycle { destroy = false };}"])
    },
];
