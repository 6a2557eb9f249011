//! Hides what differs between runs and machines.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::lab;
use crate::scenario::{Need, Scenario};

pub type Table = Vec<(Regex, &'static str)>;

static ALWAYS: LazyLock<Table> = LazyLock::new(|| {
    table(&[
        (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "UUID"),
        (r#"("|id=)[0-9]{15,19}("|\])"#, "${1}RANDOM$2"),
        (r#"(deposed object |"deposed(_key)?": ?")[0-9a-f]{8}"#, "${1}KEY"),
        (r"(complete after |errored after )([0-9]+m)?[0-9]+s", "${1}0s"),
        (r#"("(elapsed|elapsed_seconds|serial)": ?)[0-9]+"#, "${1}0"),
        (r#""@timestamp":"[^"]*","#, ""),
        (r"(?m)^.*(: Still [a-z]+\.\.\. |\x22type\x22:\x22apply_progress\x22).*\n", ""),
        (r"127\.0\.0\.1:[0-9]{5}", "127.0.0.1:PORT"),
        (r"(linux|darwin)_(amd64|arm64)|windows_amd64", "OS_ARCH"),
        (r#"(Terrane v?|"terrane(_version)?": ?")[0-9]+\.[0-9]+\.[0-9]+"#, "${1}VERSION"),
        (r#"("last_apply": ?"1:)[0-9a-f]{8}:([a-z]+):[^"]*"#, "${1}SALT:$2:DIGESTS"),
        // Wine says this now and then of a thread that is still running when its process ends.
        (r"wine client error:.*\n?", ""),
        (r"(Who: +)\S+", "${1}USER@HOST"),
        (r"\.[0-9]{10}\.backup", ".TIME.backup"),
    ])
});

static AWS: LazyLock<Table> = LazyLock::new(|| {
    table(&[
        (r"(?-u:\b)([a-z]+(-[a-z]+)*)-[0-9a-f]{8}([0-9a-f]{9})?(?-u:\b)", "$1-ID"),
        (r#"("unique_id": ?"|unique_id += ")[^"]+"#, "${1}ID"),
    ])
});

static TIME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"([0-9]{4}-[0-9]{2}-[0-9]{2})[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?(Z|\+00:00)?").unwrap()
});

pub fn table(rows: &[(&str, &'static str)]) -> Table {
    rows.iter().map(|(pattern, replacement)| (Regex::new(pattern).unwrap(), *replacement)).collect()
}

pub struct Masks<'a> {
    scenario: &'a Scenario,
    top: Regex,
}

impl<'a> Masks<'a> {
    pub fn new(scenario: &'a Scenario, top: &Path) -> Masks<'a> {
        // Wine has the machine's files on the drive Z.
        let top = regex::escape(&top.display().to_string()).replace('/', r"(/|\\+)");
        Masks { scenario, top: Regex::new(&format!("(Z:)?{top}")).unwrap() }
    }

    pub fn apply(&self, text: &str) -> String {
        let mut text = self.top.replace_all(text, "/TOP").into_owned();
        if let Some(lab) = lab::folder() {
            text = text.replace(&lab.display().to_string(), "/LAB");
        }
        let aws = if self.scenario.needs.contains(&Need::Aws) { AWS.as_slice() } else { &[] };
        for (pattern, replacement) in ALWAYS.iter().chain(aws) {
            text = pattern.replace_all(&text, *replacement).into_owned();
        }
        for pattern in &self.scenario.masks {
            text = pattern.replace_all(&text, mask_groups).into_owned();
        }
        TIME.replace_all(&text, |time: &Captures| if is_today(&time[1]) { "NOW".into() } else { time[0].to_string() })
            .into_owned()
    }
}

/// A pattern with a group named `hide` masks only that.
fn mask_groups(found: &Captures) -> String {
    let whole = found.get_match();
    let hidden = found.name("hide").unwrap_or(whole);
    let text = whole.as_str();
    format!("{}MASKED{}", &text[..hidden.start() - whole.start()], &text[hidden.end() - whole.start()..])
}

/// Within a day, so that a run may cross midnight.
fn is_today(date: &str) -> bool {
    let noon = format!("{date}T12:00:00Z").parse::<jiff::Timestamp>();
    noon.is_ok_and(|noon| noon.as_second().abs_diff(jiff::Timestamp::now().as_second()) < 24 * 3600)
}
