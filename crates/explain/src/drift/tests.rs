//! Each row is an object as it was stored, as it is found, and as it is planned.

use terrane_diagnostic::{Source, Spanned};
use terrane_model::schema::{Attribute, Block};
use terrane_model::{ProviderAddress, ProviderSource};
use terrane_value::{Marks, convert, json};

use super::neighbours::Neighbours;
use super::*;

fn schema() -> Block {
    let rules = Type::set(Type::object([("port", Type::Number), ("from", Type::list(Type::String))]));
    Block::new([
        ("id", Attribute::new(Type::String).computed()),
        ("size", Attribute::new(Type::Number).optional()),
        ("ignored", Attribute::new(Type::String).optional()),
        ("password", Attribute::new(Type::String).optional().sensitive()),
        ("policy", Attribute::new(Type::String).optional().computed()),
        ("names", Attribute::new(Type::list(Type::String)).optional()),
        ("tags", Attribute::new(Type::map(Type::String)).optional()),
        ("tags_all", Attribute::new(Type::map(Type::String)).computed()),
        ("ingress", Attribute::new(rules.clone()).optional().computed()),
        ("egress", Attribute::new(rules).optional().computed()),
    ])
}

/// From the members of a JSON object, with single quotes for double ones and backticks inside strings.
fn members(text: &str) -> Value {
    json::decode_implied(&format!("{{{}}}", text.replace('\'', "\"").replace('`', "\\\""))).unwrap()
}

fn object(text: &str) -> Value {
    let (schema, given) = (schema(), members(text));
    let typed = schema.attributes.iter().map(|(name, attribute)| {
        let value = given.get(name).map(|value| convert(value, &attribute.ty).unwrap());
        (name.clone(), value.unwrap_or(Value::null(attribute.ty.clone())))
    });
    schema.mark_sensitive(&Value::object(typed))
}

fn unconfigured(before: Value, after: Value, planned: Value) -> Sides {
    Sides { before, after, planned, configured: object("") }
}

fn told(sides: Sides, neighbours: &Neighbours) -> String {
    let span = Source::new("main.tf", "").span(0..0);
    let ignored = IgnoreChanges::Paths(vec![Spanned { value: Path::new().attribute("ignored"), span }]);
    let action = Some(if sides.planned == sides.after { Action::NoOp } else { Action::Update });
    let (differences, noise) = Subject { schema: &schema(), ignored: &ignored, action, neighbours }.compare(sides);
    let side = |value: &Option<Value>| match value {
        None => "-".to_owned(),
        Some(value) if value.has_marks() => format!("secret{}", value.as_str().unwrap()),
        Some(value) => json::encode(value, value.ty()).unwrap().replace('"', "'"),
    };
    let described =
        |it: &Difference| format!("{} {} {} {:?}", it.path, side(&it.before), side(&it.after), it.next_apply);
    let mut lines: Vec<_> = differences.iter().map(described).collect();
    let Noise { equivalent, computed, ignored, managed_elsewhere: elsewhere } = noise;
    for (name, count) in
        [("equivalent", equivalent), ("computed", computed), ("ignored", ignored), ("elsewhere", elsewhere)]
    {
        lines.extend((count > 0).then(|| format!("{count} {name}")));
    }
    lines.join("; ").replace('"', "'")
}

