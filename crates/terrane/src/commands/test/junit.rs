//! `-junit-xml`, in the shape that Terraform gives it.

use std::io;
use std::path::Path;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use terrane_diagnostic::Diagnostic;
use terrane_render::Style;
use terrane_render::text::Reporter;
use terrane_testing::{FileReport, RunReport, Status};

type Xml = Writer<Vec<u8>>;

pub fn write(path: &Path, reports: &[FileReport]) -> Result<(), Diagnostic> {
    document(reports).and_then(|text| std::fs::write(path, text)).map_err(|error| {
        Diagnostic::error(format!("Cannot write the JUnit report {}", path.display()))
            .detail(format!("{error}."))
            .hint("Give -junit-xml a file in a folder that exists.")
    })
}

fn document(reports: &[FileReport]) -> io::Result<Vec<u8>> {
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").write_inner_content(|xml| reports.iter().try_for_each(|file| suite(xml, file)))?;
    Ok(xml.into_inner())
}

fn suite(xml: &mut Xml, file: &FileReport) -> io::Result<()> {
    let count = |status| file.runs.iter().filter(|run| run.status == status).count().to_string();
    let attributes = [
        ("name", legal(&file.path)),
        ("tests", file.runs.len().to_string()),
        ("skipped", count(Status::Skip)),
        ("failures", count(Status::Fail)),
        ("errors", count(Status::Error)),
    ];
    let element =
        xml.create_element("testsuite").with_attributes(attributes.iter().map(|(name, text)| (*name, &**text)));
    element.write_inner_content(|xml| file.runs.iter().try_for_each(|run| case(xml, file, run))).map(drop)
}

fn case(xml: &mut Xml, file: &FileReport, run: &RunReport) -> io::Result<()> {
    let mut attributes = vec![("name", run.name.to_string()), ("classname", legal(&file.path))];
    if let Some((started, elapsed)) = run.timing {
        attributes.extend([("time", elapsed.as_secs_f64().to_string()), ("timestamp", format!("{started:.0}"))]);
    }
    let first = run.diagnostics.iter().find(|diagnostic| diagnostic.is_error());
    let (tag, message) = match run.status {
        Status::Pass => ("system-err", None),
        Status::Skip => ("skipped", Some("Testcase skipped due to a previous error or an interrupt")),
        Status::Fail => ("failure", first.map(|failure| &*failure.detail)),
        Status::Error => ("error", first.map(|error| &*error.summary)),
    };
    let report = Reporter::new(Style::PLAIN, false).report(&run.diagnostics);
    let message = message.map(legal);
    let text = legal(&(report.stdout + &report.stderr));
    let element =
        xml.create_element("testcase").with_attributes(attributes.iter().map(|(name, text)| (*name, &**text)));
    if message.is_none() && text.is_empty() {
        return element.write_empty().map(drop);
    }
    let outcome = |xml: &mut Xml| {
        let element = xml.create_element(tag).with_attributes(message.as_deref().map(|message| ("message", message)));
        element.write_text_content(BytesText::new(&text)).map(drop)
    };
    element.write_inner_content(outcome).map(drop)
}

/// XML has no way to write most control characters, even escaped.
fn legal(text: &str) -> String {
    text.replace(
        |character| matches!(character, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}'),
        "\u{fffd}",
    )
}
