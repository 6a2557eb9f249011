//! Reads a file as a tree of settings. HCL 1 does not tell a block from an attribute that holds a map, so both are one
//! kind of setting here.

use serde_json::Value as Json;
use terrane_diagnostic::{Diagnostic, Sink, Span};
use terrane_syntax::{Block, Body, Expression, ExpressionKind};

pub(super) struct Setting {
    pub name: String,
    pub span: Span,
    value: SettingValue,
}

enum SettingValue {
    Text(String),
    Switch(bool),
    Number(i64),
    List(Vec<Setting>),
    Map(Vec<Setting>),
    Other,
}

/// What a body holds, in source order.
pub(super) fn settings(body: &Body, sink: &Sink) -> Vec<Setting> {
    let (attributes, blocks) = match body.native() {
        Some(content) => (content.attributes.clone(), &content.blocks[..]),
        None => (body.attributes(sink), &[][..]),
    };
    let mut settings: Vec<Setting> = attributes
        .iter()
        .map(|attribute| Setting::new(&attribute.name.value, &attribute.name.span, &attribute.value))
        .collect();
    settings.extend(blocks.iter().map(|block| Setting::from_block(block, sink)));
    settings.sort_by_key(|setting| setting.span.bytes().start);
    settings
}

impl Setting {
    fn new(name: &str, span: &Span, expression: &Expression) -> Setting {
        let value = if let Some(text) = expression.as_literal_string() {
            SettingValue::Text(text.to_owned())
        } else if let Ok(elements) = expression.as_list() {
            SettingValue::List(elements.iter().map(|element| Setting::new(name, element.span(), element)).collect())
        } else if let Ok(items) = expression.as_map() {
            let named =
                |key: &Expression, value| Setting::new(key.as_literal_string().unwrap_or(""), key.span(), value);
            SettingValue::Map(items.iter().map(|item| named(&item.key, &item.value)).collect())
        } else if let ExpressionKind::Literal(literal) = expression.kind()
            && let Some(on) = literal.as_bool()
        {
            SettingValue::Switch(on)
        } else if let ExpressionKind::Literal(literal) = expression.kind()
            && let Some(number) = literal.as_i64()
        {
            SettingValue::Number(number)
        } else {
            SettingValue::Other
        };
        Setting { name: name.to_owned(), span: span.clone(), value }
    }

    /// Each label is one more level of map.
    fn from_block(block: &Block, sink: &Sink) -> Setting {
        let mut inner = settings(&block.body, sink);
        for label in block.labels.iter().rev() {
            inner = vec![Setting {
                name: label.value.to_string(),
                span: label.span.clone(),
                value: SettingValue::Map(inner),
            }];
        }
        Setting {
            name: block.type_name.value.to_string(),
            span: block.type_name.span.clone(),
            value: SettingValue::Map(inner),
        }
    }

    pub fn to_json(&self) -> Json {
        match &self.value {
            SettingValue::Text(text) => text.as_str().into(),
            SettingValue::Switch(on) => (*on).into(),
            SettingValue::Number(number) => (*number).into(),
            SettingValue::List(elements) => elements.iter().map(Setting::to_json).collect(),
            SettingValue::Map(items) => items.iter().map(|item| (item.name.clone(), item.to_json())).collect(),
            SettingValue::Other => Json::Null,
        }
    }

    pub fn mistake(&self, detail: impl Into<String>) -> Diagnostic {
        Diagnostic::error("Invalid CLI configuration").at(&self.span).detail(detail)
    }

    fn expected(&self, what: &str) -> Diagnostic {
        self.mistake(format!("{:?} must be {what}.", self.name))
    }

    pub fn text(&self) -> Result<&str, Diagnostic> {
        match &self.value {
            SettingValue::Text(text) => Ok(text),
            _ => Err(self.expected("a string in quotes")),
        }
    }

    pub fn switch(&self) -> Result<bool, Diagnostic> {
        match &self.value {
            SettingValue::Switch(on) => Ok(*on),
            SettingValue::Text(text) => text.parse().map_err(|_| self.expected("true or false")),
            _ => Err(self.expected("true or false")),
        }
    }

    fn list(&self) -> Result<&[Setting], Diagnostic> {
        match &self.value {
            SettingValue::List(elements) => Ok(elements),
            _ => Err(self.expected("a list in brackets")),
        }
    }

    /// The blocks that this stands for: JSON writes several of one type as a list.
    pub fn repeats(&self) -> &[Setting] {
        self.list().unwrap_or(std::slice::from_ref(self))
    }

    pub fn children(&self) -> Result<Vec<&Setting>, Diagnostic> {
        let mut children = Vec::new();
        for block in self.repeats() {
            let SettingValue::Map(items) = &block.value else { return Err(self.expected("a block in braces")) };
            children.extend(items);
        }
        Ok(children)
    }

    pub fn child(&self, name: &str) -> Result<Option<&Setting>, Diagnostic> {
        Ok(self.children()?.into_iter().find(|child| child.name == name))
    }

    /// The elements of the list with this name. An absent list has none.
    pub fn elements_of(&self, name: &str) -> Result<&[Setting], Diagnostic> {
        match self.child(name)? {
            Some(list) => list.list(),
            None => Ok(&[]),
        }
    }

    pub fn required(&self, name: &str) -> Result<&Setting, Diagnostic> {
        self.child(name)?.ok_or_else(|| self.mistake(format!("{:?} needs an argument named {name:?}.", self.name)))
    }
}