#[test]
fn each_difference_is_drift_with_a_fate_or_is_counted_as_noise() {
    for (before, after, planned, expected) in [
        ("'size':1", "'size':2", "'size':1", ".size 1 2 Undo"),
        ("'size':1", "'size':2", "'size':2", ".size 1 2 Keep"),
        ("'size':1", "'size':2", "'size':3", ".size 1 2 Change"),
        ("'size':1", "'size':0", "'size':1", ".size 1 0 Undo"),
        ("", "'size':0,'names':[],'tags':{}", "'size':0,'names':[],'tags':{}", "3 equivalent"),
        ("", "'size':0", "", ".size - 0 Undo"),
        ("'id':'a'", "'id':'b'", "'id':'b'", "1 computed"),
        ("'ignored':'a'", "'ignored':'b'", "'ignored':'b'", "1 ignored"),
        ("'password':'a'", "'password':'b'", "'password':'a'", ".password secret secret Undo"),
        ("", "'tags':{'k':''},'tags_all':{'k':''}", "", ".tags['k'] - '' Undo"),
        ("'tags_all':{'k':'a'}", "'tags_all':{}", "'tags_all':{'k':'a'}", ".tags_all['k'] 'a' - Undo"),
        ("'tags_all':{'k':'a'}", "'tags':{'k':'a'},'tags_all':{'k':'a'}", "", "1 computed"),
        (
            "'tags_all':{'k':'a'}",
            "'tags':{'k':'b'},'tags_all':{'k':'b'}",
            "'tags_all':{'k':'a'}",
            ".tags['k'] 'a' 'b' Undo",
        ),
        ("'names':['a','b']", "'names':['b','c']", "'names':['a','b','c']", ".names 'a' - Undo; .names - 'c' Keep"),
        ("'names':['a','b']", "'names':['b','a']", "'names':['a','b']", ".names ['a','b'] ['b','a'] Undo"),
        ("'names':['a']", "'names':['a','a']", "'names':['a']", ".names - 'a' Undo"),
        ("'ingress':[{'port':1,'from':null}]", "'ingress':[{'port':1,'from':[]}]", "", "1 equivalent"),
        ("'policy':'{`a`:1,`b`:2}'", "'policy':'{`b`:2, `a`:1}'", "", "1 equivalent"),
        ("'policy':'{`a`:1}'", "'policy':'{`a`:1,`b`:false}'", "'policy':'{`a`:1}'", ".policy.b - false Undo"),
    ] {
        let sides = unconfigured(object(before), object(after), object(planned));
        assert_eq!(told(sides, &Neighbours::default()), expected, "{before} to {after}");
    }
}

#[test]
fn a_value_that_stays_although_the_old_one_is_configured_is_only_spelt_otherwise() {
    for (configured, expected) in [("'size':-1", "1 equivalent"), ("'size':0", ".size -1 0 Keep")] {
        let sides = unconfigured(object("'size':-1"), object("'size':0"), object("'size':0"));
        assert_eq!(told(Sides { configured: object(configured), ..sides }, &Neighbours::default()), expected);
    }
}

#[test]
fn a_secret_shows_neither_in_its_copy_nor_at_another_position() {
    for (secret, before, after, expected) in [
        (
            Path::new().attribute("tags").index("k"),
            "'tags':{'k':'a'},'tags_all':{'k':'a'}",
            "'tags':{'k':'a'},'tags_all':{'k':'b'}",
            ".tags_all['k'] secret secret Undo",
        ),
        (Path::new().attribute("names").index(0), "'names':['a']", "'names':['b','a']", ".names secret secret Undo"),
    ] {
        let planned = object(before).with_mark_at(Marks::SENSITIVE, &[secret]);
        let sides = unconfigured(object(before), object(after), planned);
        assert_eq!(told(sides, &Neighbours::default()), expected);
    }
}

fn stored(address: &str, before: Value, after: Value) -> ResourceChange {
    ResourceChange {
        address: address.parse().unwrap(),
        moved_from: None,
        deposed: None,
        provider: ProviderAddress::root_default(ProviderSource::implied("t")),
        action: Action::NoOp,
        reason: None,
        before,
        after,
        before_identity: None,
        after_identity: None,
        replace_paths: Vec::new(),
        private: Vec::new(),
        importing: None,
    }
}

#[test]
fn only_what_a_neighbour_holds_is_its_work() {
    let neighbours = [
        ("t_group_policy.a", "'id':'g'"),
        ("t_rule.a", "'group':'g','type':'ingress','port':443,'source':'a'"),
        ("t_rule.b", "'group':'g','type':'ingress','port':443,'source':'b'"),
        ("t_rule.c", "'group':'g','type':'egress','port':443,'source':'c'"),
        ("t_rule.d", "'group':'other','type':'ingress','port':22,'source':'a'"),
    ];
    let changes = neighbours.map(|(address, text)| stored(address, members(text), members(text))).into();
    let plan = Plan { changes, ..Plan::default() };
    for (after, expected) in [
        ("'policy':'anything'", "1 elsewhere"),
        ("'ingress':[{'port':443,'from':['a','b']}]", "1 elsewhere"),
        ("'egress':[{'port':443,'from':['c']}]", "1 elsewhere"),
        ("'ingress':[{'port':443,'from':['a','c']}]", ".ingress - {'from':['a','c'],'port':443} Keep"),
        ("'ingress':[{'port':22,'from':['a']}]", ".ingress - {'from':['a'],'port':22} Keep"),
    ] {
        let found = stored("t_group.a", object("'id':'g'"), object(&format!("'id':'g',{after}")));
        let sides = unconfigured(found.before.clone(), found.after.clone(), found.after.clone());
        assert_eq!(told(sides, &Neighbourhood::of(&plan).around(&found)), expected, "{after}");
    }
}
